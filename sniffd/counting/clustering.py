"""The steps that one window goes through: bursts → observations → clusters → subclusters → devices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from sniffd.counting.ablation import FULL_METHOD, Ablation
from sniffd.counting.dbscan import find_clusters
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.multiplicity import Multiplicity, find_multiplicity
from sniffd.counting.observations import Observations, find_observations
from sniffd.counting.window import BurstTable
from sniffd.tick import NO_SIGNAL_LIMIT_DBM

_RSSI_NOISE_DB = 2.0  # a standard deviation; it softens the limit, so that a device near it counts in part


@dataclass(frozen=True)
class Clustering:
    observations: Observations
    clusters: Groups  # of the observations
    subclusters: Groups  # the clusters, with each persistent address split off, since it is one device
    multiplicity: Multiplicity

    def fraction_in_range(self, limits_dbm: Floats) -> Floats:
        """(subclusters, limits): the mean probability that an observation's signal is above the limit.

        The sniffer with the strongest reading decides. A subcluster without any reading is in range as often
        as the observations with its features or, failing that, as all. Without any reading, all are.
        """
        strongest_dbm = np.fmax.reduce(self.observations.rssi_dbm, axis=1)
        above = ndtr((strongest_dbm[:, None] - limits_dbm) / _RSSI_NOISE_DB)
        fraction = self.subclusters.mean(above)
        if np.isnan(fraction).any():
            for alike in Groups(self.observations.features), Groups(np.zeros(len(above))):
                usual = alike.mean(above)[alike.labels[self.subclusters.first_rows]]
                fraction = np.where(np.isnan(fraction), usual, fraction)
        return np.where(np.isnan(fraction) | (limits_dbm == NO_SIGNAL_LIMIT_DBM), 1, fraction)


def cluster_bursts(
    bursts: BurstTable, listened_seconds: float, ablation: Ablation = FULL_METHOD
) -> Clustering:
    """`bursts` are aligned, and there is at least one."""
    observations = find_observations(bursts, listened_seconds, ablation)
    clusters = find_clusters(observations, ablation)
    subclusters = clusters.isolate(observations.persistent)
    multiplicity = find_multiplicity(observations, subclusters, listened_seconds, ablation)
    return Clustering(observations, clusters, subclusters, multiplicity)
