"""Fits the estimator's constants."""

import numpy as np
from scipy.optimize import minimize

from benchmarks.accuracy.crowds import ONE_MODEL
from sniffd.calibration.fit import COVERAGE
from sniffd.counting.estimator import MARGIN, margin
from sniffd.counting.multiplicity import WEIGHTS

_ROOM_WEIGHT = 2.0  # against the crowds: only the room has real signal, and all the models that people carry
_ONE_MODEL_WEIGHT = 0.3
_SMOOTHING, _SHRINKAGE = 0.02, 2e-4
_NAMES = [(factor, name) for factor, weights in WEIGHTS.items() for name in weights]


def fit_weights(crowds, rooms):
    """The least absolute error, relative to the truth."""
    alike = crowds.setup == ONE_MODEL
    per_crowd = (
        _each_size_alike(crowds.size, ~alike) + _ONE_MODEL_WEIGHT * _each_size_alike(crowds.size, alike)
    ) / crowds.truth
    per_room = _ROOM_WEIGHT / rooms.truth.sum()
    constant = np.array([name == "constant" for _, name in _NAMES])

    def loss(values):
        weights = _as_weights(values)
        error = np.sum(_error(crowds, weights) * per_crowd) + np.sum(_error(rooms, weights) * per_room)
        return error + _SHRINKAGE * np.sum(values[~constant] ** 2)

    return _as_weights(minimize(loss, -1.5 * constant, method="L-BFGS-B").x.round(2).tolist())


def fit_margin(cases, devices):
    """A quantile regression of the error's size, in mixed crowds."""
    truth, size = np.array([(case.truth, case.size) for case in cases]).T
    per_case = _each_size_alike(size, (size >= 5) & [case.setup != ONE_MODEL for case in cases]) / devices

    def loss(values):
        excess = abs(devices - truth) - margin(devices, *values)
        return np.sum(np.maximum(COVERAGE * excess, (COVERAGE - 1) * excess) * per_case)

    fitted = abs(minimize(loss, [0.5, 0.1], method="Nelder-Mead").x)
    return dict(zip(MARGIN, fitted.round(2).tolist(), strict=True))


def _as_weights(values):
    weights = {factor: {} for factor in WEIGHTS}
    for (factor, name), value in zip(_NAMES, values, strict=True):
        weights[factor][name] = value
    return weights


def _error(cases, weights):
    return np.hypot(cases.devices(weights) - cases.truth, _SMOOTHING * (cases.truth + 1))


def _each_size_alike(size, chosen):
    """Shares of 1 for the chosen cases."""
    copies = np.bincount(size, chosen)
    return chosen / np.maximum(copies[size], 1) / np.count_nonzero(copies)
