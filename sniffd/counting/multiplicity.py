"""Estimates how many devices sent each subcluster. Phones of one model look alike, so it may be several.

A subcluster is one persistent address, or all the scans of a cluster. With k observations it holds

    devices = first_device + (k - 1) * P(shared) * (devices per further scan, if it is shared)

`first_device` is what the first observation counts for: 1, or less if other subclusters may be the same
phone. P(shared) is the probability that several devices sent the scans. It and the last factor are each a
logistic function of a few predictors, none of which names a model of phone.
A phone that has a persistent address and also scans under random ones is counted twice.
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

# The coefficients were fitted with these constants, so a change to one needs a refit.
_REFERENCE_SECONDS, _MIN_LISTENED_SECONDS = 300, 30
_ONE_DEVICE_VARIANCE_DB2 = 16.0  # between the scans of a device that is carried about
_PRIOR_DEGREES_OF_FREEDOM = 2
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
    relative_time = max(listened_seconds, _MIN_LISTENED_SECONDS) / _REFERENCE_SECONDS
    scans_in_window = np.sum(~observations.persistent)  # at any signal: it tells how busy the place is
    predictors = {
        "intercept": np.ones(len(subclusters)),
        "log_scans": np.log(subclusters.sizes),
        "log_scans_in_window": np.log(np.full(len(subclusters), max(scans_in_window, 1))),
        "log_time_listened": np.full(len(subclusters), np.log(relative_time)),
        "log_rssi_variance": _log_rssi_variance(observations, subclusters) * ablation.keep_rssi,
        "regularity": _regularity(observations, subclusters),
    }
    further_scans = (subclusters.sizes - 1.0) * ablation.keep_multiplicity
    return Multiplicity(_first_devices(observations, subclusters), further_scans, predictors)


def _first_devices(observations: Observations, subclusters: Groups) -> Floats:
    """1 for each subcluster, unless n subclusters of scans have the same base signature.

    Those may be one phone, which sent variants of its signature or was split by DBSCAN. With probability
    p they are, and each is then 1 / n of a device; the result is the expected value. p is 0.75 if nothing
    else is in the window, and falls quickly with other traffic, where two similar phones are more likely.
    """
    first = subclusters.first_rows
    related = by_base_signature(observations.features[first]).isolate(observations.persistent[first])
    other_observations = subclusters.sizes.sum() - related.sum(subclusters.sizes)
    p = _SAME_DEVICE_PROBABILITY / (1 + other_observations)
    return np.asarray(1 - p * (related.sizes - 1) / related.sizes)[related.labels]


def _log_rssi_variance(observations: Observations, subclusters: Groups) -> Floats:
    """The log of a subcluster's signal variance, pooled over the sniffers, divided by that of one device.

    Above 0 it suggests devices in several places. A weak prior keeps it near 0 where there are few scans.
    """
    squares = subclusters.sum(subclusters.deviations(observations.rssi_dbm) ** 2).sum(axis=1)
    freedom = np.maximum(subclusters.sum(~np.isnan(observations.rssi_dbm)) - 1, 0).sum(axis=1)
    prior = _PRIOR_DEGREES_OF_FREEDOM
    return np.asarray(np.log((squares / _ONE_DEVICE_VARIANCE_DB2 + prior) / (freedom + prior)))


def _regularity(observations: Observations, subclusters: Groups) -> Floats:
    """The fraction of the gaps between a subcluster's scans that are over 4 s and equal the gap before.

    Equal means within 0.2 s plus 5%. One phone on a timer gives nearly 1, and several phones nearly 0.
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
