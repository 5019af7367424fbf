"""Sums rooms up over a period, in their time zone and within their opening hours."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from sniffd.core.tick import Unit
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.series import Series, Times, added
from sniffd.reports.choices import By
from sniffd.reports.periods import Period
from sniffd.reports.report import Building, Grouped, Level, Report, date_of
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.spans import Hours, OpenDays, Spans, hours_of, open_days, open_spans, together, weekday
from sniffd.reports.sums import Sums
from sniffd.settings.counting import MAX_INTERVAL_SECONDS
from sniffd.settings.floors import bottom_up, floor_name
from sniffd.settings.room import RoomSettings

ALL_ROOMS, CHOSEN_ROOMS = "All rooms", "Chosen rooms"
# A batch of time is read room by room, so that memory grows with neither the period nor the rooms.
_BATCH_SECONDS, _BATCH_TICKS = 28 * DAY_SECONDS, 81_000
_MOST_STEPS_HELD = 300_000

_KEYS: dict[Level, Callable[[Spans], Times]] = {
    By.DAY: lambda spans: spans.day,
    "hour of the week": lambda spans: 24 * weekday(spans.day) + spans.hour_of_day,
    By.HOUR: lambda spans: spans.hour,
    By.QUARTER: lambda spans: spans.since - spans.since % 900,
}


class _Account:
    """What a room, a floor or the building has added up to so far."""

    def __init__(self, by: By) -> None:
        levels: list[Level] = [By.DAY, "hour of the week", *[by] * bool(by.seconds)]
        self.sums: dict[Level, Grouped] = {}
        self._levels = levels

    def add(self, series: Series, spans: Spans) -> None:
        if not len(spans.since):
            return
        spans = spans.in_quarters() if By.QUARTER in self._levels else spans
        new = Sums.of(series, spans.since, spans.until, spans.capacity)
        for level in self._levels:
            keys, sums = _KEYS[level](spans), new
            if before := self.sums.get(level):
                keys, sums = np.concatenate([before[0], keys]), Sums.joined([before[1], new])
            self.sums[level] = sums.grouped(keys)


class _Together:
    """Several rooms within one batch."""

    def __init__(self) -> None:
        self._series: list[Series] = []
        self._days: list[OpenDays] = []

    def add(self, series: Series, days: OpenDays) -> None:
        self._series.append(series)
        self._days.append(days)
        if sum(len(each.since) for each in self._series) > _MOST_STEPS_HELD:
            self._series = [added(self._series)]

    def result(self) -> tuple[Series, OpenDays]:
        return added(self._series), together(self._days)


def sum_up(
    rooms: Sequence[RoomCounts],
    period: Period,
    by: By,
    totals: bool,
    is_whole: bool,
    checkpoint: Callable[[], None],
) -> Building:
    """Of rooms in one zone. With `totals`, also each floor and all rooms. One never open is left out."""
    units = [room.unit(*period) for room in rooms]
    by_floor: dict[str | None, list[int]] = {}
    for at, room in enumerate(rooms):
        by_floor.setdefault(room.calendar.floor, []).append(at)
    of_rooms, of_all = [_Account(by) for _ in rooms], _Account(by)
    of_floors = {floor: _Account(by) for floor in by_floor}

    for hours in _batches(rooms, hours_of(period, rooms[0].calendar.latest)):
        spans_of, building = cache(partial(open_spans, hours)), _Together()
        for floor, members in by_floor.items():
            on_floor = _Together()
            for at in members:
                checkpoint()
                days = open_days(hours, rooms[at].calendar)
                series = _read(rooms[at], units[at], spans_of(days))
                of_rooms[at].add(series, spans_of(days))
                if totals:
                    on_floor.add(series, days)
            if totals:
                series, days = on_floor.result()
                building.add(series, days)
                if floor and len(by_floor) > 1:
                    of_floors[floor].add(series, spans_of(days))
        if totals:
            series, days = building.result()
            of_all.add(series, spans_of(days))

    reports = [_of_room(*each, period) for each in zip(rooms, units, of_rooms, strict=True) if each[2].sums]
    if not (totals and reports):
        return Building(reports, is_whole=is_whole)
    changed = any(room.calendar.changes_between(*period.days(room.calendar.latest)) for room in rooms)
    names = {report.room.floor for report in reports}
    floors = [
        _of_rooms(
            [each for each in reports if each.room.floor == floor], floor, of_floors[floor], changed, is_whole
        )
        for floor in (sorted(filter(None, names), key=bottom_up) if len(names) > 1 else ())
    ]
    return Building(reports, floors, _of_rooms(reports, None, of_all, changed, is_whole), is_whole=is_whole)


def _batches(rooms: Sequence[RoomCounts], hours: Hours) -> Iterator[Hours]:
    """Time without a tick is one batch, however long it is."""
    at = 0
    while at < len(hours.since):
        start = int(hours.since[at])
        ticks = [room.history.next_interval(start - MAX_INTERVAL_SECONDS) for room in rooms]
        times, intervals = zip(*filter(None, ticks), (math.inf, math.inf), strict=True)
        end = max(start + min(_BATCH_SECONDS, _BATCH_TICKS * min(intervals)), min(times) - 3600)
        following = max(at + 1, int(np.searchsorted(hours.since, end)))
        yield Hours._make(column[at:following] for column in hours)
        at = following


def _read(room: RoomCounts, unit: Unit, spans: Spans) -> Series:
    """Only the opening hours, so that a closed room adds nothing to a total."""
    if not len(spans.since):
        return room.series([], unit)
    if (room.history.next_time(int(spans.since[0]) - MAX_INTERVAL_SECONDS) or math.inf) >= spans.until[-1]:
        return room.series([], unit)
    breaks = np.flatnonzero(spans.since[1:] - spans.until[:-1] > 3600)
    starts, ends = spans.since[[0, *(breaks + 1)]], spans.until[[*breaks, -1]]
    stretches = zip(starts.tolist(), ends.tolist(), strict=True)
    return room.series(stretches, unit).within(spans.since, spans.until)[0]


def _of_room(room: RoomCounts, unit: Unit, account: _Account, period: Period) -> Report:
    first, last = period.days(room.calendar.latest)
    settings = room.calendar.on(last)
    days = [first, *map(date_of, account.sums[By.DAY][0].tolist())]
    changed = any(room.calendar.on(day) != settings for day in days)
    return Report(room.name, settings, period, unit, account.sums, (), room.calibration, changed)


def _of_rooms(
    members: Sequence[Report], floor: str | None, account: _Account, changed: bool, is_whole: bool
) -> Report:
    capacities, first = [member.room.capacity or 0 for member in members], members[0]
    shared = {
        name: value
        for name, value in first.room.model_dump(include={"opening_hours", "special_hours", "closed"}).items()
        if all(getattr(member.room, name) == value for member in members)
    }
    room = RoomSettings.model_construct(
        floor=floor,
        timezone=first.room.timezone,
        capacity=sum(capacities) if all(capacities) else None,
        **shared,
    )
    counting = {member.unit for member in members if member.total.count} or {first.unit}
    unit = counting.pop() if len(counting) == 1 else "mixed"
    name = ALL_ROOMS if is_whole else CHOSEN_ROOMS
    if floor:
        name = floor_name(floor) + ", chosen rooms" * (not is_whole)
    return Report(name, room, first.period, unit, account.sums, members, settings_changed=changed)
