"""Finds what tells a few talkative phones from many quiet ones: timers, and runs of sequence numbers.

Each measure counts pairs of scans beyond what chance gives, for each scan. The pairs of one phone grow with
the scans, and so does the noise in those of chance. So a measure is the same for thirty phones as for three
thousand, and is 0 for phones that keep no rhythm.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sniffd.capture.frames.records import SEQUENCE_NUMBERS
from sniffd.counting.clusters.scan_groups import ScanGroups
from sniffd.counting.groups import Floats, Indices

USUAL_WINDOW_SECONDS = 300
# The limits between which a period is looked for. In a longer window they stretch with it.
PERIODS_SECONDS = (2, 6, 11, 18, 30, 50, 90, 165)
FOLLOW_UP_SECONDS = (0, 1, 3, 10)
SEQUENCE_STEPS = (0, 64, 256, 1024)

_MIN_SCANS = 6
_CLUSTERS_AT_ONCE = 64  # it bounds the memory that a flood takes
_TIME_BINS, _FFT_BINS = 1200, 2048
_BINS_A_SECOND = _TIME_BINS // USUAL_WINDOW_SECONDS
_STEP_BIN, _COARSE_TIME_BINS = 32, 16
_TIMER_SIGMAS, _OTHER_SIGMAS = 3, 2.5  # less than this may be chance


class Rhythm(NamedTuple):
    """Each array has a row for each cluster, and a column for each range of periods or of steps."""

    exact_timers: Floats  # the phones keep one period to within 1%
    loose_timers: Floats  # to within 8%
    follow_ups: Floats
    sequence_runs: Floats


class _Lags(NamedTuple):
    """The lags at which a timer is looked for, in bins."""

    middle: Indices
    reach: Indices  # to either side
    range_starts: Indices  # the first of them in each range of PERIODS_SECONDS

    @classmethod
    def spaced(cls, least_reach: int, tolerance: float) -> "_Lags":
        limits = np.array(PERIODS_SECONDS) * _BINS_A_SECOND
        lags = [max(limits[0], 4 * least_reach + 2)]
        while lags[-1] < limits[-1]:
            lags.append(lags[-1] + least_reach + int(tolerance * lags[-1]))
        middle = np.array(lags[:-1])
        return cls(
            middle, least_reach + (tolerance * middle).astype(np.intp), middle.searchsorted(limits[:-1])
        )


_EXACT, _LOOSE = _Lags.spaced(1, 0.008), _Lags.spaced(2, 0.08)


def find_rhythm(clusters: ScanGroups) -> Rhythm:
    observations, ranges = (
        clusters.observations,
        (PERIODS_SECONDS, PERIODS_SECONDS, FOLLOW_UP_SECONDS, SEQUENCE_STEPS),
    )
    rhythm = Rhythm(*(np.zeros((len(clusters), len(limits) - 1)) for limits in ranges))
    seconds = observations.window_seconds
    bin_seconds = np.maximum(seconds, USUAL_WINDOW_SECONDS) / _TIME_BINS
    time_bin = (observations.start / bin_seconds).astype(np.intp)
    coarse_bin = np.minimum(observations.start / seconds * _COARSE_TIME_BINS, _COARSE_TIME_BINS - 1).astype(
        np.intp
    )
    large = np.flatnonzero(clusters.sizes >= _MIN_SCANS)
    for at in range(0, len(large), _CLUSTERS_AT_ONCE):
        chosen = large[at : at + _CLUSTERS_AT_ONCE]
        scans = clusters.rows_of(chosen)
        row = np.arange(len(chosen)).repeat(clusters.sizes[chosen])
        pairs_up_to = _pairs_up_to_each_lag(row, time_bin[scans])
        sizes, bins = clusters.sizes[chosen, None], (seconds / bin_seconds)[clusters.first_rows[chosen], None]
        rhythm.exact_timers[chosen] = _timers(pairs_up_to, _EXACT, sizes, bins)
        rhythm.loose_timers[chosen] = _timers(pairs_up_to, _LOOSE, sizes, bins)
        rhythm.follow_ups[chosen] = _follow_ups(pairs_up_to, sizes, bins)
        rhythm.sequence_runs[chosen] = _runs(row, coarse_bin[scans], observations.sequence[scans]) / sizes
    return rhythm


def _pairs_up_to_each_lag(row: Indices, time_bin: Indices) -> Floats:
    """(clusters, lags), by the autocorrelation of each cluster's scans."""
    scans = np.bincount(row * _FFT_BINS + time_bin, minlength=(row[-1] + 1) * _FFT_BINS).reshape(
        -1, _FFT_BINS
    )
    spectrum = np.fft.rfft(scans)
    pairs = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[:, : _FFT_BINS - _TIME_BINS]
    return np.asarray(pairs.round().cumsum(axis=1))


def _timers(pairs_up_to: Floats, lags: _Lags, scans: Indices, window_bins: Floats) -> Floats:
    """A lag is compared with those on both sides, so that a crowd that arrives is not taken for a timer."""

    def pairs_within(reach: Indices) -> Floats:
        return pairs_up_to[:, lags.middle + reach] - pairs_up_to[:, lags.middle - reach - 1]

    at_lag = pairs_within(lags.reach)
    beside = (pairs_within(3 * lags.reach + 1) - at_lag) / 2
    could_recur = np.maximum(1 - lags.middle / window_bins, 0.2)
    in_reach = scans * (2 * lags.reach + 1) / window_bins  # the scans in so short a time
    # The second term is from the window's ends, where a few scans more or less are in many pairs.
    variance = 1.5 * np.maximum(scans * in_reach * could_recur, beside) + in_reach**3
    excess = np.maximum(at_lag - beside - _TIMER_SIGMAS * np.sqrt(variance) - 1, 0)
    return np.maximum.reduceat(excess / (scans * could_recur), lags.range_starts, axis=1)


def _follow_ups(pairs_up_to: Floats, scans: Indices, window_bins: Floats) -> Floats:
    """Short lags are compared with those from there to three times as far."""
    limits = np.array([*FOLLOW_UP_SECONDS, 3 * FOLLOW_UP_SECONDS[-1]]) * _BINS_A_SECOND
    pairs = np.diff(pairs_up_to[:, limits])
    chances = np.diff(limits) * np.maximum(1 - (limits[1:] + limits[:-1]) / 2 / window_bins, 0.2)
    by_chance = pairs[:, -1:] * chances[:, :-1] / chances[:, -1:]
    noise = _OTHER_SIGMAS * np.sqrt(1.3 * by_chance + by_chance**2 / scans * limits[-1] / window_bins)
    return np.asarray(np.maximum(pairs[:, :-1] - by_chance - noise, 0) / scans)


def _runs(row: Indices, time_bin: Indices, sequence: Indices) -> Floats:
    """(clusters, ranges of steps). Steps forwards less those backwards, which chance gives as often."""
    bins, margin = SEQUENCE_NUMBERS // _STEP_BIN, SEQUENCE_STEPS[-1] // _STEP_BIN + 1
    shape, step_bin = (row[-1] + 1, _COARSE_TIME_BINS + 1, bins), sequence // _STEP_BIN
    scans = np.bincount(np.ravel_multi_index((row, time_bin + 1, step_bin), shape), minlength=np.prod(shape))
    earlier = scans.reshape(shape).cumsum(axis=1, dtype=np.int32)
    # Sequence numbers wrap around.
    up_to = np.concatenate([earlier[..., -margin:], earlier, earlier[..., :margin]], axis=2)
    up_to.cumsum(axis=2, out=up_to)

    def pairs_between(low: int, high: int) -> Floats:
        """Those whose earlier scan is more than `low` bins ahead of the later, and at most `high`."""
        at = step_bin + margin
        return np.asarray(np.bincount(row, up_to[row, time_bin, at + high] - up_to[row, time_bin, at + low]))

    runs = []
    for least, most in pairwise(step // _STEP_BIN for step in SEQUENCE_STEPS):
        forwards, backwards = pairs_between(-most - 1, -least - 1), pairs_between(least, most)
        runs.append(np.maximum(forwards - backwards - _OTHER_SIGMAS * np.sqrt(2 * backwards + 0.5), 0))
    return np.column_stack(runs)
