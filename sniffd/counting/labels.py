"""Which bursts are one device's. Only the study asks: no label ever leaves the process."""

import math

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import pdist

from sniffd.counting.alignment import align
from sniffd.counting.groups import Groups, Rows, Values
from sniffd.counting.window import WindowView
from sniffd.counting.window_count import survey

_DISTINCT_PLACES_DB = 5.0
_LEAST_SHARE_OF_A_DEVICE = 0.25


def label_bursts(window: WindowView) -> Rows:
    """A cluster is dealt out among the devices counted in it, as far as the signal tells them apart."""
    found = survey(align(window.bursts), window.listened_seconds)
    clusters = found.clusters
    devices = np.bincount(clusters.of_row[found.parties.first], found.multiplicity.devices())
    signal_db = np.nan_to_num(clusters.deviations(found.sightings.signal_dbm))
    place = np.zeros_like(clusters.of_row)
    for cluster in np.flatnonzero(devices > 1 + _LEAST_SHARE_OF_A_DEVICE):
        rows = clusters.of_row == cluster
        place[rows] = _places(signal_db[rows], math.ceil(devices[cluster] - _LEAST_SHARE_OF_A_DEVICE))
    return Groups(np.column_stack([clusters.of_row, place])).of_row[found.sightings.of_burst]


def _places(signal_db: Values, at_most: int) -> Rows:
    tree = ward(signal_db)
    for count in range(min(at_most, len(signal_db)), 1, -1):
        places = Groups(cut_tree(tree, count).ravel())
        if pdist(places.mean(signal_db)).min() >= _DISTINCT_PLACES_DB:
            return places.of_row
    return np.zeros(len(signal_db), np.intp)
