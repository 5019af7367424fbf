"""Counts windows whose senders are known, as the daemon would, and sums up how far off that is."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.estimator import Count, Estimator
from sniffd.counting.model import Model
from sniffd.counting.window.rolling import WindowView


class Score(NamedTuple):
    """The error, the bias and the width are fractions of each window's truth, averaged."""

    windows: int
    mean_devices: float
    relative_error: float
    relative_bias: float
    coverage: float  # the fraction of the windows whose range holds the truth
    range_width: float


def count_alone(model: Model, window: WindowView, min_rssi_dbm: int = NO_SIGNAL_LIMIT_DBM) -> Count:
    """With nothing remembered from other windows."""
    return Estimator(min_rssi_dbm, smooth=False, learn_equipment=False, model=model).estimate(window).total


def score(counts: Iterable[Count], truth: Sequence[int]) -> Score:
    rows = (
        (true, abs(devices / true - 1), devices / true - 1, low <= true <= high, (high - low) / true)
        for (devices, low, high), true in zip(counts, truth, strict=True)
    )
    return Score(len(truth), *map(fmean, zip(*rows, strict=True)))
