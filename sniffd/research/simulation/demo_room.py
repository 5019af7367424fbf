"""The simulated room that `sniffd demo` counts."""

import heapq
import itertools
import random
from collections.abc import Iterator

from sniffd.capture.frames.records import Frame
from sniffd.research.simulation.joined_phones import some_joined
from sniffd.research.simulation.propagation import Propagation, receive_scans
from sniffd.research.simulation.synthetic_phones import synthetic_scans

_CYCLE_SECONDS, _VISITORS, _NEIGHBOURS = 7200, 30, 12
THROUGH_A_WALL = Propagation(dbm_at_one_metre=-82, exponent=0.3)


def filling_room(start: float, joined: float = 0) -> Iterator[Frame]:
    """Without end: a few phones stay in the room and behind its walls, and every two hours a crowd visits."""
    rng, inside = random.Random(0), Propagation()
    residents = [(0.0, 1.0, inside)] * 3 + [(0.0, 1.0, THROUGH_A_WALL)] * _NEIGHBOURS
    for cycle_start in itertools.count(start, _CYCLE_SECONDS):
        # When each phone arrives and leaves, as fractions of the cycle.
        visits = [(rng.uniform(0, 0.35), rng.uniform(0.55, 0.9), inside) for _ in range(_VISITORS)]
        phones = []
        for since, until, propagation in residents + visits:
            arrives, leaves = (cycle_start + _CYCLE_SECONDS * fraction for fraction in (since, until))
            phones.append(
                receive_scans(some_joined(synthetic_scans, joined)(rng, arrives, leaves), rng, propagation)[0]
            )
        yield from heapq.merge(*map(sorted, phones))
