"""Turns windows whose senders are known into the inputs and the right answers of the two networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.features import PAIR_FEATURES
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.clusters.pairs import Pairs
from sniffd.counting.clusters.scan_groups import ScanGroups
from sniffd.counting.groups import Floats, Groups, Indices, is_among, positions
from sniffd.counting.network import Matrix, Network, measure
from sniffd.counting.phones.devices import beside_certain, probability_in_range, window_offset
from sniffd.counting.phones.features import SHARE_FEATURES, Scans
from sniffd.counting.window.alignment import align
from sniffd.research.training.labelled import CountedWindow, LabelledWindow
from sniffd.settings.counting import FilterSettings

# A crowd has far more, and would drown out the small rooms.
_PAIRS_OF_A_WINDOW, _SCANS_OF_A_CLUSTER = 50, 8
_USUAL_LIMIT_DBM = FilterSettings().min_rssi_dbm


class PairExamples(NamedTuple):
    features: Matrix
    same_device: Matrix  # 0 or 1


class ShareExamples(NamedTuple):
    """Several windows, with a sample of the scans of each cluster that is not certain to be one device."""

    features: Matrix  # for each scan
    offset: Floats
    share: Floats
    in_range: Floats  # the probability, at the default signal limit
    cluster: Indices
    scans: Floats  # for each cluster, how many each of its sampled scans stands for
    sampled: Floats
    beside_certain: Floats
    window: Indices
    certain: Floats  # for each window, the other clusters
    truth: Floats
    certain_in_range: Floats
    truth_in_range: Floats


def pair_examples(network: Network | None, windows: Sequence[LabelledWindow]) -> PairExamples:
    """One pair is enough to join two kinds. So with a network, only their likeliest pair is an example."""
    observations = find_observations(
        [align(each.heard.bursts) for each in windows], [each.seconds for each in windows]
    )
    device = np.zeros(len(observations), np.intp)
    device[observations.of_burst] = np.concatenate([each.heard.device for each in windows])
    pairs = Pairs(observations)
    features, points = measure(PAIR_FEATURES, pairs), pairs.points.labels
    rows = _sample(observations.window[pairs.one], _PAIRS_OF_A_WINDOW)
    if network:
        across = np.flatnonzero(pairs.kind != pairs.other_kind)
        across = across[np.argsort(-network.outputs(features[across])[:, 0])]
        nearest = across[Groups(pairs.by_kinds.labels[across]).first_rows]
        nearest = nearest[_sample(observations.window[pairs.one[nearest]], _PAIRS_OF_A_WINDOW)]
        within = np.flatnonzero(pairs.kind == pairs.other_kind)
        rows = np.append(within[_sample(observations.window[pairs.one[within]], _PAIRS_OF_A_WINDOW)], nearest)
    # The other end may be a dense kind, which holds many devices.
    devices = device.max() + 1
    same_device = is_among(
        points[pairs.other[rows]] * devices + device[pairs.one[rows]], points * devices + device
    )
    return PairExamples(features[rows], same_device.astype(np.float32))


def share_examples(pair_network: Network, windows: Sequence[CountedWindow]) -> ShareExamples:
    bursts, seconds, counts_for = zip(*windows, strict=True)
    observations = find_observations(bursts, seconds)
    found = find_clusters(observations, pair_network)
    scans = Scans(found)
    clusters, share = scans.clusters, np.bincount(observations.of_burst, np.concatenate(counts_for))
    in_range = probability_in_range(observations, found.labels, np.array([_USUAL_LIMIT_DBM]))[:, 0]

    rows = _evenly(clusters, observations.level_dbm, _SCANS_OF_A_CLUSTER)
    rows = rows[~observations.certain[rows]]
    sampled, by_window = Groups(clusters.labels[rows]), Groups(observations.window)
    chosen = clusters.labels[rows[sampled.first_rows]]
    return ShareExamples(
        features=measure(SHARE_FEATURES, scans)[rows],
        offset=window_offset(observations.window_seconds[rows]),
        share=np.minimum(share[rows], 1),
        in_range=in_range[rows],
        cluster=sampled.labels,
        scans=clusters.sizes[chosen] / sampled.sizes,
        sampled=sampled.sizes.astype(float),
        beside_certain=beside_certain(scans, found.labels)[chosen].astype(float),
        window=observations.window[clusters.first_rows[chosen]],
        certain=by_window.sum(observations.certain),
        truth=np.array([each.sum() for each in counts_for]),
        certain_in_range=by_window.sum(observations.certain * in_range),
        truth_in_range=by_window.sum(share * in_range),
    )


def _sample(labels: Indices, most: int) -> Indices:
    """At most so many rows with each label."""
    rows = np.random.default_rng(0).permutation(len(labels))
    return rows[Groups(labels[rows]).ranks() < most]


def _evenly(groups: ScanGroups, values: Floats, most: int) -> Indices:
    """At most so many rows of each group, spread evenly over the order of their values."""
    taken = np.minimum(groups.sizes, most)
    group, offset = np.arange(len(groups)).repeat(taken), np.random.default_rng(0).random(len(groups))
    places = (positions(taken) + offset[group]) * (groups.sizes / taken)[group]
    return np.asarray(np.lexsort([values, groups.labels])[groups.starts[group] + places.astype(np.intp)])
