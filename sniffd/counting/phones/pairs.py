"""Chooses the pairs of scans that one device may have sent, and measures how the two of each differ."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sniffd.capture.frames.records import SEQUENCE_NUMBERS
from sniffd.counting.clusters.signatures import stable_parts
from sniffd.counting.groups import Floats, Groups, Indices, Mask, positions
from sniffd.counting.phones.clustered import ClusteredWindow
from sniffd.counting.phones.timers import Timers, find_timers

Values = NDArray[np.float32]  # one for each pair; single precision halves the memory that a crowd takes

_MAX_PAIRS_WITHIN = 50_000
_SAMPLE_SIZES = (48, 32, 24, 16, 12, 8, 4, 2)
_MAX_SCANS_ACROSS = 10_000  # it bounds the memory that a flood takes
_SCAN_NOISE_DB = 3.0  # the standard deviation of the signal of a phone that stands still
_SMALL_SEQUENCE_STEP = 400
_CLOCK_STEP_SECONDS = 1e-4


class Pairs:
    """Each sampled scan is paired with the others of its cluster, and with a few from similar clusters."""

    def __init__(self, window: ClusteredWindow) -> None:
        self.window, self.observations = window, window.observations
        self.scans = _sample_scans(window)
        rows_within, others_within = _pairs_within(window, self.scans)
        rows_across, others_across = _pairs_across(window, self.scans[:_MAX_SCANS_ACROSS])
        # These have an entry for each pair. `row` is a place in `scans`; `one` and `other` are observations.
        self.row = np.concatenate([rows_within, rows_across])
        self.one, self.other = self.scans[self.row], np.concatenate([others_within, others_across])
        self.cluster, self.other_cluster = (
            window.clusters.labels[self.one],
            window.clusters.labels[self.other],
        )
        self.within = self.cluster == self.other_cluster
        self.lag = self.difference(window.time)  # in seconds, and below 0 if the other came first

    def difference(self, values: NDArray[Any]) -> Values:
        """Takes a value for each observation, and gives the other's less this one's."""
        values = values.astype(np.float32)
        return np.asarray(values[self.other] - values[self.one])

    def log_ratio(self, seconds: Floats) -> Values:
        return abs(self.difference(np.log(seconds + _CLOCK_STEP_SECONDS)))

    def how_many(self, observations: Mask) -> NDArray[np.int8]:
        """Of the pair's two."""
        return np.asarray(np.add(observations[self.one], observations[self.other], dtype=np.int8))

    def differing_fields(self, columns: list[int], as_sent: bool = True) -> NDArray[np.int8]:
        """Unless `as_sent`, what follows a phone's state is left out, and so is a field that one lacks."""
        signatures = self.observations.signatures
        compared = (signatures if as_sent else stable_parts(signatures))[:, columns]
        ones, others = compared[self.one[self._unlike]], compared[self.other[self._unlike]]
        differs = ones != others
        if not as_sent:
            differs &= (ones > 0) & (others > 0)
        fields = np.zeros(len(self.one), np.int8)
        fields[self._unlike] = differs.sum(axis=1)
        return fields

    def smaller(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.minimum(values[self.other], values[self.one]))

    def sum_by_scan(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.bincount(self.row, values, len(self.scans)))

    def max_by_scan(self, values: Values) -> Values:
        largest = np.zeros(len(self.scans), np.float32)
        np.maximum.at(largest, self.row, values)
        return largest

    @cached_property
    def _unlike(self) -> Indices:
        """The pairs whose signatures differ at all, which few do."""
        signature = Groups(self.observations.signatures).labels
        return np.flatnonzero(signature[self.one] != signature[self.other])

    @cached_property
    def _signal_differences(self) -> Values:
        """(sniffers, pairs), and NaN where a sniffer has no reading of both."""
        return np.array([self.difference(levels) for levels in self.observations.level_dbm.T])

    @cached_property
    def heard_together(self) -> Mask:
        """Whether some sniffer has a reading of both."""
        return np.asarray(~np.isnan(self._signal_differences).all(axis=0))

    @cached_property
    def signal_difference_db(self) -> Values:
        """The largest at any sniffer. If none heard both, that of their strongest readings, or NaN."""
        largest = np.fmax.reduce(abs(self._signal_differences), axis=0)
        return np.where(self.heard_together, largest, abs(self.difference(self.window.level_dbm)))

    @property
    def disagreement_db(self) -> Values:
        """How much that difference varies between the sniffers. With one sniffer it is 0."""
        extent = np.fmax.reduce(self._signal_differences) - np.fmin.reduce(self._signal_differences)
        return np.asarray(np.nan_to_num(extent))

    @cached_property
    def closeness(self) -> Values:
        """1 for equal signals, falling to 0 for those that one phone would hardly give; 0 across clusters."""
        difference = np.minimum(np.nan_to_num(self.signal_difference_db) / _SCAN_NOISE_DB, 9)
        return np.asarray(np.exp(-(difference**2) / 4) * self.within)

    @cached_property
    def sequence_step(self) -> Indices:
        """From the earlier scan to the later."""
        step = self.observations.sequence[self.other] - self.observations.sequence[self.one]
        return np.asarray(np.where(self.lag < 0, -step, step) % SEQUENCE_NUMBERS)

    @property
    def sequence_runs_on(self) -> Values:
        """Chance gives as many small steps backwards as forwards, so those count against the others."""
        step = self.sequence_step
        forwards, backwards = step < _SMALL_SEQUENCE_STEP, step > SEQUENCE_NUMBERS - _SMALL_SEQUENCE_STEP
        return np.asarray(self.closeness * (forwards & (step > 0)) - self.closeness * backwards)

    @property
    def same_network(self) -> Mask:
        network = self.observations.network
        return np.asarray((network[self.one] == network[self.other]) & (network[self.one] > 0))

    @cached_property
    def timers(self) -> Timers:
        return find_timers(self)


def _sample_scans(window: ClusteredWindow) -> Indices:
    """In order of cluster. Of a large cluster only some are taken, spread evenly over its signals."""
    sizes = window.clusters.sizes
    affordable = (size for size in _SAMPLE_SIZES if np.minimum(sizes, size) @ sizes <= _MAX_PAIRS_WITHIN)
    taken = np.minimum(sizes, next(affordable, _SAMPLE_SIZES[-1]))
    cluster = np.repeat(np.arange(len(sizes)), taken)
    rank = ((positions(taken) + 0.5) * (sizes / taken)[cluster]).astype(np.intp)
    return np.lexsort([window.level_dbm, window.clusters.labels])[window.cluster_starts[cluster] + rank]


def _pairs_within(window: ClusteredWindow, scans: Indices) -> tuple[Indices, Indices]:
    cluster = window.clusters.labels[scans]
    sizes = window.clusters.sizes[cluster]
    row = np.repeat(np.arange(len(scans)), sizes)
    other = window.by_cluster[window.cluster_starts[cluster][row] + positions(sizes)]
    distinct = other != scans[row]
    return row[distinct], other[distinct]


def _pairs_across(window: ClusteredWindow, scans: Indices) -> tuple[Indices, Indices]:
    """From each similar cluster, the scans just before and after. They tell most about a second signature."""
    similar = _similar_clusters(window)[window.clusters.labels[scans]]
    row, column = np.nonzero(similar >= 0)
    before, after = window.around(similar[row, column], window.time[scans[row]])
    distinct = after != before
    return np.append(row, row[distinct]), np.append(before, after[distinct])


def _similar_clusters(window: ClusteredWindow) -> Indices:
    """(clusters, candidates), padded with -1: where else a cluster's device may be counted.

    They are the nearest in signal of its own kind, of its family, and of all.
    """
    dbm, kind = window.cluster_dbm, window.observations.kind[window.clusters.first_rows]
    candidates = []
    for keys, offsets in (([dbm, kind], [-1, 1]), ([dbm, window.family], [-1, 1]), ([dbm], [-2, -1, 1, 2])):
        order = np.lexsort(keys)
        candidates.append(order.take(order.argsort()[:, None] + offsets, mode="clip"))
    similar = np.sort(np.hstack(candidates))
    repeated = np.diff(similar, prepend=-1) == 0
    outranks = window.precedence[similar] > window.precedence[:, None]
    return np.where(outranks & ~repeated & ~window.certain[:, None], similar, -1)
