"""The steps that one window goes through: bursts → observations → clusters → cues → devices."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sniffd.counting.ablation import FULL_METHOD, Ablation
from sniffd.counting.cues import CueTable, find_cues
from sniffd.counting.dbscan import find_clusters
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.model import Model
from sniffd.counting.multiplicity import shares_from
from sniffd.counting.observations import Observations, find_observations
from sniffd.counting.window import BurstTable
from sniffd.tick import NO_SIGNAL_LIMIT_DBM

_RSSI_NOISE_DB = 2.0  # a standard deviation; it softens the limit, so that a device near it counts in part


class ScanCounts(NamedTuple):
    devices: Floats  # (sampled scans, limits)
    doubt: Floats  # (clusters,): the likely error of each one's devices at the first limit


@dataclass(frozen=True)
class Clustering:
    observations: Observations
    clusters: Groups  # of the observations
    cues: CueTable

    def count(self, model: Model, limits_dbm: Floats) -> ScanCounts:
        cues, by_cluster = self.cues, Groups(self.cues.cluster)
        share, doubt = shares_from(model.outputs(cues.values), cues.cluster_size)
        certain = self.observations.certain[cues.scans]
        share = np.where(certain, 1, share)
        share /= min(float(share @ cues.stands_for), 1)  # what was heard came from at least one device
        in_range = self.probability_in_range(limits_dbm) * cues.stands_for[:, None]
        devices = share[:, None] * in_range
        return ScanCounts(devices, by_cluster.sum(np.where(certain, 0, doubt) * in_range[:, 0]))

    def probability_in_range(self, limits_dbm: Floats) -> Floats:
        """(sampled scans, limits). The sniffer with the strongest reading decides.

        A scan without a reading is in range as often as the others of its cluster or, failing that, as
        those with its features, or as all. Where there is no reading at all, every scan is in range.
        """
        scans = self.cues.scans
        strongest_dbm = np.fmax.reduce(self.observations.rssi_dbm[scans], axis=1)
        above = read = ndtr((strongest_dbm[:, None] - limits_dbm) / _RSSI_NOISE_DB)
        if np.isnan(strongest_dbm).any():
            for keys in (self.cues.cluster, self.observations.features[scans], np.zeros(len(scans))):
                alike = Groups(keys)
                above = np.where(np.isnan(above), alike.mean(read)[alike.labels], above)
        return np.where(np.isnan(above) | (limits_dbm == NO_SIGNAL_LIMIT_DBM), 1, above)


def cluster_bursts(
    bursts: BurstTable, listened_seconds: float, ablation: Ablation = FULL_METHOD
) -> Clustering:
    """`bursts` are aligned, and there is at least one."""
    observations = find_observations(bursts, listened_seconds, ablation)
    clusters = find_clusters(observations, ablation)
    return Clustering(observations, clusters, find_cues(observations, clusters, listened_seconds))
