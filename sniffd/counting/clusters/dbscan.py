"""scikit-learn's DBSCAN over decomposed HT capabilities, the other stable elements, IFAT and signal.

Two observations are neighbours if they are of one kind, and their signals at every sniffer and their IFATs
are each within ε. The units are fixed, because standardising each window would give ε another meaning in
every crowd. With min_samples = 1 nothing is noise, since one scan is evidence of a device. So a cluster is
any chain of neighbours, and can span far more than ε.
"""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.light_import import dbscan_class
from sniffd.counting.clusters.observations import Observations
from sniffd.counting.groups import Groups, Indices

_IFAT_FLOOR_SECONDS = 0.005  # it is added to each IFAT, to keep the logarithm finite
_RSSI_EPS_DB = 12.0
_LOG_IFAT_EPS = 3.0
_STEPS_PER_EPS = 4  # coordinates are rounded to steps, so that many points are equal and go in only once
_STEPS_PER_KIND = 2 * _STEPS_PER_EPS  # two kinds are always more than ε apart


def find_clusters(observations: Observations) -> Groups:
    kinds = Groups(observations.kind).isolate(observations.certain)
    rssi = observations.level_dbm / _RSSI_EPS_DB
    ifat = np.log(observations.ifat_seconds + _IFAT_FLOOR_SECONDS) / _LOG_IFAT_EPS
    # Measured from the mean of their kind. A missing reading is put at the mean.
    steps = np.round(np.nan_to_num(kinds.deviations(np.column_stack([rssi, ifat]))) * _STEPS_PER_EPS)
    # A kind whose points are all neighbours of its most central one is one cluster, so DBSCAN can skip it.
    central = np.lexsort([abs(steps).max(axis=1), kinds.labels])[kinds.sizes.cumsum() - kinds.sizes]
    is_far = abs(steps - steps[central[kinds.labels]]).max(axis=1) > _STEPS_PER_EPS
    may_split = (kinds.sum(is_far) > 0)[kinds.labels]
    labels = -1 - kinds.labels
    if may_split.any():
        labels[may_split] = _dbscan(np.column_stack([kinds.labels * _STEPS_PER_KIND, steps])[may_split])
    return Groups(labels)


def _dbscan(points: NDArray[np.float64]) -> Indices:
    """Distance is the largest difference in any column, so ε means the same with any number of sniffers."""
    distinct = Groups(points + 0.0)  # adding 0 turns -0.0 into 0.0, which has other bytes
    dbscan = dbscan_class()(eps=_STEPS_PER_EPS, min_samples=1, metric="chebyshev", algorithm="kd_tree")
    return np.asarray(dbscan.fit_predict(points[distinct.first_rows])[distinct.labels])
