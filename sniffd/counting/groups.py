"""Group-by for numpy arrays. NaN stands for a missing reading, and every aggregate skips it."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Groups:
    """Rows with equal keys form a group. Groups are numbered from 0, in the order of their first rows.

    An aggregate takes values of shape (rows, ...) and returns (groups, ...). To get from a value for each
    group back to one for each row, index it with `labels`.
    """

    def __init__(self, keys: NDArray[Any]) -> None:
        # On the few rows of a quiet room a dict is much quicker than np.unique, and on many it is no slower.
        first_row_of: dict[Any, int] = {}
        first_row = np.fromiter(map(first_row_of.setdefault, row_keys(keys), count()), np.intp, len(keys))
        self.first_rows: Indices = np.fromiter(first_row_of.values(), np.intp, len(first_row_of))  # (groups,)
        self.labels: Indices = self.first_rows.searchsorted(first_row)  # (rows,): the group of each row
        self.sizes: Indices = np.bincount(self.labels)  # (groups,)

    def __len__(self) -> int:
        return len(self.first_rows)

    @classmethod
    def within(cls, labels: Indices, keys: NDArray[Any]) -> "Groups":
        """Rows form a group if their keys are equal, and their labels too."""
        return cls(np.column_stack([labels.astype(keys.dtype), keys]))

    def isolate(self, rows: Mask) -> "Groups":
        """The same groups, except that each of these rows becomes a group by itself."""
        return Groups(np.where(rows, -1 - np.arange(len(rows)), self.labels))

    def ranks(self) -> Indices:
        """For each row, how many rows of its group come before it."""
        return positions(self.sizes)[self.labels.argsort(kind="stable").argsort()]

    def sum(self, values: NDArray[Any]) -> Floats:
        if values.ndim == 2:
            return np.array([self.sum(column) for column in values.T]).T
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), 0, values)
        return np.asarray(np.bincount(self.labels, values, len(self)), np.float64)

    def mean(self, values: NDArray[Any]) -> Floats:
        if values.ndim == 2:
            return np.array([self.mean(column) for column in values.T]).T
        if not (missing := np.isnan(values)).any():
            return np.bincount(self.labels, values) / self.sizes
        readings = self.sum(~missing)
        return self.sum(values) / np.where(readings, readings, np.nan)

    def max(self, values: NDArray[Any]) -> Floats:
        if values.ndim == 2:
            return np.array([self.max(column) for column in values.T]).T
        result = np.full(len(self), np.nan)
        np.fmax.at(result, self.labels, values.astype(np.float64))
        return result

    def min(self, values: NDArray[Any]) -> Floats:
        return -self.max(-values)

    def deviations(self, values: Floats) -> Floats:
        """Each value less the mean of its group, in the shape of `values`."""
        return values - self.mean(values)[self.labels]


def row_keys(keys: NDArray[Any]) -> list[Any]:
    """Something that a dict or a set can hold, for each row. Of a matrix, a whole row is one key."""
    if keys.ndim == 2:
        keys = np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    listed: list[Any] = keys.tolist()
    return listed


def positions(sizes: Indices) -> Indices:
    """0, 1, ... up to each size in turn."""
    return np.asarray(np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes))


def components(nodes: int, one_end: Indices, other_end: Indices) -> Indices:
    """For each node, the lowest that a chain of these edges leads to.

    SciPy's connected_components takes ten times as long on a small graph, which a replay has in every tick.
    """
    lowest = np.arange(nodes)
    while ((one := lowest[one_end]) != (other := lowest[other_end])).any():
        np.minimum.at(lowest, np.maximum(one, other), np.minimum(one, other))
        while (lowest != (further := lowest[lowest])).any():
            lowest = further
    return lowest


def is_among(values: NDArray[Any], others: NDArray[Any]) -> Mask:
    """As np.isin, without sorting `values`."""
    others = np.sort(others)
    return np.asarray(others.searchsorted(values, "right") > others.searchsorted(values))
