"""K-Means, DBSCAN and OPTICS with the settings of the paper's Table IV. Noise gets the label -1."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans, cluster_optics_dbscan, cluster_optics_xi
from sklearn.metrics import silhouette_samples

from sniffd.counting.groups import Floats, Indices

NOISE = -1
MIN_SAMPLES, STEEPNESS = 5, 0.2

_KMEANS_STARTS = 10
_SILHOUETTE_ROWS = 600
_RADII = np.geomspace(0.01, 10, 61)  # in standard deviations; the least stands for "equal"


class _OpticsOrder(NamedTuple):
    ordering: Indices
    reachability: Floats
    predecessor: Indices


class Points:
    """Standardised frames. Equal rows become one row with a weight, where the algorithm takes weights."""

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._distinct, self._inverse, self._weights = np.unique(
            rows, axis=0, return_inverse=True, return_counts=True
        )

    def kmeans(self, clusters: int) -> Indices:
        model = KMeans(min(clusters, len(self._distinct)), n_init=_KMEANS_STARTS, random_state=0)
        return np.asarray(model.fit_predict(self._distinct, sample_weight=self._weights)[self._inverse])

    def dbscan(self, radius: float) -> Indices:
        model = DBSCAN(eps=radius, min_samples=MIN_SAMPLES)
        return np.asarray(model.fit_predict(self._distinct, sample_weight=self._weights)[self._inverse])

    def knee_radius(self) -> float:
        """ε at the knee of the sorted k-distances (Ester et al.): the point furthest below their chord."""
        distances = np.sort(self._core_distances[np.isfinite(self._core_distances)])
        if not len(distances):
            return float(_RADII[0])
        chord = np.linspace(distances[0], distances[-1], len(distances))
        return float(max(distances[np.argmax(chord - distances)], _RADII[0]))

    def silhouette_radius(self) -> float:
        """ε without labels: the one whose clusters have the best mean silhouette, with 0 for noise."""
        sample = slice(None, None, 1 + len(self._rows) // _SILHOUETTE_ROWS)
        distances = cdist(self._rows[sample], self._rows[sample])

        def silhouette(radius: float) -> float:
            labels = self.dbscan_sweep[radius][sample]
            kept = labels != NOISE
            if not 1 < len(np.unique(labels[kept])) < kept.sum():
                return 0
            widths = silhouette_samples(distances[np.ix_(kept, kept)], labels[kept], metric="precomputed")
            return float(widths.sum() / len(labels))

        return max(self.dbscan_sweep, key=silhouette)

    @cached_property
    def dbscan_sweep(self) -> dict[float, Indices]:
        """DBSCAN at many radii for the price of one. Only border points may differ from `dbscan`."""
        ordering, reachability, _ = self._optics_order
        return {
            radius: cluster_optics_dbscan(
                reachability=reachability, core_distances=self._core_distances, ordering=ordering, eps=radius
            )
            for radius in _RADII.tolist()
        }

    def optics(self, least_share: float | None = None) -> Indices:
        """`least_share` of the frames make a cluster; without it, `MIN_SAMPLES` frames do."""
        if len(self._rows) < MIN_SAMPLES:
            return np.full(len(self._rows), NOISE)
        with np.errstate(divide="ignore"):  # equal rows are reached at distance 0
            labels, _ = cluster_optics_xi(
                **self._optics_order._asdict(),
                min_samples=MIN_SAMPLES,
                xi=STEEPNESS,
                min_cluster_size=least_share,
            )
        return np.asarray(labels)

    @cached_property
    def _core_distances(self) -> Floats:
        return np.asarray(KDTree(self._rows).query(self._distinct, k=MIN_SAMPLES)[0][self._inverse, -1])

    @cached_property
    def _optics_order(self) -> _OpticsOrder:
        """Orders the points as scikit-learn's OPTICS does, without its slow checks at every step."""
        count = len(self._rows)
        order = _OpticsOrder(np.empty(count, np.intp), np.full(count, np.inf), np.full(count, -1))
        waiting, expanded = np.arange(count), set()
        for step in range(count):
            nearest = order.reachability[waiting].argmin()
            point = order.ordering[step] = waiting[nearest]
            waiting = np.delete(waiting, nearest)
            if self._inverse[point] in expanded:  # an equal row brings nothing closer
                continue
            expanded.add(self._inverse[point])
            distances = cdist(self._rows[point, None], self._distinct)[0, self._inverse[waiting]]
            reach = np.maximum(distances, self._core_distances[point]).round(12)
            closer = reach < order.reachability[waiting]
            order.reachability[waiting[closer]], order.predecessor[waiting[closer]] = reach[closer], point
        return order
