"""The questions that a manager asks of a report."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from sniffd.reports.report import Report
from sniffd.reports.row_length import By
from sniffd.reports.sums import Tally

# A day or a period with less has too many gaps to stand for the whole.
FAIR_COVERAGE = 0.5
_GOOD_COVERAGE = 0.8
_FEWEST_LIKE_DAYS = 3
# An unusual day differs from its weekday's median by all of these.
_UNUSUAL_COUNT, _UNUSUAL_SHARE, _UNUSUAL_DEVIATIONS = 2, 0.3, 4


class DailyPeaks(NamedTuple):
    mean: float
    percentile_90: float


class UnusualDay(NamedTuple):
    start: datetime
    mean: float
    usual: float


def daily_peaks(report: Report) -> DailyPeaks | None:
    """Days that were mostly not counted are left out, unless there are no others."""
    days = [(day.count.peak, day.coverage) for _, day in report.days if day.count]
    peaks = [peak for peak, coverage in days if coverage >= FAIR_COVERAGE] or [peak for peak, _ in days]
    return DailyPeaks(fmean(peaks), float(np.percentile(peaks, 90))) if peaks else None


def busiest_hours(report: Report) -> list[tuple[int, int, Tally]]:
    """Each weekday and hour at which anyone was there, busiest first."""
    cells = [(*at, cell.count) for at, cell in report.typical_week.items() if cell.count and cell.count.mean]
    return sorted(cells, key=lambda cell: -round(cell[2].mean, 6))


def unusual_days(report: Report) -> list[UnusualDay]:
    """The most unusual first. A day is compared with those of its weekday that were open for as long."""
    alike = defaultdict(list)
    for start, day in report.days:
        if day.count and day.coverage >= _GOOD_COVERAGE:
            alike[start.weekday(), day.open_seconds].append((start, day.count.mean))
    found = []
    for days in (days for days in alike.values() if len(days) >= _FEWEST_LIKE_DAYS):
        usual = median(mean for _, mean in days)
        deviation = median(abs(mean - usual) for _, mean in days)
        least = max(_UNUSUAL_COUNT, _UNUSUAL_SHARE * usual, _UNUSUAL_DEVIATIONS * deviation)
        found += [UnusualDay(start, mean, usual) for start, mean in days if abs(mean - usual) > least]
    return sorted(found, key=lambda day: -abs(day.mean - day.usual))


def by_use(rooms: Sequence[Report]) -> list[Report]:
    """The fullest first. Rooms without a capacity follow, by their count, and then those without a count."""

    def use(room: Report) -> list[float]:
        return [tally.mean if tally else -1 for tally in (room.total.share, room.total.count)]

    return sorted(rooms, key=use, reverse=True)


def change(now: Report, earlier: Report | None) -> float | None:
    """Of the mean, as a share of the earlier one. None unless both are well counted, and count the same."""
    if earlier is None or _counted(now) != _counted(earlier):
        return None
    new, old = (each.total.count if each.total.coverage >= FAIR_COVERAGE else None for each in (now, earlier))
    return new.mean / old.mean - 1 if new and old and old.mean >= 0.05 else None


def _counted(report: Report) -> set[tuple[str, str]]:
    return {(room.name, room.unit) for room in report.members or [report] if room.total.count}


def shortest_by(report: Report, by: By, most_rows: int) -> By:
    """`by`, or the next longer step that gives no more rows than that."""
    steps = [by, *(longer for longer in (By.DAY, By.WEEK) if list(By).index(longer) > list(By).index(by))]
    return next((step for step in steps if len(report.rows(step)) <= most_rows), By.MONTH)
