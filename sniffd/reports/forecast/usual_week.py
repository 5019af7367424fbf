"""A room's usual week, and how far above or below it the last days were.

Counts are in a row for each day, with a column for each step of the room's clock. NaN stands for a time
that was closed or had no count, and takes part in nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sniffd.core.forecast import STEP_SECONDS

Counts = NDArray[np.float64]

STEPS_A_DAY = 86_400 // STEP_SECONDS
WEEKS = 20
_ORDINARY_WEEKS = 8
_WEEK_FADE = 0.9  # the weight of a week, beside that of the next
_DAY_FADE = 0.75
_TRIMMING_ROUNDS = 3
# It is added to both sums of a ratio, so that one visitor to an empty room is no change of level.
_FEW_VISITORS = 20


class Week(NamedTuple):
    """Seven rows, of which the first is today."""

    usual: Counts
    baseline: Counts  # the same at the level of the last days


def coming_week(days: Counts) -> Week:
    """`days` ends with yesterday, and has some count."""
    missing = np.full((-len(days) % 7, STEPS_A_DAY), np.nan)
    weeks = np.concatenate([missing, days]).reshape(-1, 7, STEPS_A_DAY)
    weeks = weeks[np.isfinite(weeks).any(axis=(1, 2))][-WEEKS:]
    # Each week is brought to one level first, or a term's start would bend the week's shape.
    levels, _ = _ratios(weeks, _mean(weeks, np.ones(len(weeks))), axis=(1, 2))
    shape = _trimmed_mean(weeks / levels[:, None, None], _fading(len(weeks), _WEEK_FADE))
    return Week(shape * np.median(levels[-_ORDINARY_WEEKS:]), shape * _present_level(weeks, shape))


def _present_level(weeks: Counts, shape: Counts) -> float:
    """A weighted median of the last seven days with counts. One odd day does not move it, and three do."""
    ratios, sizes = (each.ravel() for each in _ratios(weeks, shape, axis=(2,)))
    last = np.flatnonzero(np.isfinite(weeks).any(axis=2))[-7:]
    weights = sizes[last] * _fading(len(last), _DAY_FADE)
    return float(np.quantile(ratios[last], 0.5, weights=weights, method="inverted_cdf"))


def _ratios(counts: Counts, usual: Counts, axis: tuple[int, ...]) -> tuple[Counts, Counts]:
    """The sums of the counts over those of the usual at the same times, and the latter."""
    known = np.isfinite(counts)
    counted, expected = (np.where(known, each, 0).sum(axis) + _FEW_VISITORS for each in (counts, usual))
    return counted / expected, expected


def _trimmed_mean(weeks: Counts, weights: Counts) -> Counts:
    """Pulls each count to within the mean deviation of the mean, so that a holiday or a party fades out."""
    mean = _mean(weeks, weights)
    for _ in range(_TRIMMING_ROUNDS):
        deviation = _mean(np.abs(weeks - mean), weights)
        trimmed = np.clip(weeks, mean - deviation, mean + deviation)
        mean = _mean(trimmed, weights)
    return mean


def _mean(weeks: Counts, weights: Counts) -> Counts:
    known = np.isfinite(weeks)
    sums, totals = (np.tensordot(weights, each, 1) for each in (np.where(known, weeks, 0), known))
    return sums / np.where(totals > 0, totals, np.nan)


def _fading(count: int, fade: float) -> Counts:
    """The last is 1."""
    return fade ** np.arange(count - 1.0, -1, -1)
