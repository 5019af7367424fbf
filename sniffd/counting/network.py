"""A small neural network, with the features that it takes and their scaling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

Evidence = TypeVar("Evidence")

_MAX_ROWS = 1024  # at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Feature(Generic[Evidence]):
    """One input. To add one, add it to its table and run `make model`, which fits its scale in any unit."""

    name: str
    unit: str
    meaning: str
    measure: Callable[[Evidence], NDArray[Any]]  # a value for each row, and NaN where it is missing


def measure(features: Sequence[Feature[Evidence]], evidence: Evidence) -> Matrix:
    """(rows, features)"""
    first, *others = features
    table = np.tile(first.measure(evidence).astype(np.float32), (len(features), 1))
    for row, feature in zip(table[1:], others, strict=True):  # in place, since a flood makes the table large
        row[:] = feature.measure(evidence)
    return table.T


class Scaling(NamedTuple):
    """Each array has an entry for each feature. asinh is linear up to `knee`, and a logarithm beyond."""

    knee: Matrix
    mean: Matrix
    deviation: Matrix

    @classmethod
    def fitted_to(cls, features: Matrix) -> Self:
        """`features` is (rows, features). The knee is at a feature's lowest quarter, zeros aside."""
        sizes = [abs(column[abs(column) > 0]) for column in features.T]
        knee = np.array([np.quantile(size, 0.25) if len(size) else 1 for size in sizes], np.float32)
        knee = np.maximum(knee, 1e-3)
        compressed = np.arcsinh(features / knee)
        compressed[:, np.isnan(compressed).all(axis=0)] = 0  # a feature that is always missing has no mean
        deviation = np.nanstd(compressed, axis=0)
        return cls(knee, np.nanmean(compressed, axis=0), np.where(deviation > 1e-3, deviation, 1))

    def apply(self, features: Matrix) -> Matrix:
        """A missing value becomes the mean."""
        scaled = (np.arcsinh(features / self.knee) - self.mean) / self.deviation
        scaled[np.isnan(scaled)] = 0
        return np.asarray(scaled)


class Layer(NamedTuple):
    weights: Matrix  # (inputs, outputs)
    bias: Matrix


def forward(layers: Sequence[Sequence[Matrix]], values: NDArray[Any]) -> NDArray[Any]:
    """Training takes the gradient of this, so it may use only plain operators."""
    for weights, bias in layers[:-1]:
        values = values @ weights + bias
        values = values * (values > 0)
    weights, bias = layers[-1]
    outputs: NDArray[Any] = values @ weights + bias
    return outputs


class Network(NamedTuple):
    scaling: Scaling
    layers: Sequence[Layer]

    def outputs(self, features: Matrix) -> NDArray[np.float64]:
        """(rows, features) to (rows, outputs).

        Rounding depends on how many rows go through together. In double precision that changes no tick.
        """
        parts = (features[at : at + _MAX_ROWS] for at in range(0, max(len(features), 1), _MAX_ROWS))
        return np.concatenate(
            [forward(self.layers, self.scaling.apply(part).astype(float)) for part in parts]
        )
