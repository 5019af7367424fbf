"""Fits the network's weights by gradient descent (Adam), and then the constants of the range."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.accuracy.examples import Batch
from sniffd.calibration.fit import COVERAGE
from sniffd.counting.model import Layer, Model, RangeConstants
from sniffd.counting.multiplicity import shares_from
from sniffd.counting.ranges import margin

HIDDEN_UNITS = (64, 32)
_FIRST_OUTPUTS = (2, -2, -1)  # the logits of own, further and doubt, before any fitting
_EPOCHS, _BATCH_EXAMPLES, _MAX_ROWS = 30, 48, 120
_LEARNING_RATE, _WARM_UP_STEPS = 0.01, 50
# With much less, two fits disagree about rare crowds, and do worse on models that they have not seen.
_WEIGHT_DECAY = 0.2
# Against a simulated crowd. The room's truth is people, not devices, so it must not weigh much.
_ROOM_WEIGHT_PER_PERSON = 0.02
_DOUBT_WEIGHT = 0.1
_TINY = 1e-6


def fit_network(examples, left_out=(), epochs=_EPOCHS):
    """`left_out` are the beginnings of the names of cues that get no weight."""
    rng, names = np.random.default_rng(0), examples[0].names
    shuffled = [examples[number].thinned(_MAX_ROWS, rng) for number in rng.permutation(len(examples))]
    batches = [Batch(shuffled[at : at + _BATCH_EXAMPLES]) for at in range(0, len(shuffled), _BATCH_EXAMPLES)]
    cues = np.concatenate([batch.cues for batch in batches])
    mean = cues.mean(axis=0)
    scale = np.float32([not name.startswith(left_out) for name in names]) / (cues.std(axis=0) + 0.05)
    for batch in batches:
        batch.cues = (batch.cues - mean) * scale

    layers = _random_layers([len(names), *HIDDEN_UNITS, len(_FIRST_OUTPUTS)], rng)
    order = [batches[number] for _ in range(epochs) for number in rng.permutation(len(batches))]
    _descend(layers, order)
    # The first layer takes over the standardising, so that it can be given the cues as they are.
    weights = layers[0].weights * scale[:, None]
    layers[0] = Layer(weights, layers[0].bias - mean @ weights)
    return Model("", names, layers, RangeConstants(1, 0, 0))


def _random_layers(sizes, rng):
    layers = [
        Layer(
            rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32), np.zeros(outputs, np.float32)
        )
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1] = Layer(layers[-1].weights / 10, np.float32(_FIRST_OUTPUTS))
    return layers


def _descend(layers, batches):
    arrays = [array for layer in layers for array in layer]
    means, squares = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    for step, batch in enumerate(batches, 1):
        rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1) * (1 - step / len(batches))
        for array, gradient, mean, square in zip(
            arrays, _gradients(layers, batch), means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            decay = _WEIGHT_DECAY * array if array.ndim == 2 else 0
            array -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7) + decay)


def _gradients(layers, batch):
    """Backpropagation: the loss's gradient for each layer's weights and bias, in order."""
    inputs = [batch.cues]
    for weights, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ weights + bias, 0))
    gradient = _loss_gradient(inputs[-1] @ layers[-1].weights + layers[-1].bias, batch)
    gradients = []
    for layer, values in zip(reversed(layers), reversed(inputs), strict=True):
        gradients[:0] = values.T @ gradient, gradient.sum(axis=0)
        if values is not batch.cues:
            gradient = gradient @ layer.weights.T * (values > 0)
    return gradients


def _loss_gradient(outputs, batch):
    """By each output. The loss has four parts, each divided by the crowd's size so that crowds weigh alike.

    1. Each scan's share against the true one, as a Poisson deviance, whose best answer is the mean.
    2. A simulated crowd's count against its size, as the size of their log ratio.
    3. A real room's count against its head count.
    4. Each cluster's doubt against its error, as the likelihood of a Laplace distribution.
    """
    share, doubt = shares_from(outputs, batch.cluster_size)
    devices, size = batch.certain + batch.by_example(share) + _TINY, batch.truth + 1
    of_share = np.nan_to_num(1 - batch.true_share / (share + _TINY / 10)) / size[batch.example]
    of_crowd = np.tanh(10 * np.log(devices / np.maximum(batch.truth, 0.5))) / devices
    of_room = _ROOM_WEIGHT_PER_PERSON * np.tanh(devices - batch.truth)
    by_share = of_share + np.where(
        np.isnan(batch.true_share), of_room[batch.example], of_crowd[batch.example]
    )

    error, likely = abs(batch.by_cluster(share - batch.true_share)), batch.by_cluster(doubt) + 0.01
    importance = _DOUBT_WEIGHT * np.maximum(batch.by_cluster(share), 1) / size[batch.example_of_cluster]
    by_doubt = np.nan_to_num(importance * np.maximum(1 - error / likely, -20) / likely)[batch.cluster]

    k = batch.cluster_size
    by_probability = [by_share / k, by_share * (k - 1) / k, by_doubt * np.maximum(share, 1 / k)]
    slope = expit(outputs) * expit(-outputs) * batch.weight[:, None] / _BATCH_EXAMPLES
    return (np.column_stack(by_probability) * slope).astype(np.float32)


def with_range(model, examples, unheard_exponent):
    """The narrowest range that holds enough of `examples`, which the network must not have been fitted on."""
    batch = Batch([one for one in examples if one.truth > 2])  # smaller ones are held by rounding
    devices, *doubts = batch.count(model)
    needed = np.maximum(devices / batch.truth, batch.truth / devices) - 1

    def loss(values):
        excess = np.log1p(needed) - np.log1p(
            margin(*doubts, RangeConstants(*values, 0)) / np.maximum(devices, 1)
        )
        return np.mean(np.maximum(COVERAGE * excess, (COVERAGE - 1) * excess))

    fitted = abs(minimize(loss, [1, 0.5], method="Nelder-Mead").x)
    return replace(model, range=RangeConstants(*fitted.tolist(), unheard_exponent))


def fit_unheard_exponent(cases, rng):
    """How fast the devices heard grow with the time listened, in all but the quietest fifth of the crowds."""
    exponents = []
    for case in cases:
        if case and case.truth > 2:
            fraction = rng.uniform(0.05, 0.5)
            heard = len(np.unique(case.device[case.window.bursts["start"] < fraction * case.window.now]))
            exponents.append(np.log((heard + 1) / (case.truth + 1)) / np.log(fraction))
    return float(np.quantile(exponents, COVERAGE))
