"""Smooths the count over time. Which phones happen to scan varies from one window to the next."""

import math

import numpy as np

from sniffd.counting.groups import Floats

_MEMORY_WINDOWS = 3
_ALLOWANCE_PER_ROOT = 0.7
_UNSMOOTHED_DEVICES = 2
_TOLERANCE_SECONDS = 0.1


class MovingAverage:
    """A plain mean at first, and then an exponential one with a time constant of three windows.

    It may differ from the latest count n by (n - 2) / 2 or 0.7 √n, whichever is less. So a large change shows
    at once, and up to two devices are not smoothed. The count is also returned unsmoothed while the
    window fills, after a start or an outage, and for one window after no device was heard at any signal.
    """

    def __init__(self) -> None:
        self._mean: Floats = np.zeros(1)
        self._updated_at = self._empty_at = -math.inf
        self._listened_seconds = self._seconds_averaged = 0.0

    def update(self, counts: Floats, now: float, listened_seconds: float) -> Floats:
        """Takes the latest window's devices at each signal limit, or rows of such, and smooths them."""
        if not np.atleast_2d(counts)[0].any():
            self._empty_at = now
        filling = listened_seconds > self._listened_seconds + _TOLERANCE_SECONDS
        if filling or now - self._empty_at <= listened_seconds:
            # Earlier windows heard less of the present crowd than this one, and would only lower the count.
            self._mean, self._seconds_averaged = counts, listened_seconds
        else:
            step = abs(now - self._updated_at)
            self._seconds_averaged = min(self._seconds_averaged + step, _MEMORY_WINDOWS * listened_seconds)
            old_weight = max(1 - step / max(self._seconds_averaged, 1), 0)
            allowance = np.clip((counts - _UNSMOOTHED_DEVICES) / 2, 0, _ALLOWANCE_PER_ROOT * np.sqrt(counts))
            self._mean = counts + np.clip(old_weight * (self._mean - counts), -allowance, allowance)
        self._updated_at, self._listened_seconds = now, listened_seconds
        return self._mean

    def mix(self, weights: Floats) -> None:
        """For other signal limits. Each column of `weights` makes one's mean from those of the old ones."""
        if self._mean.shape[-1] == len(weights):
            self._mean = self._mean @ weights
