"""How many devices share a cluster.

A signature names a model, not a phone. Each lasting address in a cluster is one device. The cluster's
k other scans are between 1 and k devices:

    devices = 1 + (k - 1) * (chance that the cluster is shared) * (devices per scan)

Each factor is the logistic function of a weighted sum of evidence. The evidence is blind to the model,
so it carries over to phones that the weights were not fitted on.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sniffd.counting.ablation import Ingredients
from sniffd.counting.features import families
from sniffd.counting.groups import Groups, Values
from sniffd.counting.observations import Sightings

# Fitted: docs/method.md has the command.
WEIGHTS = {
    "shared": {
        "constant": -6.48,
        "scans": 0.69,
        "all_scans": 0.88,
        "signal_spread": 0.99,
        "regularity": -2.16,
        "time_listened": -1.62,
    },
    "devices_per_scan": {"constant": -1.54, "time_listened": -1.18},
}

_USUAL_SECONDS, _SHORTEST_SECONDS = 300, 30
_ONE_DEVICE_VARIANCE_DB2, _PRIOR_READINGS = 16.0, 2
_SHORTEST_PERIOD_SECONDS = 4.0
_LONE_VARIANT_IS_SAME_DEVICE = 0.75


@dataclass(frozen=True)
class Multiplicity:
    """A row for each party: a lasting address, or the rest of a cluster."""

    first_device: Values  # the chance that there is one at all
    further_scans: Values
    evidence: Mapping[str, Values]

    def devices(self, weights: Mapping[str, Mapping[str, float]] = WEIGHTS) -> Values:
        shared, per_scan = self._factor(weights["shared"]), self._factor(weights["devices_per_scan"])
        return self.first_device + self.further_scans * shared * per_scan

    def _factor(self, weights: Mapping[str, float]) -> Values:
        return np.asarray(expit(sum(weight * self.evidence[name] for name, weight in weights.items())))


def weigh(sightings: Sightings, parties: Groups, listened_seconds: float, uses: Ingredients) -> Multiplicity:
    time_listened = np.log(max(listened_seconds, _SHORTEST_SECONDS) / _USUAL_SECONDS)
    evidence = {
        "constant": np.ones(len(parties)),
        "scans": np.log(parties.sizes),
        "all_scans": np.log(np.maximum(np.sum(~sightings.lasting), parties.sizes)),
        "time_listened": np.full(len(parties), time_listened),
        "signal_spread": _signal_spread(sightings, parties) * uses.rssi,
        "regularity": _regularity(sightings, parties),
    }
    return Multiplicity(
        _first_device(sightings, parties), (parties.sizes - 1.0) * uses.multiplicity, evidence
    )


def _first_device(sightings: Sightings, parties: Groups) -> Values:
    """Two variants of one family, with little else on the air, are more often one phone than two."""
    family = families(sightings.traits[parties.first]).apart(sightings.lasting[parties.first])
    outsiders = parties.sizes.sum() - family.sum(parties.sizes)
    doubt = _LONE_VARIANT_IS_SAME_DEVICE / (1 + outsiders) * (family.sizes - 1) / family.sizes
    return np.asarray(1 - doubt[family.of_row])


def _signal_spread(sightings: Sightings, parties: Groups) -> Values:
    """The log of the signal's variance over that of one device. With few readings it stays near 0."""
    squares = parties.sum(parties.deviations(sightings.signal_dbm) ** 2).sum(axis=1)
    freedom = np.maximum(parties.sum(~np.isnan(sightings.signal_dbm)) - 1, 0).sum(axis=1)
    ratio = (squares / _ONE_DEVICE_VARIANCE_DB2 + _PRIOR_READINGS) / (freedom + _PRIOR_READINGS)
    return np.asarray(np.log(ratio))


def _regularity(sightings: Sightings, parties: Groups) -> Values:
    """The share of the pauses that are as long as the one before: a single timer is a single device."""
    order = np.argsort(parties.of_row, kind="stable")
    party, pauses = parties.of_row[order], np.diff(sightings.start[order])
    repeats = (
        (party[2:] == party[:-2])
        & (pauses[1:] > _SHORTEST_PERIOD_SECONDS)
        & np.isclose(pauses[:-1], pauses[1:], rtol=0.05, atol=0.2)
    )
    return np.bincount(party[2:][repeats], minlength=len(parties)) / np.maximum(parties.sizes - 2, 1)
