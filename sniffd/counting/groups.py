"""Group-by for numpy arrays. NaN stands for a missing reading, and every aggregate skips it."""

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
        if keys.ndim == 2:  # a whole row is one key
            keys = np.ascontiguousarray(keys).view(f"V{keys.itemsize * keys.shape[1]}").ravel()
        _, first_rows, labels = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        self.labels: Indices = np.argsort(order)[labels]  # (rows,): the group of each row
        self.first_rows: Indices = first_rows[order]  # (groups,)
        self.sizes: Indices = np.bincount(self.labels)  # (groups,)

    def __len__(self) -> int:
        return len(self.first_rows)

    def isolate(self, rows: Mask) -> "Groups":
        """The same groups, except that each of these rows becomes a group by itself."""
        return Groups(np.where(rows, -1 - np.arange(len(rows)), self.labels))

    def sum(self, values: NDArray[Any]) -> Floats:
        if values.ndim == 2:
            return np.column_stack([self.sum(column) for column in values.T])
        return np.asarray(
            np.bincount(self.labels, np.where(np.isnan(values), 0, values), len(self)), np.float64
        )

    def mean(self, values: NDArray[Any]) -> Floats:
        readings = self.sum(~np.isnan(values))
        return self.sum(values) / np.where(readings, readings, np.nan)

    def max(self, values: NDArray[Any]) -> Floats:
        result = np.full((len(self), *values.shape[1:]), np.nan)
        np.fmax.at(result, self.labels, values.astype(np.float64))
        return result

    def deviations(self, values: Floats) -> Floats:
        """Each value less the mean of its group, in the shape of `values`."""
        return values - self.mean(values)[self.labels]
