"""The name that a hub's room has in topics, addresses and labels, made from what people call it."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Mapping
from hashlib import sha256

_MAX_STEM_CHARACTERS = 36


def id_with_history(title: str, present: Collection[str], stored: Mapping[str, str]) -> str:
    """A room that is added again finds its own history, and never another's.

    `stored` has the last title of each room in the history, by its id.
    """
    alike = [name for name in stored if name not in present and room_id(stored[name]) == room_id(title)]
    exact = [name for name in alike if stored[name].casefold() == title.casefold()]
    return (exact or alike or [room_id(title, {*present, *stored})])[-1]


def room_id(title: str, taken: Collection[str] = ()) -> str:
    letters = unicodedata.normalize("NFKD", title.casefold())
    plain = "".join(_as_latin(each) for each in letters if not unicodedata.combining(each))
    stem = "-".join(re.findall("[a-z0-9]+", plain))
    if not stem or len(stem) > _MAX_STEM_CHARACTERS or any(map(str.isalnum, re.sub("[a-z0-9]", "", plain))):
        # What is left out must still tell this room from others.
        kept = stem[:_MAX_STEM_CHARACTERS].strip("-") or "room"
        stem = f"{kept}-{sha256(letters.encode()).hexdigest()[:6]}"
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([stem], numbered) if each not in taken)


def _as_latin(character: str) -> str:
    """Letters such as ł and æ are no plain letter with an accent, but their names tell which they are."""
    name = unicodedata.name(character, "")
    match = re.match(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})\b", name)
    return match[1].lower() if match else character
