"""The file that a fuser of 0.2.0 keeps for each room, such as history-lab.db beside history.db."""

import logging
from contextlib import suppress
from pathlib import Path

from sniffd.core.errors import HistoryError
from sniffd.history.file import open_database, open_history
from sniffd.history.rescue import copy_readable

log = logging.getLogger(__name__)

# A rollback brings the room's file up to date, and lists the head counts that it gave in this table.
_HANDED_BACK = "handed_back"


def take_over(room_file: Path, hub_file: Path, room: str) -> None:
    """Copies it into the hub's file if the room is new there, or if 0.2.0 has used it again."""
    with open_history(hub_file, "") as history:
        is_new = room not in history.rooms()
    removed = _removed_since_rollback(room_file)
    if removed is None and not is_new:
        return
    copy_readable(room_file, hub_file, {"": room})
    if removed is not None:
        with open_history(hub_file, room, write=True) as history:
            entries = history.head_counts.entries()
            history.head_counts.remove(
                each.id for each in entries if (each.tick.time, each.people) in removed
            )
        with open_database(room_file, write=False) as database:  # a writer would migrate it
            database.execute(f"DROP TABLE {_HANDED_BACK}")
    log.info("%s is copied into %s, and is no longer used", room_file, hub_file)


def _removed_since_rollback(room_file: Path) -> set[tuple[int, int]] | None:
    """The time and the people of each head count that was removed. None if there was no rollback."""
    with suppress(HistoryError), open_database(room_file, write=False) as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [_HANDED_BACK]).fetchone():
            query = f"SELECT time, counted FROM {_HANDED_BACK} EXCEPT SELECT time, counted FROM head_counts"
            return set(database.execute(query))
    return None
