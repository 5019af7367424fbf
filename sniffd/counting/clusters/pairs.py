"""Chooses the pairs of scans that one device may have sent, and measures how the two of each differ."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sniffd.capture.frames.records import SEQUENCE_NUMBERS
from sniffd.counting.clusters.observations import Observations
from sniffd.counting.clusters.scan_groups import ScanGroups, count_near
from sniffd.counting.clusters.signatures import family_parts, stable_parts
from sniffd.counting.groups import Floats, Groups, Indices, Mask, positions

# Among more scans of one kind, some are always alike by chance. So those are one cluster, and are not paired.
# Each further sensor that hears them is another way to tell them apart.
_DENSE_SCANS_PER_SENSOR, _MOST_SENSORS = 32, 3
_SCANS_ACROSS = 4  # of each kind, that are paired with other kinds
_MAX_KINDS_ACROSS = 3000  # in a window; it bounds the memory that a flood takes
_TIMER_JITTER_SECONDS, _TIMER_DRIFT = 0.2, 0.008
_CLOCK_STEP_SECONDS = 1e-4


class Pairs:
    """`one` and `other` are observations. They, and each measure, have an entry for each pair."""

    def __init__(self, observations: Observations) -> None:
        self.observations, self.kinds = observations, ScanGroups(observations, observations.kind)
        first = self.kinds.first_rows
        self.windows = Groups(observations.window[first])  # of the kinds
        self.families = Groups.within(self.windows.labels, family_parts(observations.signatures[first]))
        readings = self.kinds.mean(np.isfinite(observations.levels_dbm).sum(axis=1))
        self.dense_kinds = self.kinds.sizes > _DENSE_SCANS_PER_SENSOR * readings.clip(1, _MOST_SENSORS)
        one, other = map(np.concatenate, zip(self._within_kinds(), self._across_kinds(), strict=True))
        # A device has one lasting address at a time.
        start, end, persistent = observations.start, observations.end, observations.persistent
        at_once = persistent[one] & persistent[other] & (start[one] < end[other]) & (start[other] < end[one])
        self.one, self.other = one[~at_once], other[~at_once]
        self.kind, self.other_kind = self.kinds.labels[self.one], self.kinds.labels[self.other]
        self.lag = self.difference(start)  # in seconds, and below 0 if the other came first

    @cached_property
    def points(self) -> Groups:
        """What DBSCAN takes as one point: an observation, or all those of a dense kind."""
        return self.kinds.isolate(~self.dense_kinds[self.kinds.labels])

    def difference(self, values: NDArray[Any]) -> Floats:
        """Takes a value for each observation, and gives the other's less this one's."""
        return np.asarray(values[self.other] - values[self.one])

    def log_ratio(self, seconds: Floats) -> Floats:
        return abs(self.difference(np.log(seconds + _CLOCK_STEP_SECONDS)))

    def smaller(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.minimum(values[self.other], values[self.one]))

    def how_many(self, observations: Mask) -> NDArray[np.int8]:
        """Of the pair's two."""
        return np.asarray(np.add(observations[self.one], observations[self.other], dtype=np.int8))

    def differing_fields(self, columns: list[int], as_sent: bool = True) -> NDArray[np.int8]:
        """Unless `as_sent`, what follows a phone's state is left out, and so is a field that one lacks."""
        signatures, fields = self.observations.signatures, np.zeros(len(self.one), np.int8)
        for column in (signatures if as_sent else stable_parts(signatures)).T[columns]:
            one, other = column[self.one], column[self.other]
            fields += (one != other) if as_sent else (one != other) & (one > 0) & (other > 0)
        return fields

    @cached_property
    def by_kinds(self) -> Groups:
        """The pairs between the same two kinds, or within one."""
        return Groups(self.kind * len(self.kinds) + self.other_kind)

    @cached_property
    def heard_together(self) -> Mask:
        """Whether some sensor has a reading of both."""
        return np.asarray(~np.isnan(self._signal_differences).all(axis=0))

    @property
    def signal_difference_db(self) -> Floats:
        """The largest at any sensor. If none heard both, that of their strongest readings, or NaN."""
        largest = np.fmax.reduce(abs(self._signal_differences))
        return np.where(self.heard_together, largest, abs(self.difference(self.observations.level_dbm)))

    @property
    def disagreement_db(self) -> Floats:
        """How much that difference varies between the sensors. With one sensor it is 0."""
        extent = np.fmax.reduce(self._signal_differences) - np.fmin.reduce(self._signal_differences)
        return np.asarray(np.fmax(extent, 0))

    @property
    def kind_signal_difference_db(self) -> Floats:
        """Between the means of their kinds: of the strongest readings, or at any sensor if that is more."""
        means = np.column_stack([self.kinds.level_dbm, self.kinds.mean(self.observations.levels_dbm)]).T
        return np.asarray(np.fmax.reduce([abs(mean[self.kind] - mean[self.other_kind]) for mean in means]))

    @cached_property
    def sequence_step(self) -> Indices:
        """From the earlier scan to the later."""
        step = self.difference(self.observations.sequence)
        return np.asarray(np.where(self.lag < 0, -step, step) % SEQUENCE_NUMBERS, np.intp)

    @property
    def same_network(self) -> Mask:
        network = self.observations.network
        return np.asarray((network[self.one] == network[self.other]) & (network[self.one] > 0))

    @property
    def same_gap(self) -> Indices:
        """The other pairs of these kinds whose scans are as far apart in time."""
        gap = abs(self.lag)
        return count_near(self.by_kinds.labels, gap, _TIMER_JITTER_SECONDS + _TIMER_DRIFT * gap) - 1

    @cached_property
    def _signal_differences(self) -> Floats:
        """(sensors, pairs), and NaN where a sensor has no reading of both."""
        return np.array([self.difference(levels) for levels in self.observations.levels_dbm.T])

    def _within_kinds(self) -> tuple[Indices, Indices]:
        kinds = self.kinds
        scans = kinds.sizes.repeat(kinds.sizes)
        later = (scans - 1 - positions(kinds.sizes)) * ~self.dense_kinds.repeat(kinds.sizes)
        place = np.arange(len(later)).repeat(later)
        return kinds.in_order[place], kinds.in_order[place + 1 + positions(later)]

    def _across_kinds(self) -> tuple[Indices, Indices]:
        """A few scans of each kind, each with those just before and after it in a similar kind."""
        kinds, (kind, similar) = self.kinds, self._similar_kinds()
        taken = np.minimum(kinds.sizes[kind], _SCANS_ACROSS)
        kind, similar = kind.repeat(taken), similar.repeat(taken)
        scan = kinds.in_order[
            kinds.starts[kind] + positions(taken) * kinds.sizes[kind] // taken.repeat(taken)
        ]
        before, after = kinds.around(similar, self.observations.start[scan])
        return np.append(scan, scan[after != before]), np.append(before, after[after != before])

    def _similar_kinds(self) -> tuple[Indices, Indices]:
        """Where a phone's second signature, or its lasting address, may be. The smaller kind is first.

        They are next to each other in signal among those of one signature, of one family, or of the window.
        """
        kinds, neighbours = self.kinds, []
        for shared in (self.observations.kind[kinds.first_rows], self.families.labels, self.windows.labels):
            order = np.lexsort([kinds.level_dbm, shared])
            neighbours.append(np.array([order[:-1], order[1:]])[:, np.diff(shared[order]) == 0])
        one, other = np.hstack(neighbours)
        rank = np.lexsort([kinds.sizes, kinds.certain]).argsort()
        one, other = np.where(rank[one] < rank[other], [one, other], [other, one])
        one, other = np.divmod(np.unique(one * len(kinds) + other), len(kinds))
        wanted = ~kinds.certain[one] & (self.windows.ranks()[one] < _MAX_KINDS_ACROSS)
        return one[wanted], other[wanted]
