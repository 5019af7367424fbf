"""How many devices sent a window's clusters, and how many of them are within each signal limit."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.groups import Floats, Groups, Indices
from sniffd.counting.model import Model
from sniffd.counting.phones.clustered import ClusteredWindow
from sniffd.counting.phones.features import measure_clusters, measure_pairs
from sniffd.counting.phones.matches import Matches
from sniffd.counting.phones.network import Matrix, Network
from sniffd.counting.phones.pairs import Pairs

_RSSI_NOISE_DB = 2.0  # a standard deviation; it softens the limit, so that a device near it counts in part


class ScanCounts(NamedTuple):
    scans: Indices  # the observations that were sampled
    devices: Floats  # (scans, limits): what each counts for
    error: float  # the likely error of their sum at the first limit, in devices


def match_scans(window: ClusteredWindow, pair_network: Network) -> Matches:
    pairs = Pairs(window)
    return Matches(pairs, expit(pair_network.outputs(measure_pairs(pairs))[:, 0]))


def devices_and_error(probabilities: Matrix, scans: Matrix) -> tuple[Matrix, Matrix]:
    """For each cluster, from the second network's three outputs. Training takes the gradient of this.

    `own` is the probability that the cluster has a device of its own, and is not only another's second
    signature. `further` is how many more devices each further scan stands for. One phone alone gives 1 and 0.
    """
    own, further, relative_error = probabilities[:, 0], probabilities[:, 1], probabilities[:, 2]
    devices = own + (scans - 1) * further
    return devices, relative_error * (devices + 1)


def count_phones(window: ClusteredWindow, model: Model, limits_dbm: Floats) -> ScanCounts:
    """Scans of any signal are clustered. A limit then keeps a part of each cluster."""
    if window.certain.all() or len(window.time) == 1:
        scans = np.arange(len(window.time))
        return ScanCounts(scans, _probability_in_range(window, scans, limits_dbm), 0)
    matches = match_scans(window, model.pair_network)
    outputs = model.cluster_network.outputs(measure_clusters(matches))
    devices, error = devices_and_error(expit(outputs), window.clusters.sizes.astype(np.float32))
    devices, error = np.where(window.certain, 1.0, devices.astype(float)), np.where(window.certain, 0, error)
    devices /= min(devices.sum(), 1)  # what was heard came from at least one device

    scans, cluster = matches.pairs.scans, matches.cluster
    part_of_cluster = matches.share / np.bincount(cluster, matches.share)[cluster]
    in_range = _probability_in_range(window, scans, limits_dbm) * part_of_cluster[:, None]
    error_in_range = float(np.linalg.norm(error * np.bincount(cluster, in_range[:, 0])))
    return ScanCounts(scans, devices[cluster, None] * in_range, error_in_range)


def _probability_in_range(window: ClusteredWindow, scans: Indices, limits_dbm: Floats) -> Floats:
    """(scans, limits). The sniffer with the strongest reading decides.

    A scan without a reading is in range as often as the others of its cluster or, failing that, as
    those of its kind, or as all. Where there is no reading at all, every scan is in range.
    """
    strongest_dbm = np.fmax.reduce(window.observations.rssi_dbm[scans], axis=1)
    above = read = ndtr((strongest_dbm[:, None] - limits_dbm) / _RSSI_NOISE_DB)
    if np.isnan(strongest_dbm).any():
        for keys in (window.clusters.labels[scans], window.observations.kind[scans], np.zeros(len(scans))):
            alike = Groups(keys)
            above = np.where(np.isnan(above), alike.mean(read)[alike.labels], above)
    return np.where(np.isnan(above) | (limits_dbm == NO_SIGNAL_LIMIT_DBM), 1, above)
