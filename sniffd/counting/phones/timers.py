"""Finds the timers that phones scan by: gaps between scans that recur more often than by chance."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats, Indices

if TYPE_CHECKING:
    from sniffd.counting.phones.pairs import Pairs

# Gaps are binned by the logarithm of (gap + 25 s): a bin is 0.2 s wide at first, and 2.5 s at five minutes.
_OFFSET_SECONDS, _LOG_BIN_WIDTH, _BINS = 25.0, 0.008, 330
_BIN_STARTS = _OFFSET_SECONDS * np.expm1(_LOG_BIN_WIDTH * np.arange(_BINS))
_MAX_HISTOGRAMS = 1000  # it bounds the memory that a flood takes


class Timers(NamedTuple):
    """Pairs are counted by their closeness in signal."""

    same_gap: Floats  # for each pair, the cluster's other pairs with that gap
    same_gap_by_chance: Floats  # how many those would be if the scans came at random
    beyond_chance: Floats  # for each pair, by how much the first exceeds the second, as a fraction of that
    period_seconds: Floats  # for each cluster, the gap that most exceeds chance
    on_period: Floats  # for each cluster, the fraction of its scans that are one period from another
    phases: Floats  # for each cluster, the devices that it would take to send those scans


def find_timers(pairs: "Pairs") -> Timers:
    window = pairs.window
    # A gap can only recur among three scans or more. The other clusters share row 0, which is then emptied.
    chosen = window.clusters.sizes > 2
    histogram = np.where(chosen & (chosen.cumsum() <= _MAX_HISTOGRAMS), chosen.cumsum(), 0)
    cell = histogram[pairs.cluster] * _BINS + _bin_of(abs(pairs.lag))
    counts = (
        np.bincount(cell, pairs.closeness, (histogram.max() + 1) * _BINS).astype(float).reshape(-1, _BINS)
    )
    counts[0] = 0

    longer_gap = np.maximum(1 - _BIN_STARTS / window.seconds, 0) ** 2  # its probability, by chance
    by_chance = counts.sum(axis=1, keepdims=True) * -np.diff(longer_gap, append=0)
    # A gap may fall on the edge of a bin, so each bin also gets half of its neighbours.
    for table in (counts, by_chance):
        table[:, 1:-1] += (table[:, :-2] + table[:, 2:]) / 2
    excess = counts - by_chance - np.sqrt(by_chance)

    # A pair of two sampled scans is in the histogram both ways round.
    own = pairs.closeness * (1 + np.bincount(pairs.scans, minlength=len(window.time))[pairs.other])
    period = _BIN_STARTS[excess.argmax(axis=1)][histogram]
    could_match = np.bincount(window.clusters.labels[pairs.scans]) * np.maximum(
        1 - period / window.seconds, 0
    )
    on_period = np.maximum(excess.max(axis=1), 0)[histogram] / (2 * could_match + 2)
    same_gap = np.maximum(counts.ravel()[cell] - own, 0) * pairs.within
    same_gap_by_chance = by_chance.ravel()[cell] * pairs.within
    return Timers(
        same_gap=same_gap,
        same_gap_by_chance=same_gap_by_chance,
        beyond_chance=pairs.closeness * (same_gap - same_gap_by_chance) / (same_gap_by_chance + 1),
        period_seconds=period,
        on_period=on_period,
        phases=np.minimum(on_period, 1) * window.clusters.sizes * period / window.seconds,
    )


def _bin_of(gap_seconds: NDArray[np.float32]) -> Indices:
    bins = np.log1p(gap_seconds / _OFFSET_SECONDS) / _LOG_BIN_WIDTH
    return np.asarray(np.minimum(bins, _BINS - 1), np.intp)
