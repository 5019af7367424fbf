"""A room's counts over time, as steps that do not overlap. Everything that sums a history up starts here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]  # Unix seconds
Counts = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    """Each array has one entry for each step, in order. Time that no step covers had no count."""

    since: Times
    until: Times
    # "devices", "people", and "count", which is in the period's one unit. NaN where there were no people.
    counts: Mapping[str, Counts]
    occupied: Flags
    in_doubt: Flags  # it had a warning
    filling: Flags  # its window was not full yet, so the count is too low

    def within(self, since: Times, until: Times) -> tuple[Self, Times]:
        """The steps, cut to these spans, and how many each span has. Spans are in order, and apart."""
        first = np.searchsorted(self.until, since, "right")
        sizes = np.searchsorted(self.since, until, "left") - first
        steps: Times | slice = slice(None)  # if each step is in one span, as it mostly is, nothing is copied
        if sizes.sum() != len(self.since) or (first != sizes.cumsum() - sizes).any():
            steps = np.repeat(first - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        cut = type(self)(
            np.maximum(self.since[steps], np.repeat(since, sizes)),
            np.minimum(self.until[steps], np.repeat(until, sizes)),
            {name: counts[steps] for name, counts in self.counts.items()},
            self.occupied[steps],
            self.in_doubt[steps],
            self.filling[steps],
        )
        return cut, sizes


def added(rooms: Sequence[Series]) -> Series:
    """The sum, at each moment, of the rooms that have a count then."""
    rooms = [room for room in rooms if len(room.since)] or rooms[:1]
    if len(rooms) == 1:
        return rooms[0]
    since, until = rooms[0].since, rooms[0].until
    if all(np.array_equal(room.since, since) and np.array_equal(room.until, until) for room in rooms[1:]):
        sums = {name: reduce(np.add, (room.counts[name] for room in rooms)) for name in rooms[0].counts}
        return _total(since, until, sums, reduce(np.logical_or, (room.occupied for room in rooms)))
    start = min(room.since[0] for room in rooms)
    is_edge = np.zeros(max(room.until[-1] for room in rooms) - start + 1, bool)
    for room in rooms:
        is_edge[room.since - start] = is_edge[room.until - start] = True
    edges = np.flatnonzero(is_edge)
    position = np.empty(len(is_edge), np.int32)
    position[edges] = np.arange(len(edges))
    counts = {name: np.zeros(len(edges)) for name in rooms[0].counts}
    counted, occupied = np.zeros((2, len(edges)), bool)
    for room in rooms:
        first = position[room.since - start]
        sizes = position[room.until - start] - first
        steps = np.repeat(np.arange(len(first)), sizes)
        places = (first - sizes.cumsum() + sizes)[steps] + np.arange(len(steps))
        counted[places] = True
        occupied[places] |= room.occupied[steps]
        for name, total in counts.items():
            total[places] += room.counts[name][steps]
    kept = np.flatnonzero(counted)
    sums = {name: total[kept] for name, total in counts.items()}
    return _total(start + edges[kept], start + edges[kept + 1], sums, occupied[kept])


def _total(since: Times, until: Times, sums: Mapping[str, Counts], occupied: Flags) -> Series:
    never = np.zeros(len(since), bool)  # doubt is summed up from each room's own figures
    return Series(since, until, {name: each.round(2) for name, each in sums.items()}, occupied, never, never)
