"""Thirty simulated days with a key rotation in each: python -m benchmarks.month

Beside the pipeline runs a twin whose key never changes, so any difference between their counts is the
rotation's doing. Fails if there is one, or if memory, the known equipment or the time for a tick grows.
"""

import heapq
import random
import resource
import time
from collections import deque
from itertools import islice
from pathlib import Path
from statistics import median

from sniffd.capture.frames.decode import decode
from sniffd.core.tick import FrameTotals
from sniffd.counting.background.profiles import Background
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.window.tokens import KEY_LIFETIME_SECONDS, Tokenizer
from sniffd.daemon.room import Room
from sniffd.outputs.status import Reception
from sniffd.research.simulation.crowds import START
from sniffd.research.simulation.propagation import Propagation, receive_scans
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from sniffd.settings import Settings

DAYS, SETTLING_DAYS = 30, 21
DAY, HOUR = KEY_LIFETIME_SECONDS, 3600
EQUIPMENT, VISITORS = 3, 12
SETTINGS = Settings()
# To be done in minutes, every tick is counted only while a window holds tokens from both sides of a change.
QUIET_INTERVAL_SECONDS = 1800
MAX_GROWTH_MIB, MAX_DIFFERENCE = 2.0, 0.05
MAX_PROFILES, MAX_SLOWDOWN = 12, 1.5


class LastingKey(Tokenizer):
    def advance(self, now):
        pass


def phone(seed, arrives, leaves, address=None):
    """Frames, made a few at a time. With the same seed, `receive_scans` keeps the phone in the same place."""
    scans = synthetic_scans(random.Random(seed), arrives, leaves)
    if address:
        scans = ([sent._replace(address=address) for sent in scan] for scan in scans)
    while stretch := list(islice(scans, 20)):
        yield from receive_scans(stretch, random.Random(seed), Propagation())[0]


def month_of_frames():
    """Each day's visitors stay from before the rotation until the old key goes.

    Some equipment never leaves, and one more device comes each day and is taken away after 22 hours.
    """
    rng = random.Random(0)

    def visitors():
        for day in range(1, DAYS + 1):
            rotation = START + day * DAY
            stays = [(-rng.uniform(0.2, 1) * HOUR, rng.uniform(3.2, 4) * HOUR) for _ in range(VISITORS)]
            yield from heapq.merge(*(phone(rng.random(), rotation + a, rotation + b) for a, b in stays))

    end = START + (DAYS + 1) * DAY
    equipment = [phone(number, START, end, number.to_bytes(6)) for number in range(1, EQUIPMENT + 1)]
    for day in range(DAYS):
        arrives = START + day * DAY + HOUR
        equipment.append(phone(f"on loan {day}", arrives, arrives + 22 * HOUR, (100 + day).to_bytes(6)))
    return heapq.merge(visitors(), phone("left behind", START, end), *equipment)


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def ticks(pipelines):
    """Each tick's time, once the pipelines have the frames up to it."""
    interval = SETTINGS.window.interval_seconds
    due = START + interval
    for pipeline in pipelines:
        pipeline.set_listening(True, START)
        pipeline.flush(START)
    for probe in map(decode, month_of_frames()):
        while due < probe.time:
            for pipeline in pipelines:
                pipeline.flush(due)
            yield due
            due += interval
        for pipeline in pipelines:
            pipeline.ingest(probe)


def main():
    room, keys = Room(SETTINGS, "simulation", Reception), Tokenizer()
    background = Background()
    rotating, twin = (
        room.counter.start_pipeline(1, tokenizer=keys),
        Pipeline(SETTINGS, FrameTotals(), 1, LastingKey(), background=background),
    )
    tokens = deque(maxlen=SETTINGS.window.length_seconds // SETTINGS.window.interval_seconds + 2)
    rotations, difference, memory = 0, 0.0, []
    profiles, tick_seconds, milliseconds = 0, [], []
    print("day  devices  fixed  largest difference  profiles  ms/tick  MiB")
    for now in ticks([rotating, twin]):
        tokens.append((keys.token(b""), keys.former_token(b"")))
        rotations += len(tokens) > 1 and tokens[-1][0] != tokens[-2][0]
        if tokens[0] == tokens[-1] and now % QUIET_INTERVAL_SECONDS:
            continue
        started = time.process_time()
        tick, expected = (pipeline.count(pipeline.prepare_tick(now, now)) for pipeline in (rotating, twin))
        tick_seconds.append((time.process_time() - started) / 2)
        profiles = max(profiles, len(background.profiles))
        room.counter.publish(tick)
        for field in ("devices", "fixed_devices", "addresses"):
            difference = max(difference, abs(getattr(tick, field) - getattr(expected, field)))
        if now > START and (now - START) % DAY == 0:
            memory.append(resident_mib())
            milliseconds.append(1000 * median(tick_seconds))
            tick_seconds.clear()
            counts = f"{tick.devices:7.1f}  {tick.fixed_devices:5.1f}  {difference:18.2f}"
            counts += f"  {len(background.profiles):8}  {milliseconds[-1]:7.1f}"
            print(f"{len(memory):3}  {counts}  {memory[-1]:.1f}", flush=True)

    growth = max(memory[SETTLING_DAYS:]) - memory[SETTLING_DAYS - 1]
    print(f"{room.counter.totals.probes:,} simulated frames")
    print(f"{rotations} key rotations moved a count by at most {difference:.2f}")
    print(f"memory grew by {growth:.1f} MiB after day {SETTLING_DAYS}")
    slowdown = median(milliseconds[-7:]) / median(milliseconds[:7])
    print(
        f"at most {profiles} profiles; a tick took {slowdown:.2f} times as long in the last week as at first"
    )
    if profiles > MAX_PROFILES or slowdown > MAX_SLOWDOWN:
        raise SystemExit(f"failed: the limits are {MAX_PROFILES} profiles and {MAX_SLOWDOWN} times as long")
    if rotations < DAYS or difference > MAX_DIFFERENCE or growth > MAX_GROWTH_MIB:
        raise SystemExit(f"failed: the limits are {MAX_DIFFERENCE} devices and {MAX_GROWTH_MIB} MiB")


if __name__ == "__main__":
    main()
