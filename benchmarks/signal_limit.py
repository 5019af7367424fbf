"""What the page's choice of a signal limit achieves: python -m benchmarks.signal_limit DAY.pcap ...

Each day has its head counts beside it, in DAY.csv. A set-up draws some of them at random, and enters them one
by one. A day that was never empty takes that head count from another day.
"""

import argparse
import math
import random
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.occupancy import EMPTY_AFTER_SECONDS
from sniffd.calibration.head_counts import read_head_counts
from sniffd.calibration.signal_limit import Observation, choose_limit
from sniffd.capture.files import read_capture
from sniffd.counting.replay.ticks import replay
from sniffd.settings.loading import load_settings

DRAWS, APART_SECONDS, OFF_DB = 200, 600, 10


class Day:
    def __init__(self, path, settings):
        self.name, self._path, self._settings = path.stem, path, settings
        self.ticks = cache(self._replay)
        ticks, left_at, self.counts = self.ticks(settings.filter.min_rssi_dbm), -math.inf, []
        for time, people in read_head_counts(path.with_suffix(".csv")):
            left_at = time if people else left_at
            if time in ticks and (people or time - left_at >= EMPTY_AFTER_SECONDS):
                self.counts.append(Observation(time, people, ticks[time].devices_above, confirmed=False))
        self.empty = [count for count in self.counts if not count.people]
        self.in_use = [count for count in self.counts if count.people]
        self._times = np.array([count.time for count in self.counts])
        self._minutes = cache(self._by_minute)

    def _replay(self, limit_dbm):
        settings = self._settings.changed(filter={"min_rssi_dbm": limit_dbm})
        return {tick.time: tick for tick in replay([[read_capture(self._path)]], settings)}

    def _by_minute(self, limit_dbm):
        rows = []
        for time, people, *_ in self.counts:
            tick, used = self.ticks(limit_dbm)[time], people > 0
            wrong = bool(tick.occupied) != used
            rows.append([used, used and wrong, not used, not used and wrong, abs(tick.devices - people)])
        return np.array(rows, float)

    def sums(self, limit_dbm, entered=()):
        """Minutes in use, those read free, empty ones, those read occupied, and the error of the devices."""
        apart = [abs(self._times - count.time) > APART_SECONDS for count in entered]
        return self._minutes(limit_dbm)[np.all([self._times > 0, *apart], axis=0)].sum(axis=0)


def set_up(entered, limit_dbm):
    for number in range(len(entered)):
        so_far = sorted(entered[: number + 1], key=lambda count: count.time)
        limit_dbm = choose_limit(so_far, limit_dbm).limit_dbm
    return limit_dbm


def row(sums):
    used, read_free, empty, read_occupied, error = sums
    return (
        f"{read_free:5.0f} of {used:4.0f} {read_occupied:5.0f} of {empty:3.0f} {error / (used + empty):6.2f}"
    )


def compare(days, start_dbm, counts_in_use):
    print(f"\nFrom {start_dbm} dBm, with 1 head count of the empty room and {counts_in_use} in use")
    print(f"{'':11}" + f"{'read free':>13}{'occupied':>13}{'error':>7}" * 2 + "  (before, then after)")
    rng, totals = random.Random(0), np.zeros((4, 5))
    for day in days:
        sums, chosen = np.zeros((4, 5)), Counter()
        others = [other for other in days if other is not day]
        for _ in range(DRAWS):
            empty = rng.choice(day.empty or [count for other in others for count in other.empty])
            entered = [empty, *rng.sample(day.in_use, counts_in_use)]
            chosen[limit_dbm := set_up(entered, start_dbm)] += 1
            for at, each in enumerate((start_dbm, limit_dbm)):
                sums[at] += day.sums(each, entered) / DRAWS
                sums[2 + at] += sum(other.sums(each, entered) for other in others) / len(others) / DRAWS
        shares = ", ".join(f"{limit} in {number / DRAWS:.0%}" for limit, number in sorted(chosen.items()))
        print(f"{day.name:11}{row(sums[0])}{row(sums[1])}  {shares}")
        totals += sums
    print(
        f"{'same day':11}{row(totals[0])}{row(totals[1])}\n{'other days':11}{row(totals[2])}{row(totals[3])}"
    )


def compare_over_days(days, start_dbm):
    """One head count of the empty room, and one in use on each of three days. Other days are scored."""
    rng, sums = random.Random(0), np.zeros((2, 5))
    for day in days:
        others = [other for other in days if other is not day]
        for _ in range(DRAWS):
            empty = rng.choice([count for other in others for count in other.empty])
            entered = [empty, *(rng.choice(other.in_use) for other in rng.sample(others, 3))]
            sums += np.array([day.sums(start_dbm), day.sums(set_up(entered, start_dbm))]) / DRAWS
    print(f"\nFrom {start_dbm} dBm, with 1 head count of the empty room and 3 in use on different days")
    print(f"{'other days':11}{row(sums[0])}{row(sums[1])}")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.signal_limit", description=__doc__)
    parser.add_argument("days", type=Path, nargs="+", help="four or more")
    parser.add_argument("--config", type=Path, help="the room's settings")
    options = parser.parse_args()
    settings = load_settings(options.config)
    days = [Day(path, settings) for path in options.days]
    for off_db in (0, -OFF_DB, OFF_DB):
        for counts_in_use in (1, 3):
            compare(days, settings.filter.min_rssi_dbm + off_db, counts_in_use)
        compare_over_days(days, settings.filter.min_rssi_dbm + off_db)


if __name__ == "__main__":
    main()
