"""Estimates how many devices sent each subcluster. Phones of one model look alike, so it may be several.

A subcluster is one persistent address, or all the scans of a cluster. With k observations it holds

    devices = first + (k - 1) * P(shared) * devices per scan

`first` is 1 or a little less. P(shared), the probability that several devices share the subcluster, and
the devices per scan are each a logistic function of a few predictors. No predictor depends on the model.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sniffd.counting.ablation import Ablation
from sniffd.counting.features import by_base_signature
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.observations import Observations

# Each predictor's coefficient in the two logistic functions. docs/method.md tells how to refit them.
COEFFICIENTS = {
    "shared": {
        "intercept": -6.48,
        "log_scans": 0.69,
        "log_scans_in_window": 0.88,
        "log_rssi_variance": 0.99,
        "regularity": -2.16,
        "log_time_listened": -1.62,
    },
    "devices_per_scan": {"intercept": -1.54, "log_time_listened": -1.18},
}

_DEFAULT_WINDOW_SECONDS, _MIN_LISTENED_SECONDS = 300, 30
_ONE_DEVICE_VARIANCE_DB2, _PRIOR_READINGS = 16.0, 2
_MIN_PERIOD_SECONDS = 4.0
_SAME_DEVICE_PROBABILITY = 0.75


@dataclass(frozen=True)
class Multiplicity:
    """The terms of the formula. Each array has a row for each subcluster."""

    first_device: Floats
    further_scans: Floats  # k - 1
    predictors: Mapping[str, Floats]

    def devices(self, coefficients: Mapping[str, Mapping[str, float]] = COEFFICIENTS) -> Floats:
        shared, per_scan = (self._logistic(coefficients[name]) for name in ("shared", "devices_per_scan"))
        return self.first_device + self.further_scans * shared * per_scan

    def _logistic(self, coefficients: Mapping[str, float]) -> Floats:
        return np.asarray(expit(sum(value * self.predictors[name] for name, value in coefficients.items())))


def find_multiplicity(
    observations: Observations, subclusters: Groups, listened_seconds: float, ablation: Ablation
) -> Multiplicity:
    time_listened = max(listened_seconds, _MIN_LISTENED_SECONDS) / _DEFAULT_WINDOW_SECONDS
    predictors = {
        "intercept": np.ones(len(subclusters)),
        "log_scans": np.log(subclusters.sizes),
        "log_scans_in_window": np.log(np.maximum(np.sum(~observations.persistent), subclusters.sizes)),
        "log_time_listened": np.full(len(subclusters), np.log(time_listened)),
        "log_rssi_variance": _log_rssi_variance(observations, subclusters) * ablation.keep_rssi,
        "regularity": _regularity(observations, subclusters),
    }
    further_scans = (subclusters.sizes - 1.0) * ablation.keep_multiplicity
    return Multiplicity(_first_device(observations, subclusters), further_scans, predictors)


def _first_device(observations: Observations, subclusters: Groups) -> Floats:
    """1 for each subcluster, less a discount where several subclusters of scans share a base signature.

    Those may all be one phone, which sends several variants of its signature. That has a probability of
    0.75 if nothing else is in the window, divided by 1 + the number of other observations. In that case
    n subclusters are one device, so each gives up (n - 1) / n. A persistent address is never discounted.
    """
    first = subclusters.first_rows
    related = by_base_signature(observations.features[first]).isolate(observations.persistent[first])
    other_observations = subclusters.sizes.sum() - related.sum(subclusters.sizes)
    discount = _SAME_DEVICE_PROBABILITY / (1 + other_observations) * (related.sizes - 1) / related.sizes
    return np.asarray(1 - discount[related.labels])


def _log_rssi_variance(observations: Observations, subclusters: Groups) -> Floats:
    """The log of a subcluster's signal variance, pooled over the sniffers, divided by that of one device.

    Above 0 it suggests devices in several places. A prior of two readings keeps it near 0 for few scans.
    """
    squares = subclusters.sum(subclusters.deviations(observations.rssi_dbm) ** 2).sum(axis=1)
    degrees_of_freedom = np.maximum(subclusters.sum(~np.isnan(observations.rssi_dbm)) - 1, 0).sum(axis=1)
    ratio = (squares / _ONE_DEVICE_VARIANCE_DB2 + _PRIOR_READINGS) / (degrees_of_freedom + _PRIOR_READINGS)
    return np.asarray(np.log(ratio))


def _regularity(observations: Observations, subclusters: Groups) -> Floats:
    """The fraction of the gaps between a subcluster's scans that equal the gap before, to about 5%.

    One phone scanning on a timer gives nearly 1. Several phones interleave their scans, and give nearly 0.
    """
    order = np.argsort(subclusters.labels, kind="stable")
    subcluster, gaps = subclusters.labels[order], np.diff(observations.start[order])
    repeats = (
        (subcluster[2:] == subcluster[:-2])
        & (gaps[1:] > _MIN_PERIOD_SECONDS)
        & np.isclose(gaps[:-1], gaps[1:], rtol=0.05, atol=0.2)
    )
    repeated = np.bincount(subcluster[2:][repeats], minlength=len(subclusters))
    return repeated / np.maximum(subclusters.sizes - 2, 1)
