"""Evens out the chance in a count: which phones happen to scan varies from window to window."""

import math

import numpy as np

from sniffd.counting.groups import Values

_MEMORY_WINDOWS = 6
_EXACT_UP_TO_DEVICES = 2
_ROUNDING_SECONDS = 0.1


class Steadier:
    """A running mean that stays within √n of the latest count n, so that a larger change shows at once."""

    def __init__(self) -> None:
        self._mean: Values = np.zeros(1)
        self._time = self._last_empty = -math.inf
        self._listened_seconds = self._seconds_in_mean = 0.0

    def follow(self, counts: Values, now: float, listened_seconds: float) -> Values:
        if not counts.any():
            self._last_empty = now
        grown = listened_seconds > self._listened_seconds + _ROUNDING_SECONDS
        if grown or now - self._last_empty <= listened_seconds:
            # While the window fills, each count knows all that the earlier ones did.
            self._mean, self._seconds_in_mean = counts, listened_seconds
        else:
            step = abs(now - self._time)
            self._seconds_in_mean = min(self._seconds_in_mean + step, _MEMORY_WINDOWS * listened_seconds)
            kept = max(1 - step / max(self._seconds_in_mean, 1), 0)
            chance = np.clip((counts - _EXACT_UP_TO_DEVICES) / 2, 0, np.sqrt(counts))
            self._mean = counts + np.clip(kept * (self._mean - counts), -chance, chance)
        self._time, self._listened_seconds = now, listened_seconds
        return self._mean
