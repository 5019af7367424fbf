"""Whether the room is in use."""

import math

from sniffd.settings.room import RoomSettings
from sniffd.tick import Tick


class Occupancy:
    """Takes a room's ticks in order. The hold time bridges the minutes in which no phone scans."""

    def __init__(self, room: RoomSettings) -> None:
        self._room = room
        self._reached_at = -math.inf

    def update(self, tick: Tick, now: float) -> bool | None:
        """`now` is on the frames' clock, which does not step. None where the count is lost."""
        if tick.lost:
            return None
        if getattr(tick, tick.unit) >= self._room.occupied_threshold:
            self._reached_at = now
        return now - self._reached_at <= self._room.occupied_hold_seconds
