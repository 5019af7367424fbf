"""The two networks' sizes and losses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.scipy.special import expit
from autograd.tracer import getval

from sniffd.counting.model import CLUSTER_OUTPUTS, PAIR_OUTPUTS
from sniffd.counting.phones.count import devices_and_error
from sniffd.counting.phones.network import Matrix, Network, Scaling, forward
from sniffd.research.training.descent import Schedule, Weights, descend, random_layers
from sniffd.research.training.examples import ClusterExamples, PairExamples

_PAIR_UNITS, _CLUSTER_UNITS = (32, 16), (48, 24)
_PAIR_SCHEDULE, _CLUSTER_SCHEDULE = Schedule(10, 0.015, 0.2), Schedule(32, 0.01, 0.1)
_FROM_A_TRAINED_NETWORK = 0.2  # of the learning rate, so that it keeps what it knows
_PAIRS_IN_BATCH, _WINDOWS_IN_BATCH = 2048, 64
_CLUSTER_WEIGHT, _ERROR_WEIGHT = 0.3, 0.03  # beside the window's count, which weighs 1
_SMALL = 0.03  # an error of this fraction hardly matters, so the loss is rounded off there


class _Windows(NamedTuple):
    """Several ClusterExamples, laid end to end."""

    features: Matrix
    scans: Matrix
    devices: Matrix
    certain: Matrix
    truth: Matrix
    sum_by_window: Matrix  # (windows, clusters), of 0 and 1


def pair_loss(weights: Weights, batch: PairExamples) -> Any:
    """Cross-entropy."""
    logit = forward(weights, batch.features)[:, 0]
    return anp.mean(anp.logaddexp(0, logit) - batch.same_device * logit)


def cluster_loss(weights: Weights, batch: _Windows) -> Any:
    """Each part is relative to the window's devices, so that small and large crowds weigh alike."""
    devices, error = devices_and_error(expit(forward(weights, batch.features)), batch.scans)
    count = batch.certain + batch.sum_by_window @ devices
    # How far off the window's count is.
    miss = anp.sqrt((count - batch.truth) ** 2 / ((count + batch.truth) / 2 * batch.truth) + _SMALL**2)
    # Each cluster's devices, as the likelihood of a Poisson distribution.
    of_clusters = (
        batch.sum_by_window @ (devices - batch.devices * anp.log(devices + 1e-4)) / (batch.truth + 1)
    )
    # The likely error, as the likelihood of a Laplace distribution. `getval` keeps it from moving the count.
    likely_miss = anp.sqrt(batch.sum_by_window @ error**2 + 0.01) / batch.truth
    of_error = getval(miss) / likely_miss + anp.log(likely_miss)
    return anp.mean(miss + _CLUSTER_WEIGHT * of_clusters + _ERROR_WEIGHT * of_error)


def fit_pair_network(
    examples: Sequence[PairExamples], start: Network | None, rng: np.random.Generator
) -> Network:
    features, same_device = map(np.concatenate, zip(*examples, strict=True))
    scaling, layers = start or _untrained(features[::10], [*_PAIR_UNITS, PAIR_OUTPUTS], rng)
    batches = [
        PairExamples(scaling.apply(features[rows]), same_device[rows])
        for rows in _shuffled_parts(len(features), _PAIRS_IN_BATCH, rng)
    ]
    return Network(scaling, descend("pairs", pair_loss, layers, batches, _paced(_PAIR_SCHEDULE, start), rng))


def fit_cluster_network(
    examples: Sequence[ClusterExamples], start: Network | None, rng: np.random.Generator
) -> Network:
    features = np.concatenate([window.features for window in examples])
    scaling, layers = start or _untrained(features, [*_CLUSTER_UNITS, CLUSTER_OUTPUTS], rng)
    if not start:
        layers[-1].bias[:] = 2, -2, -2  # most clusters are one device
    batches = [
        _end_to_end([examples[row] for row in rows], scaling)
        for rows in _shuffled_parts(len(examples), _WINDOWS_IN_BATCH, rng)
    ]
    schedule = _paced(_CLUSTER_SCHEDULE, start)
    return Network(scaling, descend("clusters", cluster_loss, layers, batches, schedule, rng))


def _untrained(features: Matrix, units: Sequence[int], rng: np.random.Generator) -> Network:
    return Network(Scaling.fitted_to(features), random_layers([features.shape[1], *units], rng))


def _paced(schedule: Schedule, start: Network | None) -> Schedule:
    return schedule._replace(learning_rate=schedule.learning_rate * (_FROM_A_TRAINED_NETWORK if start else 1))


def _shuffled_parts(rows: int, size: int, rng: np.random.Generator) -> list[Any]:
    return np.array_split(rng.permutation(rows), max(rows // size, 1))


def _end_to_end(windows: Sequence[ClusterExamples], scaling: Scaling) -> _Windows:
    features, scans, devices, certain, truth = zip(*windows, strict=True)
    sum_by_window = np.eye(len(windows), dtype=np.float32).repeat([*map(len, scans)], axis=1)
    return _Windows(
        scaling.apply(np.concatenate(features)),
        np.concatenate(scans),
        np.concatenate(devices),
        np.array(certain, np.float32),
        np.array(truth, np.float32),
        sum_by_window,
    )
