"""Fits the estimator's constants."""

import numpy as np
from scipy.optimize import minimize

from benchmarks.accuracy.crowds import ONE_MODEL
from sniffd.calibration.fit import COVERAGE
from sniffd.counting.estimator import MARGIN, margin
from sniffd.counting.multiplicity import COEFFICIENTS

_ROOM_WEIGHT = 2.0  # against the crowds: only the room has real signal, and all the models that people carry
_ONE_MODEL_WEIGHT = 0.3
_SMOOTHING, _SHRINKAGE = 0.02, 2e-4
_COLUMNS = ("truth", "size", "setup")
_NAMES = [(factor, name) for factor, coefficients in COEFFICIENTS.items() for name in coefficients]


def fit_coefficients(crowds, rooms):
    """The least absolute error, relative to the truth."""
    one_model = crowds.setup == ONE_MODEL
    per_crowd = (
        _equal_weight_by_size(crowds.size, ~one_model)
        + _ONE_MODEL_WEIGHT * _equal_weight_by_size(crowds.size, one_model)
    ) / crowds.truth
    per_room = _ROOM_WEIGHT / rooms.truth.sum()
    intercept = np.array([name == "intercept" for _, name in _NAMES])

    def loss(values):
        coefficients = _as_coefficients(values)
        error = np.sum(_error(crowds, coefficients) * per_crowd) + np.sum(
            _error(rooms, coefficients) * per_room
        )
        return error + _SHRINKAGE * np.sum(values[~intercept] ** 2)

    return _as_coefficients(minimize(loss, -1.5 * intercept, method="L-BFGS-B").x.round(2).tolist())


def fit_margin(counted):
    """A quantile regression of the error's size, in mixed crowds. Takes pairs of crowds and their counts."""
    truth, size, setup = (
        np.concatenate([getattr(crowds, name) for crowds, _ in counted]) for name in _COLUMNS
    )
    devices = np.concatenate([devices for _, devices in counted])
    per_case = _equal_weight_by_size(size, (size >= 5) & (setup != ONE_MODEL)) / devices

    def loss(values):
        excess = abs(devices - truth) - margin(devices, *values)
        return np.sum(np.maximum(COVERAGE * excess, (COVERAGE - 1) * excess) * per_case)

    fitted = abs(minimize(loss, [0.5, 0.1], method="Nelder-Mead").x)
    return dict(zip(MARGIN, fitted.round(2).tolist(), strict=True))


def fit_constants(everyone, halves, rooms):
    """The coefficients and the margin, from the crowds of some phones and of two halves of those phones."""
    coefficients = fit_coefficients(everyone, rooms)
    unseen = [(one, one.devices(fit_coefficients(other, rooms))) for one, other in (halves, halves[::-1])]
    # The halves show the error on unseen phones, but overstate it, so they get a third of the weight.
    return coefficients, fit_margin([(everyone, everyone.devices(coefficients))] * 4 + unseen)


def _as_coefficients(values):
    coefficients = {factor: {} for factor in COEFFICIENTS}
    for (factor, name), value in zip(_NAMES, values, strict=True):
        coefficients[factor][name] = value
    return coefficients


def _error(cases, coefficients):
    return np.hypot(cases.devices(coefficients) - cases.truth, _SMOOTHING * (cases.truth + 1))


def _equal_weight_by_size(size, chosen):
    """Weights that sum to 1 over the chosen cases, with the same total for each size of crowd."""
    copies = np.bincount(size, chosen)
    return chosen / np.maximum(copies[size], 1) / np.count_nonzero(copies)
