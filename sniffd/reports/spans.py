"""The hours of a period, and the parts of them in which rooms are open."""

import math
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sniffd.history.calendar import Calendar
from sniffd.history.series import Counts, Times
from sniffd.reports.periods import Period
from sniffd.settings.opening_hours import Periods
from sniffd.settings.room import RoomSettings

_EPOCH = date(1970, 1, 1).toordinal()
_QUARTER = 900


class Hours(NamedTuple):
    """Each array has one entry for each hour of the room's clock."""

    start: Times
    key: Times  # as start, but a half hour that the clocks repeat has that of the hour before
    since: Times  # the part of it that lies in the period
    until: Times
    day: Times  # since 1970
    hour_of_day: Times


class Spans(NamedTuple):
    """Each lies within one hour of the room's clock. It includes `since` and not `until`."""

    since: Times
    until: Times
    hour: Times  # the start of that hour
    day: Times  # since 1970, by the room's calendar
    hour_of_day: Times
    capacity: Counts  # NaN where there is none

    def in_quarters(self) -> "Spans":
        """Cut at each quarter of an hour. Every zone's offset is a multiple of that."""
        first = self.since // _QUARTER
        sizes = (self.until - 1) // _QUARTER + 1 - first
        starts = _QUARTER * (np.repeat(first - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum()))
        each = Spans._make(np.repeat(column, sizes) for column in self)
        return each._replace(
            since=np.maximum(each.since, starts), until=np.minimum(each.until, starts + _QUARTER)
        )


# For each day: the periods in which a room is open, or each of several rooms, and their capacity or NaN.
OpenDays = tuple[tuple[frozenset[Periods], float], ...]


def weekday(day: Times) -> Times:
    return (day + 3) % 7  # 1970 began on a Thursday


def hours_of(period: Period, room: RoomSettings) -> Hours:
    """It steps in Unix time, so a day may have 23 hours or 25."""
    rows, since = [], period.start
    while since < period.end:
        local = room.local(since)
        start, day = since - 60 * local.minute - local.second, local.toordinal() - _EPOCH
        key = round(local.replace(minute=0, second=0).timestamp())
        rows.append((start, key, since, min(start + 3600, period.end), day, local.hour))
        since = start + 3600
    return Hours._make(np.array(rows, np.int64).reshape(-1, len(Hours._fields)).T)


def open_days(hours: Hours, calendar: Calendar) -> OpenDays:
    days = (calendar.open_on(date.fromordinal(day + _EPOCH)) for day in np.unique(hours.day).tolist())
    return tuple((frozenset([periods]), math.nan if places is None else places) for periods, places in days)


def together(rooms: Sequence[OpenDays]) -> OpenDays:
    """Open when any of the rooms is, with the capacity of them all."""
    days = (zip(*day, strict=True) for day in zip(*rooms, strict=True))
    return tuple((frozenset().union(*periods), sum(capacities)) for periods, capacities in days)


def open_spans(hours: Hours, days: OpenDays) -> Spans:
    day_of_hour = np.unique(hours.day, return_inverse=True)[1]
    # Years have only a few different opening hours, so the parts of each are worked out once.
    schedules: dict[frozenset[Periods], int] = {}
    schedule_of_day = np.array([schedules.setdefault(periods, len(schedules)) for periods, _ in days], int)
    capacities = np.array([capacity for _, capacity in days], float)
    parts = [_open_parts(schedule, hour) for schedule in schedules for hour in range(24)]
    offsets = np.zeros((len(parts), max(map(len, parts), default=0), 2), np.int64)
    for at, each in enumerate(parts):
        if each:
            offsets[at, : len(each)] = each
    bounds = offsets[24 * schedule_of_day[day_of_hour] + hours.hour_of_day] + hours.start[:, None, None]
    since, until = np.clip(bounds, hours.since[:, None, None], hours.until[:, None, None]).transpose(2, 0, 1)
    hour, part = np.nonzero(since < until)
    return Spans(
        since[hour, part],
        until[hour, part],
        hours.key[hour],
        hours.day[hour],
        hours.hour_of_day[hour],
        capacities[day_of_hour[hour]],
    )


@lru_cache(maxsize=4096)
def _open_parts(rooms: frozenset[Periods], hour: int) -> list[list[int]]:
    """Of one hour of a day, in seconds from its start."""
    is_open = np.zeros(24 * 60, bool)
    for opens, closes in (period for periods in rooms for period in periods):
        is_open[opens:closes] = True
    changes = np.flatnonzero(np.diff(is_open[60 * hour : 60 * hour + 60], prepend=False, append=False))
    return [[60 * int(opens), 60 * int(closes)] for opens, closes in changes.reshape(-1, 2)]
