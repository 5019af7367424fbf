"""Which scenes the study runs, and the averages of their scores."""

import multiprocessing
import os
import signal
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np

from sniffd.core.errors import UserError
from sniffd.research.evaluation.study.dataset import Device
from sniffd.research.evaluation.study.methods import SceneScores, score_scene
from sniffd.research.evaluation.study.scenes import Scene, make_scene
from sniffd.research.evaluation.study.scores import Score

SUBSETS, SCENES_PER_SIZE = 5, 10
MEASURES = ("accuracy", "precision", "recall", "counted", "count_error")

_PAPERS_SIZES = (5, 10, 15)
_MAX_WORKERS = 4  # each holds its own scikit-learn


class Results:
    """Scores by setup, algorithm and number of devices."""

    def __init__(self, scenes: Iterable[SceneScores]) -> None:
        scores: dict[tuple[str, str, int], list[Score]] = defaultdict(list)
        for scene in scenes:
            for (setup, algorithm), score in scene.items():
                scores[setup, algorithm, len(score.matched)].append(score)
        self.scores = dict(sorted(scores.items()))
        self.sizes = sorted({size for _, _, size in scores})

    def mean(self, setup: str, algorithm: str, size: int, measure: str = "accuracy") -> float:
        return fmean(getattr(score, measure) for score in self.scores[setup, algorithm, size])


def sizes_to_run(available: int, wanted: int | None) -> list[int]:
    if wanted is None:
        return [*(size for size in _PAPERS_SIZES if size < available), available]
    if not 2 <= wanted <= available:
        raise UserError(f"--devices {wanted}: the data set has {available}; choose from 2 to {available}")
    return [wanted]


def scenes_of(devices: Sequence[Device], size: int) -> Iterator[Scene]:
    """The subsets take turns, each time newly placed. The seeds do not depend on which other sizes run."""
    for number in range(SCENES_PER_SIZE):
        subset = np.random.default_rng([0, size, number % SUBSETS]).choice(len(devices), size, replace=False)
        yield make_scene(
            [devices[index] for index in sorted(subset)], np.random.default_rng([1, size, number])
        )


def score_scenes(devices: Sequence[Device], sizes: Sequence[int]) -> Iterator[SceneScores]:
    """On several cores, but in order. Ctrl-C is left to this process, which then ends the workers."""
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    context = multiprocessing.get_context("spawn")
    with context.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(score_scene, (scene for size in sizes for scene in scenes_of(devices, size)))
