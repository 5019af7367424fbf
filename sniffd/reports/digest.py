"""Last week or last month in a few sentences, with the report on it as a file."""

import io
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from sniffd.reports import findings
from sniffd.reports.choices import Format
from sniffd.reports.making import Query, make_report, write_report
from sniffd.reports.report import Report
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.tables import HOURS_OF

_MOST_OUTAGES = 4


class Digest(NamedTuple):
    title: str
    text: str
    file_name: str
    html: str


def digest(rooms: Sequence[RoomCounts], length: Literal["week", "month"], now: float) -> Digest:
    """Of the last one that has ended, by the first room's clock. Raises UserError if all were closed."""
    today = rooms[0].calendar.latest.local(now).date()
    last = today - timedelta(today.weekday() + 1 if length == "week" else today.day)
    first = last - timedelta(6) if length == "week" else last.replace(day=1)
    building = make_report(rooms, query := Query(str(first), str(last), format=Format.HTML), now)
    write_report(building, query, html := io.StringIO())
    lines = list(map(_figures, [building.total] if building.total else building.rooms))
    lines += [
        outage.text(len(building.rooms) > 1) for outage in findings.outages(building.rooms)[:_MOST_OUTAGES]
    ]
    return Digest(
        f"Occupancy from {first} to {last}", "\n".join(lines), f"occupancy-{first}.html", html.getvalue()
    )


def _figures(report: Report) -> str:
    total, unit = report.total, "people*" if report.unit == "mixed" else report.unit
    if not (count := total.count):
        return f"{report.name}: nothing was counted."
    peak_time = report.room.local(count.peak_time)
    return (
        f"{report.name}: {total.person_hours:,.0f} {HOURS_OF[report.unit]}. The mean was {count.mean:,.1f} "
        f"{unit}, and the peak {count.peak:,.0f}, on {peak_time:%a %-d %b at %H:%M}. "
        f"{total.coverage:.0%} of the open time has a count."
    ) + " *Devices stand in for people in rooms that are not calibrated." * (report.unit == "mixed")
