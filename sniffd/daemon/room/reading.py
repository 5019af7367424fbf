"""The counts of a running daemon's rooms, for a report."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from sniffd.daemon.room import Room
from sniffd.reports.room_counts import RoomCounts


@contextmanager
def reading_rooms(rooms: Sequence[Room], with_former: bool) -> Iterator[list[RoomCounts]]:
    """`with_former` adds the rooms that a hub has had, and has no more. Raises HistoryError."""
    with ExitStack() as stack:
        if not rooms[0].store.file:
            yield [room.counts(stack.enter_context(room.store.reading())) for room in rooms]
            return
        whole, running = stack.enter_context(rooms[0].store.reading()), {room.name: room for room in rooms}
        # In the file's order, which stays as rooms come and go.
        names = dict.fromkeys([*filter(None, whole.rooms() if with_former else ()), *running])
        yield [
            running[name].counts(whole.of_room(name))
            if name in running
            else RoomCounts.of(whole.of_room(name))
            for name in names
        ]
