"""How `room.floor` is named and ordered wherever rooms are shown by floor."""

import math
import re

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_BELOW_GROUND = r"\b(?:basement|cellar|underground|lower level|minus)\b|^b ?\d*$"
# The first that fits counts.
_HEIGHTS = {
    r"\bsub-?basement\b": -1.5,
    _BELOW_GROUND: -1,
    r"\b(?:lower ground|lg)\b": -0.5,
    r"\b(?:upper ground|ug)\b": 0.25,
    r"\b(?:ground|gf?|lobby|entrance|main)\b": 0,
    r"\b(?:lower|downstairs)\b": -0.5,
    **{
        rf"\b(?:{'|'.join(words)})\b": at for at, words in enumerate(zip(_ORDINALS, _NUMBERS, strict=True), 1)
    },
    r"\b(?:upper|upstairs|top|attic|loft|penthouse)\b": 1000,
    r"\broof(?:top)?\b": math.inf,
}


def floor_name(floor: str) -> str:
    return f"Floor {floor}" if len(floor.lstrip("-")) <= 2 else floor


def bottom_up(floor: str) -> tuple[float, str]:
    """A key to sort by. Any other name, such as Mezzanine, comes between the ground floor and the first."""
    name = floor.casefold().replace("\N{MINUS SIGN}", "-")
    if number := re.search(r"(?:(?<!\w)-)?\d+", name):
        return -abs(int(number[0])) if re.search(_BELOW_GROUND, name) else int(number[0]), name
    return next((height for words, height in _HEIGHTS.items() if re.search(words, name)), 0.5), name
