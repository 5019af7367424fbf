"""Scores the forecast on real head counts, and times it: python -m benchmarks.forecast FOLDER

FOLDER has a file for each gym in Zurich's time zone, as NAME.csv.gz with the columns time and people. The
constants were chosen on the first, third and so on. The others were left out.
"""

import csv
import gzip
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.report import FIRST_DAY, RUNS, cost_of, simulated_ticks
from sniffd.core.forecast import Expectation
from sniffd.history.file import History, history_in_memory, open_history
from sniffd.history.rows import DAY_SECONDS, StoredTick
from sniffd.reports.forecast.forecaster import Forecaster
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings.room import RoomSettings

GYM = RoomSettings(timezone="Europe/Zurich")
TICK_SECONDS, LONGEST_GAP_SECONDS = 300, 3600
HOURS_AHEAD = (1, 3, 6, 24, 168)
WEEKS_BEFORE, USUAL_WEEKS = 9, 8
EVERY_DAYS, EVERY_READINGS = 2, 5


class Outcome(NamedTuple):
    hours: int
    truth: float
    usual: float  # the mean of that weekday and time over the last eight weeks
    forecast: Expectation


def read_gym(path: Path) -> tuple[list[int], dict[int, float]]:
    """The times of its readings, and a count for each tick, on straight lines between them."""
    with gzip.open(path, "rt") as file:
        read = {
            round(datetime.fromisoformat(row["time"]).timestamp() / TICK_SECONDS) * TICK_SECONDS: row[
                "people"
            ]
            for row in csv.DictReader(file)
        }
    times = sorted(read)
    ticks = np.arange(times[0], times[-1], TICK_SECONDS)
    counts = np.interp(ticks, times, [float(read[each]) for each in times])
    gaps = np.diff(times)[np.searchsorted(times, ticks, "right") - 1]
    kept = (gaps <= LONGEST_GAP_SECONDS) | np.isin(ticks, times)
    return times, dict(zip(ticks[kept].tolist(), counts[kept].tolist(), strict=True))


def outcomes(path: Path) -> Iterator[Outcome]:
    """Each forecast starts at a reading between 08:00 and 18:00, so that no later one is in its history."""
    readings, counts = read_gym(path)
    history, forecaster = history_in_memory(), Forecaster()
    history.describe_room(GYM)
    history.add(StoredTick(at, TICK_SECONDS, True, *[count] * 6) for at, count in counts.items())
    counts_of_gym, first = RoomCounts.of(history), readings[0] + WEEKS_BEFORE * 7 * DAY_SECONDS
    daytime = (at for at in readings if at > first and 8 <= GYM.local(at).hour < 18)
    days = [list(times) for _, times in groupby(daytime, lambda at: GYM.local(at).date())]
    for now in (at for day in days[::EVERY_DAYS] for at in day[::EVERY_READINGS]):
        forecast = forecaster.forecast(counts_of_gym, now)
        for hours in HOURS_AHEAD:
            then, _, expectation = min(forecast.steps, key=lambda step: abs(step.time - now - 3600 * hours))
            before = (GYM.local(then) - timedelta(weeks=weeks + 1) for weeks in range(USUAL_WEEKS))
            known = [counts[at] for each in before if (at := round(each.timestamp())) in counts and at <= now]
            if then in counts and known:
                yield Outcome(hours, counts[then], fmean(known), expectation or Expectation(0, 0, 0, 0))


def print_scores(title: str, paths: list[Path]) -> None:
    found = [each for path in paths for each in outcomes(path)]
    print(f"\n{title}: {', '.join(path.name.partition('.')[0] for path in paths)}\n")
    print(
        "| Hours ahead | Forecasts | Error | The usual week's | Ratio | Truth in range |\n" + "|---" * 6 + "|"
    )
    for hours in HOURS_AHEAD:
        part = [each for each in found if each.hours == hours]
        people = sum(each.truth for each in part)
        error = sum(abs(each.forecast.expected - each.truth) for each in part) / people
        usual = sum(abs(each.usual - each.truth) for each in part) / people
        inside = fmean(each.forecast.low <= each.truth <= each.forecast.high for each in part)
        print(f"| {hours} | {len(part):,} | {error:.1%} | {usual:.1%} | {error / usual:.2f} | {inside:.0%} |")


def forecast_seconds(history: History, now: int) -> tuple[float, float]:
    """Of the processor, for a day's first forecast and for a further one."""
    forecaster, marks = Forecaster(), [time.process_time()]
    for at in now - 300, now:
        forecaster.forecast(RoomCounts.of(history), at)
        marks.append(time.process_time())
    return marks[1] - marks[0], marks[2] - marks[1]


def print_speed() -> None:
    now = GYM.midnight(FIRST_DAY) + 365 * DAY_SECONDS - 6 * 3600
    with TemporaryDirectory() as folder:
        with open_history(path := Path(folder, "year.db"), write=True) as history:
            history.describe_room(GYM)
            history.add(simulated_ticks(365))
            history.pack_days()
            first, further = np.median([forecast_seconds(history, now) for _ in range(RUNS)], axis=0)
        command = median(cost_of("forecast", path, "--at", now, "--hours", 168)[0] for _ in range(RUNS))
    print(
        f"A week's forecast from a simulated year: {first:.2f} s of the processor, and {further:.3f} s again"
    )
    print(f"The command, with the start of the program: {command:.2f} s")


if __name__ == "__main__":
    print_speed()
    if sys.argv[1:]:
        gyms = sorted(Path(sys.argv[1]).glob("*.csv.gz"))
        print_scores("Left out", gyms[1::2])
        print_scores("Tuned on", gyms[::2])
