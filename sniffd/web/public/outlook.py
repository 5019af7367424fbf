"""Today's expected curve, and a sentence about it. The sentence is made from the blurred curve alone."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from sniffd.outputs.status import Status
from sniffd.web.public.levels import RISING, Level, blurred

HALF_HOUR_SECONDS = 1800
_CROWDED = (Level.BUSY, Level.FULL)


class HalfHour(NamedTuple):
    start: datetime  # on the room's clock
    level: Level
    share: float | None


def expected_today(status: Status) -> tuple[HalfHour, ...]:
    """The open half hours. The later forecasts follow the count, and would show one person coming in."""
    room = status.settings.room
    if status.forecast is None or room.capacity is None:
        return ()
    today = room.local(status.now).date()
    return tuple(
        HalfHour(start, *blurred(step.expectation.expected, status.forecast.unit, room.capacity))
        for step in status.forecast.today
        if step.expectation and (start := room.local(step.time)).minute % 30 == 0 and start.date() == today
    )


def outlook(today: Sequence[HalfHour], now: int, level: Level) -> str | None:
    """What the rest of the day usually brings to a room that is at `level` now."""
    coming = [each for each in today if each.start.timestamp() + HALF_HOUR_SECONDS > now]
    if level not in RISING or not coming or coming[0].start.timestamp() > now:
        return None
    usual, present = _rank(coming[0]), RISING.index(level)
    if level is Level.QUIET and coming[0].level in _CROWDED:
        return "Usually busier at this time"
    if level in _CROWDED and coming[0].level is Level.QUIET:
        return "Usually quieter at this time"
    # A change must last for an hour to be worth a visitor's wait.
    for first, second in pairwise(coming[1:]):
        if max(_rank(first), _rank(second)) < min(usual, present):
            return f"Usually quieter after {first.start:%H:%M}"
        if min(_rank(first), _rank(second)) > max(usual, present) and level not in _CROWDED:
            return f"Usually busier after {first.start:%H:%M}"
    if present < usual:
        return "Usually busier at this time"
    if all(_rank(each) == usual for each in coming):
        return f"Usually {coming[0].level} for the rest of the day"
    return None


def _rank(half_hour: HalfHour) -> int:
    return RISING.index(half_hour.level)
