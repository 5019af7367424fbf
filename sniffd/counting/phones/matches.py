"""Sums up, for each scan, how likely its pairs are to be of one device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats
from sniffd.counting.phones.pairs import Pairs, Values


class Matches:
    """The arrays have an entry for each sampled scan."""

    def __init__(self, pairs: Pairs, same_device: Values) -> None:
        """`same_device` is the probability, for each pair, that one device sent both scans."""
        self.pairs, self.window, self.clusters = pairs, pairs.window, pairs.window.clusters
        self.observations = pairs.observations
        self.cluster = self.clusters.labels[pairs.scans]
        self.own_scans = pairs.sum_by_scan(same_device * pairs.within)  # its device's others in the cluster
        self.share = 1 / (1 + self.own_scans)  # of its device: a fifth, if that sent five scans
        self.best_within = pairs.max_by_scan(same_device * pairs.within)
        self.best_across = pairs.max_by_scan(same_device * ~pairs.within)
        self._sampled = np.bincount(self.cluster)

    def mean(self, by_scan: NDArray[Any]) -> Floats:
        """For each cluster."""
        return np.bincount(self.cluster, by_scan) / self._sampled
