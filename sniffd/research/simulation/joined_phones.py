"""Phones that have joined a network. They tell their access point when they doze, and seldom scan."""

import heapq
import random
from collections.abc import Iterator

from sniffd.research.simulation.crowds import ScansOf
from sniffd.research.simulation.propagation import Scan, Transmission
from sniffd.research.simulation.schedules import log_uniform
from sniffd.research.simulation.synthetic_phones import CHANNELS_MHZ

_ACCESS_POINT = bytes.fromhex("02005e005301")


def some_joined(scans_of: ScansOf, fraction: float) -> ScansOf:
    def transmissions(rng: random.Random, arrives: float, leaves: float) -> Iterator[Scan]:
        if not fraction or rng.random() >= fraction:
            return iter(scans_of(rng, arrives, leaves))
        kept = rng.choice([0, 0, 0.1, 1])
        scans = [scan for scan in scans_of(rng, arrives, leaves) if rng.random() < kept]
        # One that never changes its address joins with it.
        addresses = {scan[0].address for scan in scans}
        address = addresses.pop() if len(addresses) == 1 < len(scans) else b"\x06" + rng.randbytes(5)
        return heapq.merge(scans, _null_frames(rng, address, arrives, leaves), key=lambda scan: scan[0].time)

    return transmissions


def _null_frames(rng: random.Random, address: bytes, arrives: float, leaves: float) -> Iterator[Scan]:
    pause_seconds, time = log_uniform(rng, 3, 120), arrives
    while (time := time + rng.expovariate(1 / pause_seconds)) < leaves:
        yield [
            Transmission(time + 0.05 * n, address, n, CHANNELS_MHZ[1], b"", _ACCESS_POINT) for n in range(2)
        ]
