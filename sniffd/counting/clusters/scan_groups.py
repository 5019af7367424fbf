"""Groups of observations, such as those of one kind or of one cluster, and what can be measured of each."""

from functools import cached_property

import numpy as np

from sniffd.counting.clusters.observations import Observations
from sniffd.counting.groups import Floats, Groups, Indices, positions

_SEVERAL = 3  # fewer may be strays


class ScanGroups(Groups):
    """Each measure has an entry for each group."""

    def __init__(self, observations: Observations, keys: Indices) -> None:
        """An observation that is certain to be a device is a group by itself, whatever its key."""
        super().__init__(np.where(observations.certain, -1 - np.arange(len(keys)), keys))
        self.observations = observations
        self.certain = observations.certain[self.first_rows]
        # The observations in order of group and then of time, and where each group starts in that order.
        self.in_order = self.labels.argsort(kind="stable")
        self.starts = self.sizes.cumsum() - self.sizes

    @cached_property
    def level_dbm(self) -> Floats:
        return self.mean(self.observations.level_dbm)

    @cached_property
    def spread_db(self) -> Floats:
        """The standard deviation of the signals at one sensor."""
        levels = self.observations.levels_dbm
        squares = self.sum(self.deviations(levels) ** 2).sum(axis=1)
        freedom = np.maximum(self.sum(~np.isnan(levels)) - 1, 0).sum(axis=1)
        return np.asarray(np.sqrt(squares / np.where(freedom, freedom, np.nan)))

    @cached_property
    def pauses(self) -> Floats:
        """For each observation, the seconds since the last of its group was closed."""
        start, open_until = self.observations.start, self.observations.open_until
        return np.maximum(self.steps(open_until) + start - open_until, 0)

    @cached_property
    def unevenness(self) -> Floats:
        """How far the pauses are from their mean, as a fraction of it: 0 for a timer, 0.74 by chance."""
        return self.mean(abs(self.deviations(self.pauses))) / (self.mean(self.pauses) + 1e-6)

    def steps(self, values: Floats) -> Floats:
        """For each observation, its value less that of the last of its group. NaN for the first."""
        steps = np.empty(len(values))
        steps[self.in_order] = np.diff(values[self.in_order], prepend=0)
        steps[self.first_rows] = np.nan
        return steps

    def between_gaps(self, values: Floats, gap: float) -> Floats:
        """Numbers the observations alike, unless so wide a gap parts them, with several on each side."""
        order = np.lexsort([values, self.labels])
        below = positions(self.sizes)
        above = self.sum(~np.isnan(values)).repeat(self.sizes) - below
        parted = (np.diff(values[order], prepend=0) > gap) & (np.minimum(below, above) >= _SEVERAL)
        sides = np.empty(len(values))
        sides[order] = parted.cumsum()
        return np.asarray(np.where(np.isnan(values), np.nan, sides))

    def extent(self, values: Floats) -> tuple[Floats, Floats]:
        """The least value and the greatest, or NaN in a group without several."""
        known = np.where(self.sum(~np.isnan(values)) >= _SEVERAL, 0, np.nan)
        return self.min(values) + known, self.max(values) + known

    def rows_of(self, groups: Indices) -> Indices:
        """The observations of each of these groups in turn."""
        sizes = self.sizes[groups]
        return np.asarray(self.in_order[self.starts[groups].repeat(sizes) + positions(sizes)])

    def around(self, group: Indices, time: Floats) -> tuple[Indices, Indices]:
        """Each group's last observation before each time, and its first after. Past an end, that end."""
        first, last = self.starts[group], self.starts[group] + self.sizes[group] - 1
        keys = sort_keys(self.labels, self.observations.start)[self.in_order]
        after = keys.searchsorted(sort_keys(group, time))
        return self.in_order[(after - 1).clip(first, last)], self.in_order[after.clip(first, last)]


def sort_keys(labels: Indices, values: Floats) -> Indices:
    """Whole numbers that sort by label, and then by value to a thousandth."""
    return np.asarray((labels << 32) + (values * 1000).astype(np.intp))


def count_near(labels: Indices, values: Floats, reach: Floats | float) -> Indices:
    """For each row, the rows with its label whose values are within `reach` of its own, itself included."""
    keys = np.sort(sort_keys(labels, values))
    low, high = sort_keys(labels, values - reach), sort_keys(labels, values + reach)
    return keys.searchsorted(high, "right") - keys.searchsorted(low)
