"""Simulated windows in which a cluster's size is hard to tell. Only the share network trains on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sniffd.research.training.chance import log_uniform, pick
from sniffd.research.training.crowds import crowd_window
from sniffd.research.training.labelled import CountedWindow, LabelledWindow
from sniffd.research.training.plain_crowds import habit_without_rhythm, plain_crowd
from sniffd.research.training.scenes import Scene
from sniffd.research.training.traces import Source

_HALLS, _GROUPS, _SINGLES, _CLASSES = 0.1, 0.2, 0.1, 0.15  # for each of the other windows


def hard_crowds(
    synthetic: Sequence[Source], others: int, rng: np.random.Generator
) -> Iterator[CountedWindow]:
    kinds = [
        (_hall, _HALLS),
        (_group, _GROUPS),
        (_single, _SINGLES),
        (lambda rng: _class(synthetic, rng), _CLASSES),
    ]
    for _ in range(round(others * sum(share for _, share in kinds))):
        if window := pick(rng, *kinds)(rng):
            yield window.counted()


def _hall(rng: np.random.Generator) -> LabelledWindow:
    """Phones that carry their sequence numbers on, often with no timer. They must not pass for a few."""
    habit = replace(
        habit_without_rhythm(rng),
        pause_seconds=log_uniform(rng, 10, 200),
        jitter=pick(rng, (0.0, 1), (rng.uniform(0, 0.9), 2)),
        sequence_step=round(log_uniform(rng, 5, 130)),
    )
    return plain_crowd(habit, round(log_uniform(rng, 20, 500)), rng)


def _group(rng: np.random.Generator) -> LabelledWindow:
    """Phones of one type, too few for the floor by rate."""
    return plain_crowd(habit_without_rhythm(rng), round(log_uniform(rng, 6, 40)), rng)


def _single(rng: np.random.Generator) -> LabelledWindow:
    """One phone with no timer. It may be in a hand, or its apps may scan beside its system."""
    habit = replace(habit_without_rhythm(rng), pause_seconds=log_uniform(rng, 10, 100))
    return plain_crowd(
        pick(rng, (replace(habit, swing_db=rng.uniform(4, 9)), 2), (replace(habit, timers=2), 1)), 1, rng
    )


def _class(synthetic: Sequence[Source], rng: np.random.Generator) -> LabelledWindow | None:
    """Many models, of which a few are common."""
    scene = Scene(round(log_uniform(rng, 10, 100)), models=int(rng.integers(20, 100)), popularity=1)
    return crowd_window(scene, synthetic, rng)
