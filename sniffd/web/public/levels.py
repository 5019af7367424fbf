"""Blurs a count into what anyone may know. Every public figure passes through here."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from sniffd.core.tick import FEW, Unit

_SHARE_STEPS = 20


class Level(StrEnum):
    QUIET = auto()
    MODERATE = auto()
    BUSY = auto()
    FULL = auto()
    CLOSED = auto()
    UNKNOWN = auto()


RISING = (Level.QUIET, Level.MODERATE, Level.BUSY, Level.FULL)
_FROM_PERCENT = {Level.FULL: 100, Level.BUSY: 70, Level.MODERATE: 40, Level.QUIET: 0}


class Busyness(NamedTuple):
    level: Level
    share: float | None = None  # of the capacity


class Total(NamedTuple):
    level: Level
    share: float | None  # of the capacity of the open rooms that have a level
    complete: bool  # false if an open room is left out for want of a count or a capacity


def blurred(count: float, unit: Unit, capacity: int | None) -> Busyness:
    if count < FEW[unit]:
        return Busyness(Level.QUIET)
    if capacity is None:
        return Busyness(Level.UNKNOWN)
    level = next(level for level, percent in _FROM_PERCENT.items() if 100 * count >= percent * capacity)
    return Busyness(level, round(_SHARE_STEPS * count / capacity) / _SHARE_STEPS)


def total(rooms: Sequence[tuple[Busyness, int | None]]) -> Total:
    """Takes each room with its capacity. It adds blurred figures, so no subtraction gives a count back."""
    opened = [(room, capacity) for room, capacity in rooms if room.level is not Level.CLOSED]
    known = [(room, capacity) for room, capacity in opened if capacity and room.level in RISING]
    if not known:
        return Total(Level.CLOSED if rooms and not opened else Level.UNKNOWN, None, not opened)
    people = sum((room.share or 0) * capacity for room, capacity in known)
    level, share = blurred(people, "people", sum(capacity for _, capacity in known))
    # Rounding must not make a floor busier than its busiest room, or quieter than its quietest.
    ranks = [RISING.index(room.level) for room, _ in known]
    rank = min(max(RISING.index(level), min(ranks)), max(ranks))
    return Total(RISING[rank], share, len(known) == len(opened))
