"""Turns windows whose senders are known into the inputs and the right answers of the two networks."""

from typing import NamedTuple

import numpy as np

from sniffd.counting.groups import Groups
from sniffd.counting.phones.clustered import ClusteredWindow
from sniffd.counting.phones.count import match_scans
from sniffd.counting.phones.features import measure_clusters, measure_pairs
from sniffd.counting.phones.network import Matrix, Network
from sniffd.counting.phones.pairs import Pairs
from sniffd.counting.window.alignment import align
from sniffd.research.training.labelled import LabelledWindow

# From one window. A crowd has far more, and would drown out the small rooms.
_MAX_PAIRS_WITHIN, _MAX_PAIRS_ACROSS = 150, 75


class PairExamples(NamedTuple):
    features: Matrix
    same_device: Matrix  # 0 or 1


class ClusterExamples(NamedTuple):
    """One window. The arrays have a row for each cluster that is not certain to be one device."""

    features: Matrix
    scans: Matrix
    devices: Matrix
    certain: int  # the other clusters
    truth: int  # the window's devices


def pair_examples(window: LabelledWindow) -> PairExamples:
    pairs, rng = Pairs(_clustered(window)), np.random.default_rng(len(window.heard.device))
    device = np.zeros(len(pairs.window.time), np.intp)
    device[pairs.observations.of_burst] = window.heard.device
    rows = np.append(
        rng.permutation(np.flatnonzero(pairs.within))[:_MAX_PAIRS_WITHIN],
        rng.permutation(np.flatnonzero(~pairs.within))[:_MAX_PAIRS_ACROSS],
    )
    same_device = device[pairs.one[rows]] == device[pairs.other[rows]]
    return PairExamples(measure_pairs(pairs)[rows], same_device.astype(np.float32))


def cluster_examples(pair_network: Network, window: LabelledWindow) -> ClusterExamples:
    clustered = _clustered(window)
    clusters, rows = clustered.clusters, ~clustered.certain
    precedence_of_burst = clustered.precedence[clusters.labels[clustered.observations.of_burst]]
    counted_in = Groups(window.heard.device).max(precedence_of_burst).astype(np.intp)
    devices = np.bincount(counted_in, minlength=len(clusters))[clustered.precedence]
    return ClusterExamples(
        features=measure_clusters(match_scans(clustered, pair_network))[rows],
        scans=clusters.sizes[rows].astype(np.float32),
        devices=devices[rows].astype(np.float32),
        certain=int(clustered.certain.sum()),
        truth=window.devices,
    )


def _clustered(window: LabelledWindow) -> ClusteredWindow:
    return ClusteredWindow(align(window.heard.bursts), window.seconds)
