"""Fits a network's weights by gradient descent. The library autograd takes the gradient of the loss."""

import logging
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from autograd import value_and_grad

from sniffd.counting.network import Layer, Matrix

log = logging.getLogger(__name__)

Batch = TypeVar("Batch")
Weights = Sequence[Sequence[Matrix]]

_WARM_UP_STEPS = 50
_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99


class Schedule(NamedTuple):
    epochs: int
    learning_rate: float  # at the start; it falls to 0
    weight_decay: float  # with much less, a network learns single devices by heart


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """The last layer starts near 0, so that the first answers are mild."""
    deviations = [*(inputs**-0.5 for inputs in sizes[:-2]), 0.02]
    return [
        Layer(rng.normal(0, deviation, shape).astype(np.float32), np.zeros(shape[1], np.float32))
        for shape, deviation in zip(pairwise(sizes), deviations, strict=True)
    ]


def descend(
    title: str,
    loss: Callable[[Weights, Batch], Any],
    start: Sequence[Layer],
    batches: Sequence[Batch],
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[Layer]:
    """AdamW (Loshchilov and Hutter, 2019). It logs the loss after each pass through the batches."""
    layers = [[array.copy() for array in layer] for layer in start]
    arrays = list(chain(*layers))
    means, squares = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    step, steps = 0, schedule.epochs * len(batches)
    for epoch in range(1, schedule.epochs + 1):
        total = 0.0
        for number in rng.permutation(len(batches)):
            value, gradients = value_and_grad(loss)(layers, batches[number])
            step, total = step + 1, total + value
            rate = schedule.learning_rate * min(step / _WARM_UP_STEPS, 1) * (1 - step / steps)
            for array, gradient, mean, square in zip(arrays, chain(*gradients), means, squares, strict=True):
                mean += (1 - _MEAN_DECAY) * (gradient - mean)
                square += (1 - _SQUARE_DECAY) * (gradient**2 - square)
                decay = schedule.weight_decay * array if array.ndim == 2 else 0
                array -= rate * (mean / (np.sqrt(square / (1 - _SQUARE_DECAY**step)) + 1e-7) + decay)
        log.info("%s, pass %d of %d: loss %.4f", title, epoch, schedule.epochs, total / len(batches))
    return [Layer(*layer) for layer in layers]
