"""What a few head counts give on other days: python -m benchmarks.calibration --config lab.toml DAY.pcap ...

The days are seven or more of one term, each with its head counts beside it, in DAY.csv.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from sniffd.calibration.assessment import assess
from sniffd.calibration.head_counts import read_sheet
from sniffd.calibration.model import Usual, fit
from sniffd.calibration.sheet_fit import evidence_from_ticks
from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from sniffd.counting.people import at_limit, people_of
from sniffd.counting.replay.ticks import replay
from sniffd.settings.loading import load_settings

STEP_SECONDS, DRAWS, SCORED_DAYS = 300, 40, 3
# The people for each one that was counted, and the signal limit that the site starts with.
SITES = {
    "as it is": (1, -75),
    "limit too far": (1, -85),
    "more devices": (0.5, -75),
    "fewer devices": (2, -75),
}
PLANS = {"3 on 3 days": (3, 3), "12 on 1 day": (12, 1), "12 on 3 days": (12, 3)}
# The head count of 2024-02-08 stays at 3 from this time until the next morning, with nothing in range.
NOT_RESET = range(1_707_413_820, 1_707_465_600)


def shifted(frames, db):
    """As if the sensor had been moved. The lab's frames have their signal at one place in the header."""
    for frame in frames:
        signal = getattr(decode(frame), "rssi_dbm", None)
        if db and signal is not None:
            at = frame.data.rindex(signal % 256, 0, frame.data[2])
            yield frame._replace(
                data=frame.data[:at] + bytes([min(signal + db, -1) % 256]) + frame.data[at + 1 :]
            )
        else:
            yield frame


def observed(day, settings, db=0):
    sheet = read_sheet([day.with_suffix(".csv")])
    ticks = replay([[shifted(read_capture(day), db)]], settings)
    observations = evidence_from_ticks(ticks, sheet, settings).observations
    return [
        each for each in observations if each.time % STEP_SECONDS == 0 and int(each.time) not in NOT_RESET
    ]


def scaled(days, factor):
    return [[each._replace(people=round(factor * each.people)) for each in day] for day in days]


def drawn(days, number, rng):
    """Spread over each day. Someone with only a few to spare counts when the room is in use."""
    counts, parts = [], number // len(days)
    for day in days:
        day = [each for each in day if each.people or number > 3]
        counts += [day[int((part + rng.random()) * len(day) / parts)] for part in range(parts)]
    return sorted(counts, key=lambda each: each.time)


def readings(counts, limit_dbm, days):
    calibration = fit(counts, Usual(limit_dbm)).calibration
    return [(each, people_of(calibration, each.heard, each.time)) for day in days for each in day]


def error(pairs):
    return sum(abs(estimate - each.people) for each, estimate in pairs) / sum(
        each.people for each, _ in pairs
    )


def scores(found):
    inside = fmean(round(said.low) <= each.people <= round(said.high) for each, said in found)
    return error([(each, said.people) for each, said in found]), inside


def print_few_counts(days, rng):
    print(f"{'':30}{'Devices':>8}{'People':>8}{'In range':>9}")
    for plan, (number, counted_days) in PLANS.items():
        rows = []
        for site, (factor, limit_dbm) in SITES.items():
            found = []
            for _ in range(DRAWS):
                chosen = scaled(rng.sample(days, counted_days + SCORED_DAYS), factor)
                found += readings(drawn(chosen[:counted_days], number, rng), limit_dbm, chosen[counted_days:])
            devices = error([(each, at_limit(each.heard.devices_above, limit_dbm)) for each, _ in found])
            rows.append((devices, *scores(found)))
            print(f"{plan:14}{site:16}" + "".join(f"{figure:8.0%}" for figure in rows[-1]))
        print(
            f"{plan:14}{'mean':16}" + "".join(f"{fmean(column):8.0%}" for column in zip(*rows, strict=True))
        )


def print_move(days, moved, db, rng):
    """Eighteen head counts on three days, then the move, and then six on two days."""
    found, drifted = {"before": [], "not counted again": [], "after three": [], "after six": []}, []
    for _ in range(DRAWS):
        order = rng.sample(range(len(days)), len(days))
        counted, scored = sorted(order[:5]), [moved[at] for at in order[5:]]
        old = drawn([days[at] for at in counted[:3]], 18, rng)
        new = drawn([moved[at] for at in counted[3:]], 6, rng)
        found["before"] += readings(old, -75, [days[at] for at in order[5:]])
        for name, number in (("not counted again", 0), ("after three", 3), ("after six", 6)):
            found[name] += readings(old + new[:number], -75, scored)
        drifted.append(assess(old, Usual(-75)).record.drifted)
    figures = ", ".join(f"{name} {scores(each)[0]:.0%}" for name, each in found.items())
    print(f"Signal {db:+} dB: {figures}. Called drifted before the move: {fmean(drifted):.0%}")


def print_limit(days, rng):
    """The error of `devices` on other days, after one head count of 0, and one or three with people."""
    empty = [each for day in days for each in day if not each.people]
    for start_dbm in (-75, -85, -65):
        found = {0: [], 1: [], 3: []}
        for _ in range(DRAWS):
            chosen = rng.sample(days, 3 + SCORED_DAYS)
            for number, pairs in found.items():
                counts = [*drawn(chosen[:number], number, rng), rng.choice(empty)] if number else []
                assessment = assess(sorted(counts, key=lambda each: each.time), Usual(start_dbm))
                limit_dbm = assessment.best_limit(start_dbm)
                pairs += [(each, each.heard.devices_above[limit_dbm]) for day in chosen[3:] for each in day]
        figures = ", ".join(f"{error(pairs):.0%} with {number}" for number, pairs in found.items())
        print(f"Devices, from a limit of {start_dbm} dBm: {figures} in use")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("days", type=Path, nargs="+")
    parser.add_argument("--config", type=Path, help="the room's settings")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    settings = load_settings(options.config, {"window.interval_seconds": STEP_SECONDS})
    paths, rng = sorted(options.days), random.Random(options.seed)
    days = [observed(path, settings) for path in paths]
    print_few_counts(days, rng)
    for db in (10, -10):
        print_move(days, [observed(path, settings, db) for path in paths], db, rng)
    print_limit(days, rng)


if __name__ == "__main__":
    main()
