"""Last week or last month in a few sentences, with the report on it as a file. It is made to be sent."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Literal, NamedTuple

from sniffd.reports import findings
from sniffd.reports.choices import Format
from sniffd.reports.making import Query, make_report
from sniffd.reports.page import few, write_html
from sniffd.reports.report import Report
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.tables import HOURS_OF

_MOST_OUTAGES = 4


class Digest(NamedTuple):
    title: str
    text: str
    report: tuple[str, str] | None  # the name of its file, and its HTML


def digest(rooms: Sequence[RoomCounts], length: Literal["week", "month"], now: float) -> Digest:
    """Of the last one that has ended, by the first room's clock. Raises UserError if all were closed."""
    today = rooms[0].calendar.latest.local(now).date()
    last = today - timedelta(today.weekday() + 1 if length == "week" else today.day)
    first = last - timedelta(6) if length == "week" else last.replace(day=1)
    title, query = f"Occupancy from {first} to {last}", Query(str(first), str(last), format=Format.HTML)
    building = make_report(rooms, query, now)
    quiet = [report.name for report in building.rooms if _never_more_than_a_few(report)]
    left_out = [f"Left out, with never more than a few people: {', '.join(quiet)}."] if quiet else []
    if not (others := [report.name for report in building.rooms if report.name not in quiet]):
        return Digest(title, left_out[0], None)
    if quiet:
        building = make_report(rooms, replace(query, rooms=others), now)
    write_html(building, query.by, html := io.StringIO(), is_to_be_sent=True)
    figures = map(_figures, [building.total] if building.total else building.rooms)
    outages = [each.text(len(rooms) > 1) for each in findings.outages(building.rooms)[:_MOST_OUTAGES]]
    report = f"occupancy-{first}.html", html.getvalue()
    return Digest(title, "\n".join([*figures, *outages, *left_out]), report)


def _never_more_than_a_few(report: Report) -> bool:
    """The report on such a room would show one person's day."""
    return bool(report.total.count and report.total.count.peak < few(report))


def _figures(report: Report) -> str:
    total, unit = report.total, "people*" if report.unit == "mixed" else report.unit
    if not (count := total.count):
        return f"{report.name}: nothing was counted."
    mean = f"{count.mean:,.1f}" if count.mean >= few(report) else f"under {few(report)}"
    peak_time = report.room.local(count.peak_time)
    return (
        f"{report.name}: {total.person_hours:,.0f} {HOURS_OF[report.unit]}. The mean was {mean} "
        f"{unit}, and the peak {count.peak:,.0f}, on {peak_time:%a %-d %b at %H:%M}. "
        f"{total.coverage:.0%} of the open time has a count."
    ) + " *Devices stand in for people in rooms that are not calibrated." * (report.unit == "mixed")
