"""The estimator's fitted constants. They are in model.toml, which the accuracy benchmark's `refit` writes."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_MAX_ROWS = 8192  # at once, which bounds the memory that a flood takes


class Layer(NamedTuple):
    weights: Matrix  # (inputs, outputs)
    bias: Matrix


class RangeConstants(NamedTuple):
    """See ranges.py."""

    independent: float
    shared: float
    unheard_exponent: float


@dataclass(frozen=True)
class Model:
    version: str
    cues: tuple[str, ...]  # the inputs of the first layer
    layers: Sequence[Layer]
    range: RangeConstants
    # By an earlier model's version: this model's count over that one's, on real air.
    ratios: Mapping[str, float] = field(default_factory=dict)

    def outputs(self, cues: Matrix) -> Matrix:
        """(rows, cues) to (rows, outputs). Every layer but the last keeps only what is above 0."""
        if len(cues) > _MAX_ROWS:
            return np.concatenate(
                [self.outputs(cues[at : at + _MAX_ROWS]) for at in range(0, len(cues), _MAX_ROWS)]
            )
        for weights, bias in self.layers[:-1]:
            cues = np.maximum(cues @ weights + bias, 0)
        return np.asarray(cues @ self.layers[-1].weights + self.layers[-1].bias)


@cache
def shipped_model() -> Model:
    return parse_model((files(__package__) / "model.toml").read_text(encoding="utf-8"))


def parse_model(text: str) -> Model:
    stored = tomllib.loads(text)
    layers: list[Mapping[str, list[float]]] = list(stored["layers"].values())
    rows = [np.array(list(layer.values()), np.float32) for layer in layers]
    return Model(
        version=stored["version"],
        cues=tuple(layers[0])[1:],
        layers=[Layer(weights=matrix[1:], bias=matrix[0]) for matrix in rows],
        range=RangeConstants(**stored["range"]),
    )
