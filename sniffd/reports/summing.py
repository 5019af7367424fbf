"""Makes reports: sums rooms up over a period, in their time zone and within their opening hours."""

import logging
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sniffd.core.errors import UserError
from sniffd.core.tick import Unit
from sniffd.history.series import Series, added
from sniffd.reports.periods import Period, choose_period, earlier_period
from sniffd.reports.report import Building, Report
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.spans import Spans, hours_of, open_spans
from sniffd.reports.sums import Sums
from sniffd.settings.counting import MAX_INTERVAL_SECONDS
from sniffd.settings.floors import bottom_up, floor_name
from sniffd.settings.room import RoomSettings

log = logging.getLogger(__name__)

ALL_ROOMS = "All rooms"
# This much is read at a time, so that memory does not grow with the period, and no writer waits for long.
_BATCH_HOURS = 7 * 24


def make_report(
    rooms: Sequence[RoomCounts],
    start: str | None,
    end: str | None,
    totals: bool = False,
    comparison: tuple[str | None, str | None] | None = None,
) -> Building:
    """The bounds are as typed. A `comparison` adds an earlier period, and the totals if there can be any."""
    period = choose_period(rooms, start, end)
    share_a_zone = len({past.calendar.latest.zone for past in rooms}) == 1
    if totals and not share_a_zone:
        raise UserError("the rooms are in different time zones; choose one for their total with --timezone")
    if share_a_zone and (totals or comparison or len(rooms) == 1):
        totals = totals or len(rooms) > 1
        building = sum_up(rooms, period, totals)
        if comparison and building.rooms:
            earlier = earlier_period(rooms[0], period, *comparison)
            if any((past.history.next_time(earlier.start) or earlier.end) < earlier.end for past in rooms):
                building = replace(building, earlier=sum_up(rooms, earlier, totals))
    else:
        building = Building([own for past in rooms for own in _on_its_own(past, start, end, period)])
    if not building.rooms:
        who = f"{rooms[0].name} is" if len(rooms) == 1 else "every room is"
        words = period.in_words(rooms[0].calendar.latest)
        raise UserError(f"{who} closed {words}; choose other times, or other opening hours")
    _note_rooms_without_counts(rooms, building)
    return building


def _on_its_own(
    past: RoomCounts, start: str | None, end: str | None, period_of_all: Period
) -> Sequence[Report]:
    try:
        period = choose_period([past], start, end)
    except UserError:  # one room without counts does not stop the report on the others
        period = period_of_all
    return sum_up([past], period).rooms


def _note_rooms_without_counts(rooms: Sequence[RoomCounts], building: Building) -> None:
    counted = {report.name for report in building.rooms if report.total.count}
    for past in rooms:
        if past.name not in counted and (span := past.history.span()):
            log.warning(
                "%s has no count in that time and its opening hours; its counts run from %s to %s",
                past.name,
                *(past.calendar.latest.local(time).date() for time in span),
            )


def sum_up(rooms: Sequence[RoomCounts], period: Period, totals: bool = False) -> Building:
    """Of rooms in one zone. With `totals`, also each floor and all rooms. One never open is left out."""
    hours = hours_of(period, rooms[0].calendar.latest)
    opened = [(past, spans) for past in rooms if len((spans := open_spans(hours, [past.calendar])).since)]
    if not opened:
        return Building([])
    units = [past.unit(*period) for past, _ in opened]
    by_floor: dict[str | None, list[int]] = {}
    for at, (past, _) in enumerate(opened):
        by_floor.setdefault(past.calendar.latest.floor, []).append(at)
    floors = sorted(filter(None, by_floor), key=bottom_up) if totals and len(by_floor) > 1 else []
    groups = [by_floor[floor] for floor in floors] + [list(range(len(opened)))] * totals
    all_spans = [spans for _, spans in opened]
    all_spans += [open_spans(hours, [opened[at][0].calendar for at in group]) for group in groups]

    batches: list[list[Sums]] = [[] for _ in all_spans]
    for start, end in _batches([past for past, _ in opened], hours.since.tolist(), period.end):
        parts = [spans.between(start, end) for spans in all_spans]
        series = [
            _read(past, unit, part) for (past, _), unit, part in zip(opened, units, parts, strict=False)
        ]
        series += [added([series[at] for at in group]) for group in groups]
        for sums, each, part in zip(batches, series, parts, strict=True):
            sums.append(Sums.of(each, part.since, part.until, part.capacity))

    all_sums = map(Sums.joined, batches)
    reports = [
        _of_room(past, period, unit, spans, next(all_sums))
        for (past, spans), unit in zip(opened, units, strict=True)
    ]
    together = [
        _of_rooms([reports[at] for at in group], floor, spans, next(all_sums))
        for floor, group, spans in zip([*floors, None], groups, all_spans[len(opened) :], strict=False)
    ]
    return Building(reports, together[:-1], together[-1] if totals else None)


def _batches(rooms: Sequence[RoomCounts], hour_starts: Sequence[int], end: int) -> Iterator[tuple[int, int]]:
    """Time without a tick is one batch, however long it is."""
    bounds, at = [*hour_starts, end], 0
    while at < len(hour_starts):
        found = min(_next_count(past, bounds[at]) or end for past in rooms)
        following = min(max(at + _BATCH_HOURS, bisect_right(bounds, found) - 1), len(hour_starts))
        yield bounds[at], bounds[following]
        at = following


def _next_count(past: RoomCounts, start: int) -> int | None:
    """The time of the first tick that may stand for any time from `start` on."""
    return past.history.next_time(start - MAX_INTERVAL_SECONDS)


def _read(past: RoomCounts, unit: Unit, spans: Spans) -> Series:
    """Only the opening hours, so that a closed room adds nothing to a total."""
    if len(spans.since) and (_next_count(past, int(spans.since[0])) or math.inf) >= spans.until[-1]:
        return past.series([], unit)
    breaks = np.flatnonzero(spans.since[1:] - spans.until[:-1] > 3600) + 1
    stretches = [
        (int(spans.since[run[0]]), int(spans.until[run[-1]]))
        for run in np.split(np.arange(len(spans.since)), breaks)
        if len(run)
    ]
    return past.series(stretches, unit).within(spans.since, spans.until)[0]


def _of_room(past: RoomCounts, period: Period, unit: Unit, spans: Spans, sums: Sums) -> Report:
    calendar = past.calendar
    first, last = (calendar.latest.local(time).date() for time in (period.start, period.end - 1))
    held = [
        calendar.on(day)
        for day in (first, *(entry.since for entry in calendar.entries))
        if first <= day <= last
    ]
    changed = len({(room.opening_hours, room.capacity) for room in held}) > 1
    error = past.calibration and past.calibration.mean_error
    return Report(past.name, calendar.on(last), period, unit, spans, sums, (), error, changed)


def _of_rooms(members: Sequence[Report], floor: str | None, spans: Spans, sums: Sums) -> Report:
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
    name, changed = floor_name(floor) if floor else ALL_ROOMS, any(each.settings_changed for each in members)
    return Report(name, room, first.period, unit, spans, sums, members, settings_changed=changed)
