"""Copies a history for a backup, and checks one that comes from a backup."""

import os
import shutil
import sqlite3
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sniffd.core.errors import DamageError, HistoryError
from sniffd.history.database import logs_of, open_database
from sniffd.history.file import History, explained
from sniffd.history.schema import FORMAT_VERSION
from sniffd.history.watched_file import watched_file


class Contents(NamedTuple):
    rooms: list[str]
    last_tick: int | None
    head_counts: int


def copy_history(source: Path, target: Path) -> list[str]:
    """As it is at one moment, with the ticks that wait in this program. Returns remarks for its owner.

    No save waits for it, and `source` may be on a disk that cannot be written.
    """
    file, remarks = watched_file(source), []
    try:
        _copy(file.path, target, check=file.rescued.exists())  # a copy may not show the damage
    except DamageError:
        if not file.rescued.exists():
            raise
        _copy(file.rescued, target)
        remarks.append(f"{source} is damaged, so the backup holds what was rescued of it.")
    with open_database(target) as copy:
        if copy.version == FORMAT_VERSION:
            file.waiting.copy_to(copy)
    return remarks


def _copy(source: Path, target: Path, check: bool = False) -> None:
    """Space that was freed is left out."""
    if (logs := logs_of(source)) and not os.access(source, os.W_OK):  # SQLite must write to apply them
        with explained(target), TemporaryDirectory(dir=target.parent) as folder:
            for path in source, *logs:
                shutil.copyfile(path, Path(folder, path.name))
            _copy(Path(folder, source.name), target, check)
        return
    with open_database(source) as database:
        if check:
            database.check()
        with explained(target):
            target.unlink(missing_ok=True)
            target.touch(0o600)
        try:
            database.execute("VACUUM INTO ?", [str(target)])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise HistoryError(f"cannot write {target}: the disk is full; free some space") from None
            raise


def checked_contents(path: Path) -> Contents:
    """Reads the whole file, and all that a daemon reads at its start. Raises HistoryError."""
    with open_database(path) as database:
        database.check()
        ends: list[int] = []
        head_counts = 0
        for history in map(History(database).of_room, rooms := database.rooms()):
            history.calendar()
            history.calibration()
            history.head_counts.setups()
            head_counts += len(history.head_counts.entries())
            ends += (history.span() or ())[1:]
        return Contents(rooms, max(ends, default=None), head_counts)


def rooms_in(path: Path) -> dict[str, str]:
    """A hub's, or none, each with its last title."""
    with open_database(path) as database:
        return {name: History(database, name).calendar().name or name for name in database.rooms() if name}
