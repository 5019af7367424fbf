"""scikit-learn's DBSCAN over decomposed HT capabilities, IFAT, signal and the other features of a pair.

The distance between two scans is the probability that two devices sent them, as the pair network weighs it.
With min_samples = 1 nothing is noise, since one scan is evidence of a device.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from sniffd.counting.clusters.features import PAIR_FEATURES
from sniffd.counting.clusters.observations import Observations
from sniffd.counting.clusters.pairs import Pairs
from sniffd.counting.clusters.signatures import has_ht, ht_on_any_band
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.network import Network, measure

# A cluster's size makes up for a wrong join, but nothing makes up for a wrong split. So ε is over a half.
EPS = 0.65
_BENEFIT_OF_DOUBT = 1.5  # in log odds, for two scans of one kind
_SIGNAL_GAP_DB, _LOG_IFAT_GAP = 12, 3
_KINDS_GAP_DB = 24  # wider, since a phone's second signature may come from the channel next door
_IFAT_FLOOR_SECONDS = 0.005  # it keeps the logarithm finite


class Clusters(NamedTuple):
    labels: Indices  # for each observation
    pairs: Pairs
    same_device: Floats  # the probability, for each pair


def find_clusters(observations: Observations, pair_network: Network) -> Clusters:
    pairs = Pairs(observations)
    log_odds = pair_network.outputs(measure(PAIR_FEATURES, pairs))[:, 0]
    distance = expit(-log_odds - _BENEFIT_OF_DOUBT * (pairs.kind == pairs.other_kind))
    distance[_plainly_apart(pairs)] = 1
    return Clusters(dbscan(pairs, distance), pairs, expit(log_odds))


def _plainly_apart(pairs: Pairs) -> Mask:
    """One pair is enough to join two devices, so where the evidence is plain, the network has no say."""
    observations, kinds = pairs.observations, pairs.kinds
    sides = [kinds.between_gaps(levels, _SIGNAL_GAP_DB) for levels in observations.levels_dbm.T]
    sides.append(kinds.between_gaps(np.log(observations.ifat_seconds + _IFAT_FLOOR_SECONDS), _LOG_IFAT_GAP))
    across_gap = np.any([abs(pairs.difference(side)) > 0 for side in sides], axis=0)
    ht = ht_on_any_band(observations.signatures)
    other_ht = (pairs.difference(ht) != 0) & (pairs.how_many(has_ht(observations.signatures)) == 2)
    weakest, strongest = kinds.extent(observations.level_dbm)
    one, other = pairs.kind, pairs.other_kind
    elsewhere = np.fmax(weakest[one] - strongest[other], weakest[other] - strongest[one]) > _KINDS_GAP_DB
    return np.asarray(np.where(one == other, across_gap, other_ht | elsewhere))


def dbscan(pairs: Pairs, distance: Floats) -> Indices:
    """The cluster of each observation."""
    from sklearn.cluster import DBSCAN  # it takes a second, which a command that counts nothing should not

    points, near = pairs.points, distance <= EPS
    if not near.any():
        return points.labels
    one, other, itself = (
        points.labels[pairs.one[near]],
        points.labels[pairs.other[near]],
        np.arange(len(points)),
    )
    # Only whether a distance is within ε matters, so those are given as 0. That spares DBSCAN a slow sort.
    ends = np.concatenate([one, other, itself]), np.concatenate([other, one, itself])
    graph = csr_array((np.zeros(len(ends[0])), np.array(ends, np.int32)), shape=(len(points), len(points)))
    labels = DBSCAN(eps=EPS, min_samples=1, metric="precomputed").fit_predict(graph)
    return Groups(labels[points.labels]).labels
