"""The questions that a manager asks of a report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import groupby
from operator import itemgetter
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from sniffd.reports.choices import By
from sniffd.reports.report import Report, date_of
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


class Outage(NamedTuple):
    first: date
    last: date
    rooms: list[str]

    def text(self, names_rooms: bool) -> str:
        who = " and ".join(self.rooms) if len(self.rooms) < 3 else f"{len(self.rooms)} rooms"
        when = "on" if self.first == self.last else f"from {self.first:%-d %b} to"
        return f"Counts {f'of {who} ' * names_rooms}are missing {when} {self.last:%-d %b}."


def daily_peaks(report: Report) -> DailyPeaks | None:
    """Days that were mostly not counted are left out, unless there are no others."""
    _, days = report.grouped(By.DAY)
    peaks = days.peaks["count"]
    counted = np.isfinite(peaks)
    fair = counted & (days.coverage() >= FAIR_COVERAGE)
    peaks = peaks[fair if fair.any() else counted]
    return DailyPeaks(fmean(peaks), float(np.percentile(peaks, 90))) if len(peaks) else None


def busiest_hours(report: Report) -> list[tuple[int, int, Tally]]:
    """Each weekday and hour at which anyone was there, busiest first."""
    cells = [
        (*at, cell.count) for at, cell in report.typical_week().items() if cell.count and cell.count.mean
    ]
    return sorted(cells, key=lambda cell: -round(cell[2].mean, 6))


def unusual_days(report: Report) -> list[UnusualDay] | None:
    """The most unusual first, or None if too few days can be compared.

    A day is compared with those of its weekday that had the same rooms, and were open for as long.
    One on which a room was missing takes no part, unless that room is missing on all.
    """
    rooms: dict[date, list[str]] = defaultdict(list)
    incomplete: set[date] = set()
    for room in (each for each in report.members or [report] if each.total.count):
        for day, is_counted in _days_counted(room):
            rooms[day].append(room.name)
            incomplete |= set() if is_counted else {day}
    alike = defaultdict(list)
    for start, figures in report.rows(By.DAY):
        if figures.count and start.date() not in incomplete:
            alike[start.weekday(), figures.open_seconds, *rooms[start.date()]].append(
                (start, figures.count.mean)
            )
    groups, found = [days for days in alike.values() if len(days) >= _FEWEST_LIKE_DAYS], []
    for days in groups:
        usual = median(mean for _, mean in days)
        deviation = median(abs(mean - usual) for _, mean in days)
        least = max(_UNUSUAL_COUNT, _UNUSUAL_SHARE * usual, _UNUSUAL_DEVIATIONS * deviation)
        found += [UnusualDay(start, mean, usual) for start, mean in days if abs(mean - usual) > least]
    return sorted(found, key=lambda day: -abs(day.mean - day.usual)) if groups else None


def outages(rooms: Sequence[Report]) -> list[Outage]:
    """The runs of open days on which much of a room's count is missing, the longest first."""
    found = defaultdict(list)
    for room in rooms:
        for is_counted, run in groupby(_days_counted(room), itemgetter(1)):
            if not is_counted:
                days = [day for day, _ in run]
                found[days[0], days[-1]].append(room.name)
    return sorted(
        (Outage(*days, names) for days, names in found.items()), key=lambda each: each.first - each.last
    )


def _days_counted(room: Report) -> Iterator[tuple[date, bool]]:
    days, sums = room.sums[By.DAY]
    return zip(map(date_of, days.tolist()), (sums.coverage() >= _GOOD_COVERAGE).tolist(), strict=True)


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
    known = (step for step in steps if step in report.sums or not step.seconds)
    return next((step for step in known if len(report.rows(step)) <= most_rows), By.MONTH)
