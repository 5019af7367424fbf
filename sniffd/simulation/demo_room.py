"""The simulated room that `sniffd demo` counts."""

import heapq
import itertools
import random
from collections.abc import Iterator

from sniffd.frames.records import Frame
from sniffd.simulation.propagation import Propagation, receive_scans
from sniffd.simulation.synthetic_phones import synthetic_scans

_VISIT_CYCLE_SECONDS, _VISITORS, _NEIGHBOURS = 7200, 30, 12
_THROUGH_A_WALL = Propagation(dbm_at_one_metre=-82, exponent=0.3)


def filling_room(start: float, seed: int = 0) -> Iterator[Frame]:
    """Without end: a few phones stay in the room and behind its walls, and every two hours a crowd visits."""
    rng, whole = random.Random(seed), _VISIT_CYCLE_SECONDS
    for cycle in itertools.count():
        opens = start + cycle * whole
        visits = [
            (whole * rng.uniform(0, 0.35), whole * rng.uniform(0.55, 0.9), Propagation())
            for _ in range(_VISITORS)
        ]
        stays = [(0.0, whole, Propagation())] * 3 + [(0.0, whole, _THROUGH_A_WALL)] * _NEIGHBOURS + visits
        phones = (
            receive_scans(synthetic_scans(rng, opens + since, opens + until), rng, way)[0]
            for since, until, way in stays
        )
        yield from heapq.merge(*phones)
