"""Random draws that the makers of training windows share."""

from typing import TypeVar

import numpy as np

Choice = TypeVar("Choice")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: np.random.Generator, *odds: tuple[Choice, float]) -> Choice:
    """Takes each choice with its weight."""
    weights = np.cumsum([weight for _, weight in odds])
    return odds[int(weights.searchsorted(rng.uniform(0, weights[-1])))][0]


def window_seconds(rng: np.random.Generator) -> float:
    """Mostly the default, but also a window that is still filling, or one that is set longer."""
    return pick(rng, (300.0, 7), (log_uniform(rng, 15, 300), 2), (log_uniform(rng, 300, 1000), 1))
