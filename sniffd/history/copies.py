"""Copies a history for a backup, and checks one that comes from a backup."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from sniffd.core.errors import HistoryError
from sniffd.history.file import History, open_database


class Contents(NamedTuple):
    rooms: list[str]
    last_tick: int | None
    head_counts: int


def copy_history(source: Path, target: Path) -> None:
    """In one transaction, during which no writer can finish. Space that was freed is left out."""
    with open_database(source, write=False) as database:
        target.touch(0o600, exist_ok=False)
        try:
            database.execute("VACUUM INTO ?", [str(target)])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise HistoryError(f"cannot write {target}: the disk is full; free some space") from None
            raise


def checked_contents(path: Path) -> Contents:
    """Reads the whole file, and all that a daemon reads at its start. Raises HistoryError."""
    with open_database(path, write=False) as database:
        whole = History(database)
        whole.check()
        ends: list[int] = []
        head_counts = 0
        for history in map(whole.of_room, rooms := whole.rooms()):
            history.timeline()
            history.calibration()
            history.head_counts.setups()
            head_counts += len(history.head_counts.entries())
            ends += (history.span() or ())[1:]
        return Contents(rooms, max(ends, default=None), head_counts)


def rooms_in(path: Path) -> dict[str, str]:
    """A hub's, or none, each with its last title."""
    with open_database(path, write=False) as database:
        whole = History(database)
        return {name: whole.of_room(name).room().name or name for name in whole.rooms() if name}
