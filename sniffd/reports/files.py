"""Opens the histories that a command or a program names."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sniffd.history.file import History, open_history
from sniffd.history.watched_file import QUICKLY_CHECKED_BYTES
from sniffd.reports.room_counts import RoomCounts

log = logging.getLogger(__name__)


@contextmanager
def open_room(file: Path, name: str | None) -> Iterator[History]:
    """The room with this name, or the file's only one."""
    with open_history(file, "") as whole:
        called = [
            room for room in whole.rooms() if name and RoomCounts.of(whole.of_room(room)).is_called(name)
        ]
    with open_history(file, called[0] if len(called) == 1 else name) as history:
        yield history


@contextmanager
def open_rooms(files: Sequence[Path], overrides: Mapping[str, object]) -> Iterator[list[RoomCounts]]:
    """A file that is named twice counts once. `overrides` are settings of a room, in place of the stored."""
    rooms, size = [], 0
    with ExitStack() as files_open:
        for path in {path.resolve(): path for path in files}.values():
            history = files_open.enter_context(open_history(path, ""))
            # Damage in large files shows as they are read. A check would read years for one month.
            if (size := size + history.database.size_bytes()) <= QUICKLY_CHECKED_BYTES:
                history.check()
            for name in history.rooms():
                room = RoomCounts.of(history.of_room(name), str(path))
                rooms.append(replace(room, calendar=(calendar := room.calendar.overridden(overrides))))
                if calendar.unclear_hours:
                    log.warning(
                        "%s: the opening hours %s can be read in two ways, and are taken as %s; for others, "
                        "give --opening-hours",
                        path,
                        *(
                            ", ".join(hours)
                            for hours in (calendar.unclear_hours, calendar.latest.opening_hours)
                        ),
                    )
        yield rooms
