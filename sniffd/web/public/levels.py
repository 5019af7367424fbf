"""Blurs a count into what anyone may know. Every public figure passes through here."""

from enum import StrEnum, auto
from typing import NamedTuple

FEW_PEOPLE = 5  # all counts below this look the same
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


def blurred(people: float, capacity: int | None) -> Busyness:
    if people < FEW_PEOPLE:
        return Busyness(Level.QUIET)
    if capacity is None:
        return Busyness(Level.UNKNOWN)
    level = next(level for level, percent in _FROM_PERCENT.items() if 100 * people >= percent * capacity)
    return Busyness(level, round(_SHARE_STEPS * people / capacity) / _SHARE_STEPS)
