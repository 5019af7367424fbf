"""DBSCAN over decomposed HT capabilities, the other stable elements, IFAT and signal.

Two observations are neighbours if their features are equal, their signals are within 12 dB at every
sniffer, and their IFATs are within a factor of e⁴. These scales are fixed, because standardising each
window would give ε another meaning in every crowd. With min_samples = 1 nothing is noise, and a cluster
is any chain of neighbours, so it can span far more than 12 dB. Large groups are not split at all.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sniffd.counting.ablation import Ablation
from sniffd.counting.groups import Groups, Indices, components
from sniffd.counting.observations import Observations

_RSSI_EPS_DB = 12.0
_LOG_IFAT_EPS = 4.0  # so wide that IFAT seldom splits a cluster
_IFAT_FLOOR_SECONDS = 0.005  # keeps the logarithm finite
_STEPS_PER_EPS = 8  # coordinates are rounded to steps, so that many points are equal and go in only once
_STEPS_PER_FEATURE = 2 * _STEPS_PER_EPS  # any difference in a feature is more than ε
# A larger group with equal features stays one cluster: it rarely has a gap, and DBSCAN would be slow.
_MAX_OBSERVATIONS_TO_SPLIT = 100


def find_clusters(observations: Observations, ablation: Ablation) -> Groups:
    by_features = Groups(observations.features).isolate(observations.certain)
    group_size = by_features.sizes[by_features.labels]
    rssi = observations.level_dbm / _RSSI_EPS_DB
    ifat = np.log(observations.ifat_seconds + _IFAT_FLOOR_SECONDS) / _LOG_IFAT_EPS * ablation.keep_ifat
    # Measured from the mean of their group, in units of ε. A missing reading is put at the mean.
    readings = np.nan_to_num(by_features.deviations(np.column_stack([rssi, ifat])))
    readings[group_size > _MAX_OBSERVATIONS_TO_SPLIT] = 0
    steps = np.round(readings * _STEPS_PER_EPS)
    points = np.column_stack([by_features.labels * _STEPS_PER_FEATURE, steps])
    # A group that lies within ε in every column is one cluster. Most are, and so need no search.
    extent = by_features.max(steps) + by_features.max(-steps)
    labels, shared = -1 - by_features.labels, (extent.max(axis=1) > _STEPS_PER_EPS)[by_features.labels]
    if shared.any():
        labels[shared] = dbscan(points[shared].astype(np.int32), _STEPS_PER_EPS)
    return Groups(labels)


def dbscan(points: NDArray[np.int32], eps: int) -> Indices:
    """The clusters of scikit-learn's DBSCAN with min_samples = 1, whose checks cost a third of a quiet tick.

    Distance is the largest difference in any column, so ε means the same with any number of sniffers.
    """
    distinct = Groups(points)
    neighbours = KDTree(points[distinct.first_rows]).query_pairs(eps, p=np.inf, output_type="ndarray")
    return components(len(distinct), *neighbours.T)[distinct.labels]
