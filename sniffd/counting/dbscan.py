"""DBSCAN over decomposed HT capabilities, the other stable elements, IFAT and signal.

Two observations are neighbours if their features are equal, their signals are within 12 dB at every
sniffer, and their IFATs are within a factor of e⁴. These scales are fixed, because standardising each
window would give ε another meaning in every crowd.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import DBSCAN

from sniffd.counting.ablation import Ablation
from sniffd.counting.groups import Floats, Groups, Indices
from sniffd.counting.observations import Observations

_EPS = 8  # coordinates are rounded to integers, so that many points are equal and DBSCAN gets each only once
_FEATURE_SCALE = 2 * _EPS  # any difference in a feature is then more than ε
_RSSI_EPS_DB = 12.0
_LOG_IFAT_EPS = 4.0
_IFAT_FLOOR_SECONDS = 0.005  # keeps the logarithm finite
_MAX_OBSERVATIONS_TO_SPLIT = 100


def find_clusters(observations: Observations, ablation: Ablation) -> Groups:
    """Groups the observations. None is noise, since a single scan already shows that a device is there."""
    by_features = Groups(observations.features).isolate(observations.universal)
    rssi = observations.rssi_dbm / _RSSI_EPS_DB * ablation.keep_rssi
    ifat = np.log(observations.ifat_seconds + _IFAT_FLOOR_SECONDS) / _LOG_IFAT_EPS * ablation.keep_ifat
    readings = _centre_and_round(np.column_stack([rssi, ifat]), by_features)
    points = np.column_stack([observations.features * _FEATURE_SCALE, readings])
    # A universal address, or an observation with unique features, is a cluster by itself and skips DBSCAN.
    alone = by_features.sizes[by_features.labels] == 1
    labels = -1 - np.arange(len(alone))
    if not alone.all():
        labels[~alone] = _dbscan(points[~alone])
    return Groups(labels)


def _centre_and_round(readings: Floats, by_features: Groups) -> NDArray[np.int32]:
    """Takes readings in units of ε, and gives their distances from their group's mean in units of ε / 8.

    A missing reading is put at the mean. So is every reading of a large group: its points leave no gap to
    split at, and DBSCAN's time would grow with the square of their number.
    """
    small = (by_features.sizes <= _MAX_OBSERVATIONS_TO_SPLIT)[by_features.labels, None]
    return np.asarray(np.round(np.nan_to_num(by_features.deviations(readings)) * _EPS) * small, np.int32)


def _dbscan(points: NDArray[np.int32]) -> Indices:
    """Distance is the largest difference in any column, so ε means the same with any number of sniffers."""
    distinct = Groups(points)
    dbscan = DBSCAN(eps=_EPS, min_samples=1, metric="chebyshev", algorithm="kd_tree")
    return np.asarray(dbscan.fit_predict(points[distinct.first_rows])[distinct.labels])
