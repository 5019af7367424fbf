"""A window's observations with their clusters, and the measures of them that several features need."""

from functools import cached_property

import numpy as np

from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.clusters.signatures import by_family
from sniffd.counting.groups import Floats, Indices
from sniffd.counting.window.rolling import BurstTable


class ClusteredWindow:
    def __init__(self, bursts: BurstTable, listened_seconds: float) -> None:
        """`bursts` are aligned, and there is at least one."""
        self.observations = find_observations(bursts, listened_seconds)
        self.clusters = find_clusters(self.observations)
        self.time = self.observations.start - self.observations.start[0]
        self.seconds = max(listened_seconds, float(self.time[-1]), 1)
        self.certain = self.observations.certain[self.clusters.first_rows]  # for each cluster
        # The observations in order of cluster and then of time, and where each cluster starts in that order.
        self.by_cluster = np.argsort(self.clusters.labels, kind="stable")
        self.cluster_starts = np.cumsum(self.clusters.sizes) - self.clusters.sizes
        self._sorted_keys = self._keys(self.clusters.labels, self.time)[self.by_cluster]

    @cached_property
    def level_dbm(self) -> Floats:
        """One signal for each observation: that at its strongest sniffer, or NaN."""
        return np.asarray(np.fmax.reduce(self.observations.level_dbm, axis=1))

    @cached_property
    def cluster_dbm(self) -> Floats:
        return self.clusters.mean(self.level_dbm)

    @cached_property
    def spread_db(self) -> Floats:
        """For each cluster, the standard deviation of its signals at one sniffer."""
        levels = self.observations.level_dbm
        squares = self.clusters.sum(self.clusters.deviations(levels) ** 2).sum(axis=1)
        freedom = np.maximum(self.clusters.sum(~np.isnan(levels)) - 1, 0).sum(axis=1)
        return np.asarray(np.sqrt(squares / np.maximum(freedom, 1)))

    @cached_property
    def unevenness(self) -> Floats:
        """For each cluster, how far its pauses are from their mean: 0 for one timer, and 0.74 by chance."""
        cluster = self.clusters.labels[self.by_cluster]
        pauses = np.where(
            np.diff(cluster, prepend=-1), np.nan, np.diff(self.time[self.by_cluster], prepend=0)
        )
        pauses = pauses[self.by_cluster.argsort()]
        return self.clusters.mean(abs(self.clusters.deviations(pauses))) / (self.clusters.mean(pauses) + 1e-6)

    @property
    def usual_scans(self) -> float:
        """The median size of the clusters that are not certain."""
        sizes = np.sort(self.clusters.sizes[~self.certain])
        return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else np.nan

    @cached_property
    def family(self) -> Indices:
        """For each cluster."""
        return by_family(self.observations.signatures[self.clusters.first_rows]).labels

    @cached_property
    def precedence(self) -> Indices:
        """A device in several clusters is counted in that with the highest: certain, or else large."""
        return np.lexsort([self.clusters.sizes, self.certain]).argsort()

    def around(self, cluster: Indices, time: Floats) -> tuple[Indices, Indices]:
        """Each cluster's last observation before each time, and its first after. Past an end, that end."""
        first = self.cluster_starts[cluster]
        last = first + self.clusters.sizes[cluster] - 1
        after = self._sorted_keys.searchsorted(self._keys(cluster, time))
        return self.by_cluster[(after - 1).clip(first, last)], self.by_cluster[after.clip(first, last)]

    def _keys(self, cluster: Indices, time: Floats) -> Floats:
        return cluster * 2 * self.seconds + time
