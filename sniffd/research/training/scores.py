"""Counts windows whose senders are known, as the daemon would, and sums up how far off that is."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.estimator import Estimator
from sniffd.counting.model import Model
from sniffd.counting.ranges import Count
from sniffd.counting.replay.workers import Workers
from sniffd.counting.window.rolling import WindowView
from sniffd.counting.window_count import count_windows


class Score(NamedTuple):
    """The error, the bias and the width are fractions of each window's truth, averaged."""

    windows: int
    mean_devices: float
    relative_error: float
    relative_bias: float
    coverage: float  # the fraction of the windows whose range holds the truth
    range_width: float


def count_alone(
    model: Model, windows: Iterable[WindowView], min_rssi_dbm: int = NO_SIGNAL_LIMIT_DBM
) -> list[Count]:
    """With nothing remembered from one window to the next."""
    estimators = (
        (Estimator(min_rssi_dbm, smooth=False, learn_equipment=False, model=model), each) for each in windows
    )
    jobs = (
        ((estimator, each, prepared := estimator.prepare_window(each, None)), prepared)
        for estimator, each in estimators
    )
    return [
        estimator.finish(window, prepared, count).total
        for (estimator, window, prepared), count in Workers(1).map(
            count_windows, jobs, lambda each: len(each.bursts)
        )
    ]


def score(counts: Iterable[Count], truth: Sequence[int]) -> Score:
    rows = (
        (true, abs(devices / true - 1), devices / true - 1, low <= true <= high, (high - low) / true)
        for (devices, low, high), true in zip(counts, truth, strict=True)
    )
    return Score(len(truth), *map(fmean, zip(*rows, strict=True)))
