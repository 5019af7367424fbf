"""DBSCAN over decomposed HT capabilities, the other stable elements, IFAT and signal.

Every feature is scaled by a fixed physical unit. Standardising each window would make the radius mean
something else in every crowd.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import DBSCAN

from sniffd.counting.ablation import Ingredients
from sniffd.counting.groups import Groups, Rows, Values
from sniffd.counting.observations import Sightings

_RADIUS = 8  # features are whole steps, so that like points are equal and can be merged
_TRAIT_STEPS = 2 * _RADIUS  # one differing trait is another model
_SIGNAL_RADIUS_DB = 12.0
_IFAT_RADIUS = 4.0  # in natural logarithms
_IFAT_FLOOR_SECONDS = 0.005
# More scans of one model leave no gap to split at, and DBSCAN is quadratic in them.
_MAX_SCANS_TO_SPLIT = 100


def find_clusters(sightings: Sightings, uses: Ingredients) -> Groups:
    """A factory address is a cluster by itself. One scan is evidence of a device, so nothing is noise."""
    models = Groups(sightings.traits).apart(sightings.factory)
    signal = sightings.signal_dbm / _SIGNAL_RADIUS_DB * uses.rssi
    ifat = np.log(sightings.ifat_seconds + _IFAT_FLOOR_SECONDS) / _IFAT_RADIUS * uses.ifat
    readings = _steps_from_model(np.column_stack([signal, ifat]), models)
    alone = models.sizes[models.of_row] == 1
    labels = -1 - np.arange(len(alone))
    if not alone.all():
        labels[~alone] = _dbscan(np.column_stack([sightings.traits[~alone] * _TRAIT_STEPS, readings[~alone]]))
    return Groups(labels)


def _steps_from_model(readings: Values, models: Groups) -> NDArray[np.int32]:
    """Measured from the model's mean, which is where a missing reading is put."""
    few = (models.sizes <= _MAX_SCANS_TO_SPLIT)[models.of_row, None]
    return np.asarray(np.round(np.nan_to_num(models.deviations(readings)) * _RADIUS) * few, np.int32)


def _dbscan(points: NDArray[np.int32]) -> Rows:
    """By the largest difference, so that the radius means the same with any number of sniffers."""
    distinct = Groups(points)
    dbscan = DBSCAN(eps=_RADIUS, min_samples=1, metric="chebyshev", algorithm="kd_tree")
    return np.asarray(dbscan.fit_predict(points[distinct.first])[distinct.of_row])
