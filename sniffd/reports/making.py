"""Makes the report that was asked for, whether by the command, the page or a program."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TextIO

from sniffd.core.errors import UserError
from sniffd.history.rows import DAY_SECONDS
from sniffd.reports.choices import By, Format
from sniffd.reports.periods import Period, choose_period, earlier_period, end_of_the_past
from sniffd.reports.report import Building
from sniffd.reports.room_counts import RoomCounts, chosen
from sniffd.reports.summing import sum_up
from sniffd.reports.tables import write_csv, write_json, write_table

log = logging.getLogger(__name__)

_LONGEST_SUMMARY_BY_HOUR = 7 * DAY_SECONDS  # its table is short, so a longer one has longer rows anyway


@dataclass(frozen=True)
class Query:
    """Times are as typed."""

    start: str | None = None
    end: str | None = None
    by: By = By.DAY
    format: Format = Format.TABLE
    totals: bool = False  # of each floor and of all rooms, if they are in one zone
    rooms: Sequence[str] = ()  # by default all
    compare_start: str | None = None  # for the summary
    compare_end: str | None = None


def make_report(
    every_room: Sequence[RoomCounts],
    query: Query,
    now: float | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Building:
    """`checkpoint` is called every few milliseconds, and may raise an error to end the work."""
    rooms = chosen(every_room, query.rooms)
    present = end_of_the_past(every_room, time.time() if now is None else now)
    asked, is_summary = choose_period(rooms, query.start, query.end), query.format is Format.HTML
    by = By.DAY if is_summary and asked.end - asked.start > _LONGEST_SUMMARY_BY_HOUR else query.by
    totals = query.totals or (is_summary and len(rooms) > 1)

    def summed(rooms: Sequence[RoomCounts], period: Period, by: By, totals: bool) -> Building:
        if period.start >= present:
            raise UserError(f"the time {period.in_words(rooms[0].calendar.latest)} is still to come")
        period = Period(period.start, min(period.end, present))
        in_use = _in_use(rooms, period)
        is_whole = len(in_use) == len(_in_use(every_room, period))
        return sum_up(in_use, period, by, totals, is_whole, checkpoint) if in_use else Building([])

    if (totals or len(rooms) == 1) and share_a_zone(rooms, asked):
        building = summed(rooms, asked, by, totals)
        if is_summary and building.rooms:
            earlier = earlier_period(rooms[0], asked, query.compare_start, query.compare_end)
            if any((room.history.next_time(earlier.start) or earlier.end) < earlier.end for room in rooms):
                building = replace(building, earlier=summed(rooms, earlier, By.DAY, totals))
    else:
        apart = (summed([room], _own_period(room, query, asked), by, False) for room in rooms)
        is_whole = len(_in_use(rooms, asked)) == len(_in_use(every_room, asked))
        building = Building([report for each in apart for report in each.rooms], is_whole=is_whole)
    if not building.rooms:
        who = f"{rooms[0].name} is" if len(rooms) == 1 else "every room is"
        words = asked.in_words(rooms[0].calendar.latest)
        raise UserError(f"{who} closed or not in use {words}; choose other times, or correct the calendar")
    _note_rooms_without_counts(rooms, building)
    return building


def write_report(building: Building, query: Query, out: TextIO) -> None:
    if query.format is Format.HTML:
        from sniffd.reports.page import write_html  # the other formats start sooner without Jinja

        write_html(building, query.by, out)
    else:
        writers = {Format.TABLE: write_table, Format.CSV: write_csv, Format.JSON: write_json}
        writers[query.format](building, query.by, out)


def share_a_zone(rooms: Sequence[RoomCounts], period: Period) -> bool:
    """Zones of other names will do, if their clocks agree."""
    zones = {room.calendar.timezone: room.calendar.latest for room in _in_use(rooms, period)}.values()
    days = range(period.start, period.end, DAY_SECONDS) if len(zones) > 1 else ()
    return all(len({zone.local(day).utcoffset() for zone in zones}) == 1 for day in days)


def _in_use(rooms: Sequence[RoomCounts], period: Period) -> list[RoomCounts]:
    return [room for room in rooms if room.calendar.in_use_between(*period.days(room.calendar.latest))]


def _own_period(room: RoomCounts, query: Query, period_of_all: Period) -> Period:
    try:
        return choose_period([room], query.start, query.end)
    except UserError:  # one room without counts does not stop the report on the others
        return period_of_all


def _note_rooms_without_counts(rooms: Sequence[RoomCounts], building: Building) -> None:
    uncounted = {report.name for report in building.rooms if not report.total.count}
    for room in rooms:
        if room.name in uncounted and (span := room.history.span()):
            log.warning(
                "%s has no count in that time and its opening hours; its counts run from %s to %s",
                room.name,
                *(room.calendar.latest.local(time).date() for time in span),
            )
