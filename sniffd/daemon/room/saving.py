"""The chores that keep the rooms' history, and the forecasts that are made from it."""

from collections.abc import Sequence
from functools import partial

from sniffd.daemon.chores import Chore, Step
from sniffd.daemon.room import Room

_POLL_SECONDS = 1.0


def history_chores(rooms: Sequence[Room]) -> list[Chore]:
    """For rooms that have a file. The first room's save takes the ticks of them all, in one transaction."""
    files = {room.store.file for room in rooms if room.store.file}
    save: list[Step] = [room.save for room in rooms]
    is_hub = rooms[0].live and bool(rooms[0].name)
    retire = [partial(rooms[0].store.retire_all_but, {room.name for room in rooms})] * is_hub
    return [
        Chore(
            _POLL_SECONDS,
            [room.save_if_due for room in rooms],
            at_start=[*save, *retire],
            at_stop=[*(file.stop_checking for file in files), *save],
        ),
        Chore(_POLL_SECONDS, [file.check_if_due for file in files]),
        Chore(_POLL_SECONDS, [room.update_forecast for room in rooms]),
    ]
