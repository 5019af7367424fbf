"""The two networks' sizes and losses."""

from collections.abc import Sequence
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, primitive
from autograd.scipy.special import expit
from autograd.tracer import getval

from sniffd.counting.model import PAIR_OUTPUTS, SHARE_OUTPUTS
from sniffd.counting.network import Matrix, Network, Scaling, forward
from sniffd.research.training.descent import Schedule, Weights, descend, random_layers
from sniffd.research.training.examples import PairExamples, ShareExamples

_PAIR_UNITS, _SHARE_UNITS = (32, 16), (64, 32)
_PAIR_SCHEDULE, _SHARE_SCHEDULE = Schedule(10, 0.015, 0.05), Schedule(28, 0.008, 0.08)
_PAIRS_IN_BATCH = 1024
_SHARE_WEIGHT, _ERROR_WEIGHT = 0.12, 0.03  # beside the window's count, which weighs 1
_SMALL = 0.03  # an error of this fraction hardly matters, so the loss is rounded off there

_sum_by = primitive(lambda values, labels, groups: np.bincount(labels, values, groups))
defvjp(_sum_by, lambda _, values, labels, groups: lambda gradient: gradient[labels])
# The gradient goes back through the layers in single precision, which is twice as quick.
_double = primitive(lambda values: values.astype(np.float64))
defvjp(_double, lambda *_: lambda gradient: gradient.astype(np.float32))


def pair_loss(weights: Weights, batch: PairExamples) -> Any:
    """Cross-entropy."""
    logit = _double(forward(weights, batch.features))[:, 0]
    return anp.mean(anp.logaddexp(0, logit) - batch.same_device * logit)


def share_loss(weights: Weights, batch: ShareExamples) -> Any:
    """Counts as `count_devices` does. Each part is relative to the truth, so all sizes weigh alike."""

    def by_cluster(values: Any) -> Any:
        return _sum_by(values, batch.cluster, len(batch.scans))

    def by_window(values: Any) -> Any:
        return _sum_by(values, batch.window, len(batch.truth))

    outputs = _double(forward(weights, batch.features))
    logit = outputs[:, 0] - batch.offset
    share = expit(logit)
    shares = by_cluster(share)
    devices = anp.maximum(shares * batch.scans, 1) - batch.beside_certain
    count = anp.maximum(batch.certain + by_window(devices), 1)
    # How far off the window's count is.
    miss = anp.sqrt((count / batch.truth - 1) ** 2 + _SMALL**2)
    # The same within the signal limit, where it also matters which scans have the shares.
    near = batch.certain_in_range + by_window(devices * by_cluster(share * batch.in_range) / shares)
    miss_near = anp.sqrt(((near + 1) / (batch.truth_in_range + 1) - 1) ** 2 + _SMALL**2)
    # Each scan's share, as a cross-entropy.
    of_shares = by_window(by_cluster(anp.logaddexp(0, logit) - batch.share * logit) * batch.scans) / (
        batch.truth + 1
    )
    # The likely error, as the likelihood of a Laplace distribution. `getval` keeps it from moving the count.
    error = by_cluster(expit(outputs[:, 1])) / batch.sampled * (getval(devices) + 1)
    likely_miss = anp.sqrt(by_window(error**2) + 0.01) / batch.truth
    of_error = getval(miss) / likely_miss + anp.log(likely_miss)
    return anp.mean((miss + miss_near) / 2 + _SHARE_WEIGHT * of_shares + _ERROR_WEIGHT * of_error)


def fit_pair_network(
    examples: Sequence[PairExamples], start: Network | None, pace: float, rng: np.random.Generator
) -> Network:
    features, same_device = map(np.concatenate, zip(*examples, strict=True))
    scaling, layers = start or _untrained(features[::10], [*_PAIR_UNITS, PAIR_OUTPUTS], rng)
    parts = np.array_split(rng.permutation(len(features)), max(len(features) // _PAIRS_IN_BATCH, 1))
    batches = [PairExamples(scaling.apply(features[rows]), same_device[rows]) for rows in parts]
    return Network(scaling, descend("pairs", pair_loss, layers, batches, _paced(_PAIR_SCHEDULE, pace), rng))


def fit_share_network(
    examples: Sequence[ShareExamples], start: Network | None, pace: float, rng: np.random.Generator
) -> Network:
    features = np.concatenate([batch.features[::10] for batch in examples])
    scaling, layers = start or _untrained(features, [*_SHARE_UNITS, SHARE_OUTPUTS], rng)
    if not start:
        layers[-1].bias[:] = -1.5
    batches = [batch._replace(features=scaling.apply(batch.features)) for batch in examples]
    return Network(
        scaling, descend("shares", share_loss, layers, batches, _paced(_SHARE_SCHEDULE, pace), rng)
    )


def _untrained(features: Matrix, units: Sequence[int], rng: np.random.Generator) -> Network:
    return Network(Scaling.fitted_to(features), random_layers([features.shape[1], *units], rng))


def _paced(schedule: Schedule, pace: float) -> Schedule:
    return schedule._replace(learning_rate=schedule.learning_rate * pace)
