"""Puts new files in the place of the present ones, which are kept.

Each new file waits beside its place, under an ending. While the files change names, `restore.json` has the
two endings. Every step can be repeated, so the next start finishes what a power cut broke off.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.core.user_files import writing
from sniffd.daemon.backup.disk import sync_folder, with_ending
from sniffd.daemon.backup.installation import STATE_FILES, Installation
from sniffd.settings.page import PageSettings

UNPACKED = "restoring"  # the ending of a backup's files
_RECORD_FILE = "restore.json"
_KEPT_FORMAT, _KEPT_PATTERN = "before-%Y%m%dT%H%M%SZ", r"before-\d{8}T\d{6}Z"


class Restore(BaseModel):
    format_version: Literal[1] = 1
    state: Literal["ready"] = "ready"
    incoming: str = Field(pattern=f"^({UNPACKED}|{_KEPT_PATTERN})$")  # the ending of the new files
    kept: str = Field(pattern=f"^{_KEPT_PATTERN}$")  # the ending that the old ones get


class Kept(NamedTuple):
    """What one restore replaced."""

    ending: str
    files: list[Path]  # the settings first

    @property
    def time(self) -> datetime:
        return datetime.strptime(self.ending, _KEPT_FORMAT).replace(tzinfo=UTC)

    def delete(self) -> None:
        for path in reversed(self.files):
            with writing(path):
                path.unlink()


def all_kept(installation: Installation) -> list[Kept]:
    """The latest first."""
    endings = (path.suffix[1:] for path in installation.folder.glob(f"{installation.page_file.name}.*"))
    kept = sorted((ending for ending in endings if re.fullmatch(_KEPT_PATTERN, ending)), reverse=True)
    return [Kept(ending, [*_files_with(ending, _replaced(installation))]) for ending in kept]


def pending_restore(installation: Installation) -> Restore | None:
    with suppress(UserError):  # any other record orders nothing
        return read_state(installation.folder / _RECORD_FILE, Restore)
    return None


def replace_files(installation: Installation, incoming: str) -> None:
    """With those that have this ending. Only while no daemon uses them. Raises UserError."""
    if not installation.page_file.exists():  # what is kept is known by its settings
        PageSettings().write(installation.folder)
    # Later than all that is kept, even if the clock is behind.
    time = max([datetime.now(UTC), *(kept.time + timedelta(seconds=1) for kept in all_kept(installation))])
    write_state(
        installation.folder / _RECORD_FILE, Restore(incoming=incoming, kept=time.strftime(_KEPT_FORMAT))
    )
    sync_folder(installation.folder)
    finish_replacing(installation)


def finish_replacing(installation: Installation) -> None:
    """After an error the files are as they were. Either way, nothing unpacked is left."""
    failure = None
    if restore := pending_restore(installation):
        places = _replaced(installation)
        added = [
            place for place in places if not (place.exists() or with_ending(place, restore.kept).exists())
        ]
        try:
            for place in places:
                _exchange(place, restore.incoming, restore.kept)
            _merge_state_files(installation)
        except (OSError, UserError) as error:
            failure = (
                f"cannot move {error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            )
            for place in places:
                _exchange(place, restore.kept, restore.incoming)
            for place in filter(Path.exists, added):
                place.rename(with_ending(place, restore.incoming))
        (installation.folder / _RECORD_FILE).unlink()
        sync_folder(installation.folder)
    discard_unpacked(installation)
    if failure:
        raise UserError(f"the restore failed, and nothing was changed: {failure}")


def discard_unpacked(installation: Installation) -> None:
    merged = [installation.folder / file.name for file in STATE_FILES if file.merge]
    for path in _files_with(UNPACKED, [*_replaced(installation), *merged]):
        path.unlink()


def _replaced(installation: Installation) -> list[Path]:
    state_files = (installation.folder / file.name for file in STATE_FILES if not file.merge)
    return [installation.page_file, *state_files, *filter(None, [installation.history])]


def _with_journals(path: Path) -> list[Path]:
    """SQLite keeps an unfinished write in these, so they go wherever their database goes."""
    return [Path(f"{path}{tail}") for tail in ("", "-journal", "-wal", "-shm")]


def _files_with(ending: str, places: list[Path]) -> Iterator[Path]:
    return (path for place in places for path in _with_journals(with_ending(place, ending)) if path.exists())


def _exchange(place: Path, arriving: str, leaving: str) -> None:
    """A database leaves after its journals and arrives before them, so it never meets another's."""
    here, new, old = map(_with_journals, (place, with_ending(place, arriving), with_ending(place, leaving)))
    moves = [*zip(here, old, strict=True)][::-1] if new[0].exists() else []
    for path, target in [*moves, *zip(new, here, strict=True)]:
        if path.exists():
            path.rename(target)
            sync_folder(target.parent)


def _merge_state_files(installation: Installation) -> None:
    for file in STATE_FILES:
        place = installation.folder / file.name
        if file.merge and (backed_up := read_state(with_ending(place, UNPACKED), file.model)):
            present = read_state(place, file.model)
            write_state(place, file.merge(present, backed_up) if present else backed_up)
