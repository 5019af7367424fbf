"""A small neural network, with the scaling of its inputs."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_MAX_ROWS = 8192  # at once, which bounds the memory that a flood takes


class Scaling(NamedTuple):
    """Each array has an entry for each feature. asinh is linear up to `knee`, and a logarithm beyond."""

    knee: Matrix
    mean: Matrix
    deviation: Matrix

    @classmethod
    def fitted_to(cls, features: Matrix) -> Self:
        """`features` is (rows, features). The knee is at a feature's lowest tenth, zeros aside."""
        sizes = [abs(column[abs(column) > 0]) for column in features.T]
        knee = np.array([np.quantile(size, 0.1) if len(size) else 1 for size in sizes], np.float32)
        knee = np.maximum(knee, 1e-3)
        compressed = np.arcsinh(features / knee)
        compressed[:, np.isnan(compressed).all(axis=0)] = 0  # a feature that is always missing has no mean
        deviation = np.nanstd(compressed, axis=0)
        return cls(knee, np.nanmean(compressed, axis=0), np.where(deviation > 1e-3, deviation, 1))

    def apply(self, features: Matrix) -> Matrix:
        """A missing value becomes the mean."""
        scaled = (np.arcsinh(features / self.knee) - self.mean) / self.deviation
        return np.where(np.isnan(scaled), 0, scaled)


class Layer(NamedTuple):
    weights: Matrix  # (inputs, outputs)
    bias: Matrix


def forward(layers: Sequence[Sequence[Matrix]], values: Matrix) -> Matrix:
    """Training takes the gradient of this, so it may use only plain operators."""
    for weights, bias in layers[:-1]:
        values = values @ weights + bias
        values = values * (values > 0)
    weights, bias = layers[-1]
    return values @ weights + bias


class Network(NamedTuple):
    scaling: Scaling
    layers: Sequence[Layer]

    def outputs(self, features: Matrix) -> Matrix:
        """(rows, features) to (rows, outputs)."""
        parts = (features[at : at + _MAX_ROWS] for at in range(0, max(len(features), 1), _MAX_ROWS))
        return np.concatenate([forward(self.layers, self.scaling.apply(part)) for part in parts])
