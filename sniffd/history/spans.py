"""The hours of a period, and the parts of them in which rooms are open."""

import math
from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from sniffd.history.periods import Period
from sniffd.history.series import Counts, Times
from sniffd.history.timeline import Timeline
from sniffd.settings.opening_hours import Periods
from sniffd.settings.room import RoomSettings

_EPOCH = date(1970, 1, 1).toordinal()


class Hour(NamedTuple):
    start: int
    key: int  # as start, but a half hour that the clocks repeat has that of the hour before
    since: int  # the part of it that lies in the period
    until: int
    day: date
    hour_of_day: int


class Spans(NamedTuple):
    """Each lies within one hour of the room's clock. It includes `since` and not `until`."""

    since: Times
    until: Times
    hour: Times  # the start of that hour
    day: Times  # since 1970, by the room's calendar
    hour_of_day: Times
    capacity: Counts  # NaN where there is none

    @property
    def weekday(self) -> Times:
        return (self.day + 3) % 7  # 1970 began on a Thursday

    def between(self, start: int, end: int) -> "Spans":
        first, last = np.searchsorted(self.since, [start, end])
        return Spans._make(column[first:last] for column in self)


def hours_of(period: Period, room: RoomSettings) -> list[Hour]:
    """It steps in Unix time, so a day may have 23 hours or 25."""
    hours, since = [], period.start
    while since < period.end:
        local = room.local(since)
        start = since - 60 * local.minute - local.second
        key = round(local.replace(minute=0, second=0).timestamp())
        hours.append(Hour(start, key, since, min(start + 3600, period.end), local.date(), local.hour))
        since = start + 3600
    return hours


def open_spans(hours: Sequence[Hour], rooms: Sequence[Timeline]) -> Spans:
    """When any of the rooms is open, with the capacity of them all."""

    @cache
    def on(day: date) -> tuple[frozenset[Periods], float]:
        held = [room.on(day) for room in rooms]
        capacity = sum(room.capacity or math.nan for room in held)
        return frozenset(room.open_periods(day) for room in held), capacity

    rows, capacities = [], []
    for start, key, first, last, day, hour_of_day in hours:
        periods, capacity = on(day)
        for opens, closes in _open_parts(periods, hour_of_day):
            if (since := max(start + opens, first)) < (until := min(start + closes, last)):
                rows.append((since, until, key, day.toordinal() - _EPOCH, hour_of_day))
                capacities.append(capacity)
    return Spans._make([*np.array(rows, np.int64).reshape(-1, 5).T, np.array(capacities, float)])


@cache
def _open_parts(rooms: frozenset[Periods], hour: int) -> list[list[int]]:
    """Of one hour of a day, in seconds from its start."""
    is_open = np.zeros(24 * 60, bool)
    for opens, closes in (period for periods in rooms for period in periods):
        is_open[opens:closes] = True
    changes = np.flatnonzero(np.diff(is_open[60 * hour : 60 * hour + 60], prepend=False, append=False))
    return [[60 * int(opens), 60 * int(closes)] for opens, closes in changes.reshape(-1, 2)]
