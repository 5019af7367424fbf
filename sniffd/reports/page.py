"""A report as one HTML file to send or print. It has no script, and loads nothing."""

import math
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple, TextIO

from sniffd.core.templating import render
from sniffd.core.tick import FEW
from sniffd.reports import findings
from sniffd.reports.choices import By
from sniffd.reports.report import Building, Report
from sniffd.reports.sums import Summary
from sniffd.reports.tables import HOURS_OF, describe, describe_hours, readable_table
from sniffd.settings.floors import floor_name
from sniffd.settings.opening_hours import WEEKDAYS

_MOST_ROWS = 31
_MOST_NAMED = 3
_SHADES = 5
_UNIT_WORDS = {"devices": "devices", "people": "people", "mixed": "people*"}


class DayChart(NamedTuple):
    """Lengths are percentages of the picture."""

    bars: list[tuple[float, Summary]]  # where each day that was open begins
    width: float  # of a day
    top: float  # the count at the upper edge
    labels: list[tuple[float, str]]


def few(report: Report) -> int:
    return FEW["people" if report.unit == "people" else "devices"]


def write_html(building: Building, by: By, out: TextIO, is_to_be_sent: bool = False) -> None:
    """A report that is sent may be passed on to anyone, so it gives no count of only a few people."""
    whole = building.total or (building.rooms[0] if len(building.rooms) == 1 else None)
    earlier = building.earlier.reports if building.earlier else []

    def earlier_of(report: Report) -> Report | None:
        same = [
            old for old in earlier if (old.name, bool(old.members)) == (report.name, bool(report.members))
        ]
        return same[0] if len(same) == 1 else None

    ranked = findings.by_use(building.rooms)
    busiest, least_used = _extremes(ranked)
    by = findings.shortest_by(whole, by, _MOST_ROWS) if whole else by
    html = render(
        "reports/templates/report.html",
        building=building,
        whole=whole,
        ranked=ranked,
        busiest=busiest,
        least_used=least_used,
        by=by,
        table=whole and not is_to_be_sent and readable_table(whole, by),
        least_shown=few if is_to_be_sent else lambda _: 0,
        findings=findings,
        earlier_of=earlier_of,
        describe=describe,
        describe_hours=describe_hours,
        floor_name=floor_name,
        day_chart=_day_chart,
        shades=_shades,
        units=_UNIT_WORDS,
        hours_of=HOURS_OF,
        weekdays=WEEKDAYS,
    )
    # As ASCII, the file is right whatever the encoding of standard output.
    out.write(html.encode("ascii", "xmlcharrefreplace").decode())


def _extremes(ranked: Sequence[Report]) -> tuple[list[Report], list[Report]]:
    """The busiest rooms and the least used. Shares of a capacity are not compared with counts."""
    counted = [room for room in ranked if room.total.count]
    if len(compared := [room for room in counted if room.total.share]) < 2:
        compared = sorted(counted, key=lambda room: -room.total.tallies["count"].mean)
    named = min(_MOST_NAMED, len(compared) // 2)
    return compared[:named], compared[::-1][:named]


def _shades(report: Report, week: Mapping[tuple[int, int], Summary]) -> dict[tuple[int, int], int]:
    """From 0 for nobody to 5 for the capacity or, without one, for the busiest hour."""
    means = {at: cell.count.mean for at, cell in week.items() if cell.count}
    full = report.room.capacity or max([1, *means.values()])
    return {at: min(math.ceil(_SHADES * round(mean) / full), _SHADES) for at, mean in means.items()}


def _day_chart(report: Report) -> DayChart:
    first, last = report.period.days(report.room)
    days = (last - first).days + 1
    width, rows = 100 / days, report.rows(By.DAY)
    highest = max([report.room.capacity or 1, *(day.count.peak for _, day in rows if day.count)])
    step = math.ceil(days / 5) if days < 21 else 7 * math.ceil(days / 35)
    labels = [(width * at, f"{first + timedelta(at):%-d %b}") for at in range(0, days, step)]
    bars = [(width * (start.date() - first).days, day) for start, day in rows]
    return DayChart(bars, width, 1.15 * highest, [label for label in labels if label[0] < 88])
