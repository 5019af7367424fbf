"""How well `occupied` tells a used room from an empty one: python -m benchmarks.occupancy DAY.pcap ...

Each day has its head counts beside it, in DAY.csv.
"""

import argparse
import math
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from benchmarks.calibration import NOT_RESET
from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from sniffd.capture.frames.records import Probe
from sniffd.core.tick import FrameTotals
from sniffd.counting.occupancy import Occupancy
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.replay.ticks import replay
from sniffd.settings.loading import load_settings
from sniffd.settings.room import RoomSettings

EMPTY_AFTER_SECONDS, STAY_SECONDS, SCAN_GAP_SECONDS = 900, 1200, 1.5


def minutes(day, settings):
    """For each head count: the state of the room, `occupied`, and the same by a threshold on the count."""
    by_count = Occupancy(RoomSettings(occupied_threshold=0.5), settings.window.length_seconds)
    ticks = replay([[read_capture(day)]], settings)
    said = {tick.time: (tick.occupied, by_count.update(tick, tick.time, -math.inf)) for tick in ticks}
    left_at = -math.inf
    for count in read_head_counts(day.with_suffix(".csv")):
        left_at = count.time if count.people else left_at
        state = "5 or more" if count.people >= 5 else "1 to 4" if count.people else "empty"
        is_known = count.time in said and int(count.time) not in NOT_RESET
        if is_known and (count.people or count.time - left_at >= EMPTY_AFTER_SECONDS):
            yield state, *map(bool, said[count.time])


def stays(day, settings):
    """The probe requests of each device that kept its address for 20 minutes, and was mostly in range."""
    by_address, ignored = defaultdict(list), settings.filter.ignored_prefixes()
    for probe in map(decode, read_capture(day)):
        if isinstance(probe, Probe) and not probe.address.startswith(ignored):
            by_address[probe.address].append(probe)
    for probes in by_address.values():
        in_range = median(probe.rssi_dbm for probe in probes) >= settings.filter.min_rssi_dbm
        if in_range and probes[-1].time - probes[0].time >= STAY_SECONDS:
            yield probes


def alone(probes, settings, rng):
    """`occupied` at each tick of its first 20 minutes, with a new address for each scan as a phone has."""
    pipeline, start, last = Pipeline(settings, FrameTotals()), probes[0].time, -math.inf
    pipeline.set_listening(True, start - settings.window.length_seconds)
    interval, waiting = settings.window.interval_seconds, probes[::-1]
    for now in range(math.ceil(start / interval) * interval, int(start) + STAY_SECONDS, interval):
        while waiting and waiting[-1].time <= now:
            probe = waiting.pop()
            if probe.time - last > SCAN_GAP_SECONDS:
                address = b"\x02" + rng.randbytes(5)
            last = probe.time
            pipeline.ingest(probe._replace(address=address))
        yield now - start, bool(pipeline.count(pipeline.prepare_tick(now, now)).occupied)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.occupancy", description=__doc__)
    parser.add_argument("days", type=Path, nargs="+")
    parser.add_argument("--config", type=Path, help="the room's settings")
    options = parser.parse_args()
    settings, rng, by_state = load_settings(options.config), random.Random(0), defaultdict(list)
    print("day         people     minutes  occupied  by the count")
    for day in options.days:
        for state, *said in minutes(day, settings):
            by_state[day.stem, state].append(said)
            by_state["all", state].append(said)
    for (day, state), said in sorted(by_state.items()):
        stayed, counted = map(fmean, zip(*said, strict=True))
        print(f"{day:11} {state:10} {len(said):7} {stayed:9.1%} {counted:13.1%}")

    visits = [[*alone(probes, settings, rng)] for day in options.days for probes in stays(day, settings)]
    delays = [next((seconds for seconds, occupied in visit if occupied), math.inf) for visit in visits]
    held = [
        occupied
        for visit, delay in zip(visits, delays, strict=True)
        for seconds, occupied in visit
        if seconds >= delay
    ]
    print(f"{len(visits)} devices, each alone in the room")
    for seconds in (60, 120, 300, STAY_SECONDS):
        print(f"occupied within {seconds} s: {fmean(delay <= seconds for delay in delays):.0%}")
    print(f"and from then on, in {fmean(held):.0%} of the ticks")


if __name__ == "__main__":
    main()
