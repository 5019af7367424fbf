"""Compares scans with the others of their cluster, for signs that one phone sent both.

Each cue is a sum over the pairs that a scan is part of, less what chance would give. So it says how many
of the cluster's other scans are this phone's, by that kind of evidence. A pair weighs more, the closer its
two signals are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats, Groups, Indices, Mask, positions
from sniffd.counting.observations import Observations
from sniffd.frames.records import SEQUENCE_NUMBERS

Cues = dict[str, NDArray[Any]]

OF_WHOLE_CLUSTER = ("timers.on_period", "timers.scans_per_phase", "timers.phases_per_scan")

_MAX_PAIRS = 200_000
_SAMPLE_SIZES = (512, 384, 256, 192, 128, 96, 64, 48, 32, 24, 16, 12, 8)
_NOISE_DB = 3.0  # a standard deviation, between the scans of one phone that stands still
_UNKNOWN_DISTANCE_DB = 5.0  # stands in where no sniffer has a reading of both scans
_SEQUENCE_STEPS = (48, 192, 768)
_GAPS_SECONDS = (1.5, 11, 35, 100)
# Gaps are binned by the logarithm of (gap + 25 s): a bin is 0.2 s wide at first, and 2.5 s at five minutes.
_GAP_OFFSET_SECONDS, _GAP_BIN, _BINS = 25.0, 0.008, 330
_GAP_EDGES = _GAP_OFFSET_SECONDS * np.expm1(_GAP_BIN * np.arange(_BINS + 1))
_MAX_HISTOGRAMS, _MAX_MIRRORED = 1000, 10_000  # they bound the memory that a flood takes


def sample_scans(clusters: Groups, level_dbm: Floats) -> Indices:
    """The scans to judge. In a crowd that is some of each cluster, spread evenly over its signals."""
    sizes = clusters.sizes
    most = next(
        (size for size in _SAMPLE_SIZES if np.minimum(sizes, size) @ sizes <= _MAX_PAIRS), _SAMPLE_SIZES[-1]
    )
    taken = np.minimum(sizes, most)
    cluster = np.repeat(np.arange(len(sizes)), taken)
    rank = ((positions(taken) + 0.5) * (sizes / taken)[cluster]).astype(np.intp)
    return np.lexsort([level_dbm, clusters.labels])[(np.cumsum(sizes) - sizes)[cluster] + rank]


def pair_cues(observations: Observations, clusters: Groups, scans: Indices, seconds: float) -> Cues:
    """For each of `scans`. `seconds` is the time that the window spans."""
    pairs = _Pairs(observations, clusters, scans)
    return {
        **_signal_cues(pairs, observations),
        **_timing_cues(pairs, observations, seconds),
        **_sequence_cues(pairs, observations),
        **_network_cues(pairs, observations),
    }


def repeats_previous_gap(gap: Floats, is_gap: Mask) -> Mask:
    """`gap` holds several runs of scans end to end, and `is_gap` is false between two runs."""
    repeats = np.zeros(len(gap), np.bool_)
    repeats[1:] = is_gap[:-1] & (abs(np.diff(gap)) < 0.05 * gap[1:] + np.minimum(0.2, 0.2 * gap[1:]))
    return repeats


class _Histogram(NamedTuple):
    """How often each value, such as a gap, recurs among the pairs of a cluster."""

    # For each pair, its weight times the part of its bin that chance does not explain.
    recurring: NDArray[np.float32]
    peak: Indices  # for each sampled scan, its cluster's bin with the most pairs beyond chance
    peak_pairs: NDArray[np.float32]  # how many those are


class _Pairs:
    """Each sampled scan with every scan of its cluster. It is paired with itself too, with no weight."""

    def __init__(self, observations: Observations, clusters: Groups, scans: Indices) -> None:
        self.scans, self.cluster = scans, clusters.labels[scans]
        self._sizes = clusters.sizes[self.cluster]
        self._firsts = np.cumsum(self._sizes) - self._sizes
        cluster_starts = np.cumsum(clusters.sizes) - clusters.sizes
        by_cluster = np.argsort(clusters.labels, kind="stable")
        self.other = by_cluster[self.each(cluster_starts[self.cluster]) + positions(self._sizes)]
        self.lag = self.difference(observations.start - observations.start[0])
        self.gap = abs(self.lag)

        distance, compared = np.zeros(len(self.other), np.float32), np.zeros(len(self.other), np.bool_)
        for column in observations.level_dbm.T:
            squared = self.difference(column) ** 2
            distance += np.fmax(squared, 0)  # a missing reading adds nothing
            compared |= squared >= 0
        distance[~compared] = _UNKNOWN_DISTANCE_DB**2
        closeness = np.exp(np.maximum(distance / (-4 * _NOISE_DB**2), -20))
        self.weight = closeness * (self.other != self.each(scans))
        self.neighbours = self.total(self.weight)

        is_sampled = np.zeros(len(clusters.labels), np.float32)
        is_sampled[scans] = 1
        self._own_weight = self.weight * (1 + is_sampled[self.other])  # such a pair is there both ways round
        # Only clusters with several pairs can repeat a value. The others share a histogram, which is ignored.
        self._histogram = _numbered(clusters.sizes > 2, _MAX_HISTOGRAMS)[self.cluster]

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each sampled scan to one for each pair."""
        return values.repeat(self._sizes)

    def difference(self, values: NDArray[Any]) -> NDArray[np.float32]:
        values = values.astype(np.float32)
        return np.asarray(values[self.other] - self.each(values[self.scans]))

    def total(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.add.reduceat(values, self._firsts))

    def largest(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.maximum.reduceat(values, self._firsts))

    def mirrored(self, bins: Indices) -> Floats:
        """For each sampled scan, how often beyond chance two others lie equally far before and after it."""
        row = _numbered(self._sizes > 2, _MAX_MIRRORED)
        cell, before = self.each(row * (_BINS + 5) + 2) + bins, (self.lag < 0) & (bins < _BINS)
        earlier = np.zeros((row.max() + 1) * (_BINS + 5), np.float32)
        earlier[cell[before]] = self.weight[before]
        earlier[: _BINS + 5] = 0
        by_chance = (earlier[cell - 2] + earlier[cell + 2]) / 2
        return self.total(self.weight * ~before * (earlier[cell] - by_chance))

    def histogram(self, bins: Indices, chance: Floats) -> "_Histogram":
        """`chance` is each bin's probability. The last bin takes all that is out of range."""
        rows, width = self._histogram.max() + 1, len(chance)
        cell = self.each(self._histogram * width) + bins
        counts = np.bincount(cell, self.weight, rows * width).reshape(rows, width)
        expected = counts.sum(axis=1, keepdims=True) * 2 * chance
        counts[0] = counts[:, -1] = 0
        counts[:, 1:-1] += (counts[:, :-2] + counts[:, 2:]) / 2  # a value may fall on a bin's edge
        excess = (counts - expected - np.sqrt(expected)).astype(np.float32)
        others = np.maximum(counts.astype(np.float32).ravel()[cell] - self._own_weight, 0)
        unexplained = np.maximum(excess.ravel()[cell] - self._own_weight, 0) / (others + 0.5)
        peak = excess.argmax(axis=1)[self._histogram]
        return _Histogram(self.weight * unexplained, peak, np.maximum(excess[self._histogram, peak], 0))


def _signal_cues(pairs: _Pairs, observations: Observations) -> Cues:
    frames_ratio = pairs.difference(np.log(observations.frames))
    squared = pairs.weight * pairs.weight
    return {
        "signal.near": pairs.neighbours,
        "signal.very_near": pairs.total(squared * squared),
        "signal.roughly_near": pairs.total(np.sqrt(np.sqrt(pairs.weight))),
        "signal.nearest": pairs.largest(pairs.weight),
        "signal.as_many_frames": pairs.total(pairs.weight * (abs(frames_ratio) < 0.35)),
    }


def _timing_cues(pairs: _Pairs, observations: Observations, seconds: float) -> Cues:
    at, cues = observations.start[pairs.scans] - observations.start[0], {}
    for limit in _GAPS_SECONDS:
        chance = (np.minimum(at + limit, seconds) - np.maximum(at - limit, 0)) / seconds
        cues[f"follow_ups.within_{limit:g}_s"] = (
            pairs.total(pairs.weight * (pairs.gap < limit)) - pairs.neighbours * chance
        )
    bins = np.minimum(np.log1p(pairs.gap / _GAP_OFFSET_SECONDS) / _GAP_BIN, _BINS).astype(np.intp)
    longer = np.maximum(1 - _GAP_EDGES / seconds, 0) ** 2  # the probability of a longer gap
    on_timer, peak, peak_pairs = pairs.histogram(bins, -np.diff(longer, append=0))
    # If a cluster keeps one period, each of its phases is a phone, which sends seconds / period scans.
    period = _GAP_EDGES[peak] + 0.1
    could_match = np.bincount(pairs.cluster)[pairs.cluster] * np.maximum(1 - period / seconds, 0.05)
    on_period = peak_pairs / (could_match + 2)
    return cues | {
        "timers.matches": pairs.total(on_timer),
        "timers.slow_matches": pairs.total(on_timer * (pairs.gap > _GAPS_SECONDS[-1])),
        "timers.quick_matches": pairs.total(on_timer * (pairs.gap < _GAPS_SECONDS[-2])),
        "timers.mirrored": pairs.mirrored(bins),
        "timers.on_period": 3 * on_period,
        "timers.scans_per_phase": np.minimum(on_period, 1) * seconds / period,
        "timers.phases_per_scan": np.minimum(on_period, 1) * period / seconds * 20,
        "timers.best": pairs.largest(on_timer),
        "timers.rate": pairs.largest(on_timer * on_timer * seconds / (pairs.gap + 2)),
    }


def _sequence_cues(pairs: _Pairs, observations: Observations) -> Cues:
    """Many phones carry their sequence number on from one address to the next."""
    step = (pairs.difference(observations.sequence) * np.sign(pairs.lag)).astype(
        np.int16
    ) & SEQUENCE_NUMBERS - 1
    size, cues = np.minimum(step, SEQUENCE_NUMBERS - step), {}
    # Chance gives as many small steps backwards as forwards, so those count against the others.
    onwards = np.where(step > size, -pairs.weight, pairs.weight) * (step > 0)
    for limit in _SEQUENCE_STEPS:
        cues[f"sequences.within_{limit}"] = pairs.total(onwards * (size <= limit))
    small = (step > 0) & (step <= _SEQUENCE_STEPS[-1])
    bins = np.where(small, step >> 1, _SEQUENCE_STEPS[-1] // 2 + 1).astype(np.intp)
    same_step = pairs.histogram(bins, np.full(_SEQUENCE_STEPS[-1] // 2 + 2, 2 / SEQUENCE_NUMBERS))
    return cues | {
        "sequences.pause": pairs.total(onwards * (size <= _SEQUENCE_STEPS[0]) * pairs.gap) / 30,
        "sequences.same_step": pairs.total(same_step.recurring),
        "sequences.best": pairs.largest(np.sqrt(pairs.weight) * small * 64 / (64 + step)),
        "sequences.unchanged": pairs.total(pairs.weight * (size <= 2)),
    }


def _network_cues(pairs: _Pairs, observations: Observations) -> Cues:
    own = observations.network[pairs.scans]
    same = observations.network[pairs.other] == pairs.each(own)
    return {
        "networks.named": own > 0,
        "networks.same": (pairs.total(same.astype(np.float32)) - 1) * (own > 0),
        "networks.same_and_near": pairs.total(pairs.weight * same),
    }


def _numbered(chosen: Mask, most: int) -> Indices:
    """1, 2, ... for the first chosen rows, and 0 for all others."""
    numbers = chosen.cumsum()
    return np.where(chosen & (numbers <= most), numbers, 0)
