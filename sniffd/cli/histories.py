"""Opens the histories that a command names."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sniffd.core.errors import UserError
from sniffd.history.file import History, open_history
from sniffd.reports.room_counts import RoomCounts

log = logging.getLogger(__name__)

# Damage in large files shows as they are read. A check would read years for a report of one month.
_CHECKED_BYTES = 32 << 20


@contextmanager
def open_room(file: Path, name: str | None) -> Iterator[History]:
    """The room with this name, or the file's only one."""
    with open_history(file, "") as whole:
        rooms = whole.rooms()
        called = [room for room in rooms if name and RoomCounts.of(whole.of_room(room)).is_called(name)]
    with open_history(file, called[0] if len(called) == 1 else name) as history:
        yield history


@contextmanager
def open_rooms(
    files: Sequence[Path], names: Sequence[str], given: Mapping[str, object]
) -> Iterator[list[RoomCounts]]:
    """The rooms with these names, or all. `given` holds settings of a room, in place of the stored ones."""
    with ExitStack() as files_open:
        yield _chosen(_open_all(files_open, files, given), names)


def _open_all(files_open: ExitStack, files: Sequence[Path], given: Mapping[str, object]) -> list[RoomCounts]:
    """A file that is named twice counts once."""
    rooms, size = [], 0
    for path in {path.resolve(): path for path in files}.values():
        history = files_open.enter_context(open_history(path, ""))
        if (size := size + history.database.size_bytes()) <= _CHECKED_BYTES:
            history.check()
        for name in history.rooms():
            past = RoomCounts.of(history.of_room(name), str(path))
            rooms.append(replace(past, calendar=past.calendar.overridden(given)))
            if typed := rooms[-1].calendar.unclear_hours:
                log.warning(
                    "%s: the opening hours %s can be read in two ways, and are taken as %s; for others, "
                    "give --opening-hours",
                    path,
                    *(", ".join(hours) for hours in (typed, past.calendar.latest.opening_hours)),
                )
    return rooms


def _chosen(rooms: list[RoomCounts], names: Sequence[str]) -> list[RoomCounts]:
    def is_called(past: RoomCounts, name: str) -> bool:
        return past.is_called(name)

    for name in names:
        if not any(is_called(past, name) for past in rooms):
            raise UserError(
                f"--room: there is no {name}; choose from {', '.join(past.name for past in rooms)}"
            )
    return [past for past in rooms if not names or any(is_called(past, name) for name in names)]
