"""Real classes, laid over each other: real phones, real signal and real head counts, in rooms of up to 300.

Each method's devices for each person come from single classes of the fitted days. It must then give the
people in rooms that are made of the scored days' classes.
"""

import random
from collections import Counter
from functools import partial
from hashlib import blake2s
from statistics import fmean

import numpy as np

from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Probe
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.smoothing import MovingAverage
from sniffd.research.evaluation.baselines import count_addresses, count_signatures, in_range

SECONDS, TICK_SECONDS, LEAST_PEOPLE = 900, 150, 8
ROOMS_BY_CLASSES = {1: 100, 4: 40, 8: 30, 20: 20}
RULES = {"signatures": count_signatures, "addresses": count_addresses}


def print_full_rooms(_phones, fitted, scored):
    heard = {
        path: [each for each in decode_all(read_capture(path)) if isinstance(each, Probe)]
        for path in fitted.captures + scored.captures
    }
    days_heard = Counter(
        address for probes in heard.values() for address in {each.address for each in probes}
    )
    # An address that comes back on three days is equipment or staff, and would be there many times over.
    visitors = {
        path: [each for each in probes if days_heard[each.address] < 3] for path, probes in heard.items()
    }
    known, new = (
        [each for path in days.captures for each in _classes(visitors[path], read_head_counts(days.counts))]
        for days in (fitted, scored)
    )
    count, rng = partial(_count, scored.settings), random.Random(0)
    people, counts = zip(*(count([each], rng) for each in known), strict=True)
    per_person = {method: sum(each[method] for each in counts) / sum(people) for method in counts[0]}
    print(f"{len(known)} classes were fitted on, and {len(new)} are scored. The mean error, with the bias:")
    print(f"{'People':>7}", *(f"{method:>16}" for method in per_person))
    for size, rooms in ROOMS_BY_CLASSES.items():
        people, counts = zip(*(count(rng.sample(new, size), rng) for _ in range(rooms)), strict=True)
        misses = [
            np.array([each[method] for each in counts]) / ratio / people - 1
            for method, ratio in per_person.items()
        ]
        print(f"{fmean(people):7.0f}", *(f"{abs(each).mean():9.0%} ({each.mean():+4.0%})" for each in misses))


def _classes(probes, head_counts):
    """The people, and the frames from time 0, of each quarter of an hour with a steady head count."""
    for start in range(int(probes[0].time // SECONDS + 1) * SECONDS, int(probes[-1].time), SECONDS):
        people = [count.people for count in head_counts if 0 <= count.time - start <= SECONDS]
        if len(people) >= SECONDS / 60 and min(people) >= max(LEAST_PEOPLE, max(people) - 2):
            yield (
                fmean(people),
                [
                    each._replace(time=each.time - start)
                    for each in probes
                    if 0 <= each.time - start < SECONDS
                ],
            )


def _count(settings, classes, rng):
    """The people, and each method's count at the end. The rules get sniffd's signal limit and smoothing."""
    probes = []
    for _, frames in classes:
        key = rng.randbytes(8)
        probes += [
            each._replace(address=each.address[:3] + blake2s(each.address, key=key).digest()[:3])
            for each in frames
        ]
    probes.sort(key=lambda probe: -probe.time)
    pipeline, averages = Pipeline(settings, FrameTotals()), {name: MovingAverage() for name in RULES}
    pipeline.set_listening(True, 0)
    for now in range(TICK_SECONDS, SECONDS + 1, TICK_SECONDS):
        while probes and probes[-1].time <= now:
            pipeline.ingest(probes.pop())
        pending = pipeline.prepare_tick(now, now)
        near, counts = (
            in_range(pending.window.bursts, settings.filter.min_rssi_dbm),
            {"sniffd": pipeline.count(pending).devices},
        )
        for name, rule in RULES.items():
            counts[name] = (
                averages[name]
                .update(np.array([rule(near)], float), now, pending.window.listened_seconds)
                .item()
            )
    return sum(people for people, _ in classes), counts
