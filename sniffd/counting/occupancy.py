"""Whether the room is in use."""

import math

from sniffd.core.tick import Tick
from sniffd.settings.room import RoomSettings

# A calibration knows its room, and overrules the evidence of a stay outside of these.
_NOBODY_BELOW_PEOPLE, _SOMEBODY_FROM_PEOPLE = 0.25, 2


class Occupancy:
    """Takes a room's ticks in order. The hold time bridges the minutes in which no phone scans.

    Times are on the frames' clock, which does not step.
    """

    def __init__(self, room: RoomSettings, window_seconds: float) -> None:
        self.room, self._window_seconds = room, window_seconds
        self._reached_at = self._empty_at = self._now = -math.inf

    def update(self, tick: Tick, now: float, stayed_at: float) -> bool | None:
        """`stayed_at` is when a device that stays was last heard. None where the count is lost."""
        self._now = now
        if tick.lost:
            return None
        if self._is_somebody_there(tick, stayed_at > max(now - self._window_seconds, self._empty_at)):
            self._reached_at = now
        return self._reached_at > self._empty_at and now - self._reached_at <= self.room.occupied_hold_seconds

    def note_empty(self, is_empty: bool) -> None:
        """A user says that it is, or takes that back. What was heard before does not hold an empty room."""
        self._empty_at = self._now if is_empty else -math.inf

    def end_hold(self) -> None:
        """For a stricter rule, under which what holds the room might not have counted."""
        self._reached_at = -math.inf

    def _is_somebody_there(self, tick: Tick, has_stayed: bool) -> bool:
        if (threshold := self.room.occupied_threshold) is not None:
            return bool(getattr(tick, tick.unit) >= threshold)
        if tick.people is None:
            return has_stayed
        return tick.people >= (_NOBODY_BELOW_PEOPLE if has_stayed else _SOMEBODY_FROM_PEOPLE)
