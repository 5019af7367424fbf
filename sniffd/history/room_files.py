"""The file that a hub of 0.2.0 kept for each room, such as history-lab.db beside history.db."""

import logging
from contextlib import closing, suppress
from pathlib import Path

from sniffd.history.database import Database, connect
from sniffd.history.file import History
from sniffd.history.room_copy import UNREADABLE, copy_readable

log = logging.getLogger(__name__)

# A rollback from 0.3.0 brought the room's file up to date, and listed the head counts that it gave here.
_HANDED_BACK = "handed_back"


def take_over(hub_file: Path, hub: Database, room: str) -> None:
    """Copies it into the hub's history if the room is new there, or if 0.2.0 has used it again."""
    if not (room and (room_file := hub_file.with_stem(f"{hub_file.stem}-{room}")).is_file()):
        return
    with closing(connect(room_file)) as old:
        was_used_again = None
        with suppress(*UNREADABLE):
            was_used_again = old.execute(
                "SELECT 1 FROM sqlite_master WHERE name = ?", [_HANDED_BACK]
            ).fetchone()
        if room in hub.rooms() and not was_used_again:
            return
        copy_readable(room_file, hub, {"": room})
        if was_used_again:
            query = f"SELECT time, counted FROM {_HANDED_BACK} EXCEPT SELECT time, counted FROM head_counts"
            removed, counts = set(old.execute(query)), History(hub, room).head_counts
            counts.remove(each.id for each in counts.entries() if (each.tick.time, each.people) in removed)
            old.execute(f"DROP TABLE {_HANDED_BACK}")
        log.info("%s is copied into %s, and is no longer used", room_file, hub_file)
