"""What the share network weighs, to tell how often a scan's device scans. None names a type of phone.

No feature grows with the crowd. So twice the phones give twice the scans, with the same shares.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.dbscan import Clusters
from sniffd.counting.clusters.scan_groups import ScanGroups, count_near
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.network import Feature
from sniffd.counting.phones.rhythm import FOLLOW_UP_SECONDS, PERIODS_SECONDS, SEQUENCE_STEPS, find_rhythm

_MANY_SCANS, _MANY_KINDS = 200, 20  # the network cannot tell more from these
_SAME_PLACE_DB = 3.0


class Scans:
    """The observations with their clusters. A certain one is a cluster by itself here."""

    def __init__(self, found: Clusters) -> None:
        self.pairs, self.observations = found.pairs, found.pairs.observations
        self.clusters = ScanGroups(self.observations, found.labels)
        self.rhythm = find_rhythm(self.clusters)
        # Each pair, once from each end.
        self._scan = np.append(self.pairs.one, self.pairs.other)
        self._same_device = np.tile(found.same_device, 2)
        self._inside = np.tile(self.pairs.difference(found.labels) == 0, 2)

    def alike(self, keys: NDArray[Any]) -> NDArray[np.intp]:
        """For each scan, those of its cluster that have its key."""
        groups = Groups.within(self.clusters.labels, keys)
        return groups.sizes[groups.labels]

    @cached_property
    def matches(self) -> Floats:
        """For each scan, how many of those that it is paired with in its cluster should be its device's."""
        scans = len(self.observations)
        matches = np.bincount(self._scan, self._same_device * self._inside, scans)
        dense = self.clusters.sum(self.pairs.dense_kinds[self.pairs.kinds.labels]) > 0
        return np.where(dense[self.clusters.labels], np.nan, matches)

    @property
    def match_outside(self) -> Floats:
        """For each cluster, the likeliest pair with a larger one."""
        rank = np.lexsort([self.clusters.sizes, self.clusters.certain]).argsort()
        cluster, best = self.clusters.labels[self._scan], np.zeros(len(self.clusters))
        other = np.roll(cluster, len(cluster) // 2)
        np.maximum.at(best, cluster, self._same_device * (rank[cluster] < rank[other]))
        return best

    @property
    def best_match(self) -> Floats:
        """For each scan, its likeliest pair in its cluster."""
        best = np.zeros(len(self.observations))
        np.maximum.at(best, self._scan, self._same_device * self._inside)
        return np.where(np.isnan(self.matches), np.nan, best)

    @property
    def mismatches(self) -> Floats:
        """For each cluster, the mean distance of the pairs in it."""
        cluster, clusters = self.clusters.labels[self._scan], len(self.clusters)
        pairs = np.bincount(cluster, self._inside, clusters)
        distances = np.bincount(cluster, (1 - self._same_device) * self._inside, clusters)
        return np.asarray(distances / np.where(pairs, pairs, np.nan))

    @cached_property
    def further_addresses(self) -> Floats:
        """For each cluster, the addresses in a scan beyond the first, and beyond those of chance."""
        return self.clusters.mean(self.observations.addresses * self.observations.alone_by_chance) - 1

    @property
    def missed(self) -> Floats:
        """For each cluster, the fraction of its scans that a sensor lacks, among the sensors that hear it."""
        read = self.clusters.mean(np.isfinite(self.observations.rssi_dbm))
        return np.asarray(((1 - read) * (read > 0)).sum(axis=1) / np.maximum((read > 0).sum(axis=1), 1))

    @property
    def at_its_signal(self) -> Floats:
        """For each scan, the fraction of its cluster that has about its signal."""
        near = count_near(self.clusters.labels, np.nan_to_num(self.observations.level_dbm), _SAME_PLACE_DB)
        return near / self.clusters.sizes[self.clusters.labels]


def _of_cluster(measure: Callable[[Scans], NDArray[Any]]) -> Callable[[Scans], NDArray[Any]]:
    return lambda scans: measure(scans)[scans.clusters.labels]


def _cluster_mean(measure: Callable[[Scans], NDArray[Any]]) -> Callable[[Scans], NDArray[Any]]:
    return _of_cluster(lambda scans: scans.clusters.mean(measure(scans)))


def _of_rhythm(name: str, meaning: str, limits: Sequence[int]) -> list[Feature[Scans]]:
    def column(number: int) -> Callable[[Scans], NDArray[Any]]:
        return _of_cluster(lambda scans: getattr(scans.rhythm, name)[:, number])

    return [
        Feature(f"{name}_{low}_to_{high}", "pairs for each scan", meaning, column(number))
        for number, (low, high) in enumerate(pairwise(limits))
    ]


SHARE_FEATURES: Sequence[Feature[Scans]] = (
    Feature(
        "scans", "scans", "A few scans are mostly one device's, and show little of a rhythm.",
        _of_cluster(lambda scans: np.minimum(scans.clusters.sizes, _MANY_SCANS)),
    ),
    *_of_rhythm("exact_timers", "A phone with a timer sends one scan in each period.", PERIODS_SECONDS),
    *_of_rhythm("loose_timers", "Some timers are less exact, or differ between phones.", PERIODS_SECONDS),
    *_of_rhythm("follow_ups", "A talkative phone often scans again within seconds.", FOLLOW_UP_SECONDS),
    *_of_rhythm("sequence_runs", "The longer a run of numbers, the more scans a phone sent.", SEQUENCE_STEPS),
    Feature(
        "unevenness", "fraction of the mean pause", "One phone pauses more evenly than several together.",
        _of_cluster(lambda scans: scans.clusters.unevenness),
    ),
    Feature(
        "pause_change", "log ratio", "A phone whose timer slows down still pauses much as it last did.",
        _cluster_mean(lambda scans: abs(scans.clusters.steps(np.log(scans.clusters.pauses + 1e-3)))),
    ),
    Feature(
        "spread", "dB", "Phones in several places give a wider spread of signals than one.",
        _of_cluster(lambda scans: scans.clusters.spread_db),
    ),
    Feature(
        "signal_change", "dB", "A phone that is carried about still has much the signal that it last had.",
        _cluster_mean(lambda scans: abs(scans.clusters.steps(scans.observations.level_dbm))),
    ),
    Feature(
        "ifat_change", "log ratio", "A device spaces the frames of each burst in its own way.",
        _cluster_mean(
            lambda scans: abs(scans.clusters.steps(np.log(scans.observations.shortest_ifat_seconds + 1e-4)))
        ),
    ),
    Feature(
        "mismatches", "probability", "DBSCAN may have joined two devices by one pair of scans.",
        _of_cluster(lambda scans: scans.mismatches),
    ),
    Feature(
        "frames", "frames in a burst", "A sensor that misses frames also misses scans.",
        _cluster_mean(lambda scans: scans.observations.frames),
    ),
    Feature(
        "further_addresses", "addresses", "Some phones take an address for each channel, and scan often.",
        _of_cluster(lambda scans: scans.further_addresses),
    ),
    Feature(
        "shortest_ifat", "s", "Talkative and quiet kinds of device differ in their bursts.",
        _cluster_mean(lambda scans: scans.observations.shortest_ifat_seconds),
    ),
    Feature(
        "naming", "fraction of scans", "Many phones ask for networks by name only while they are in use.",
        _cluster_mean(lambda scans: scans.observations.network > 0),
    ),
    Feature(
        "missed", "fraction of readings", "Where each sensor misses many scans, some reach none.",
        _of_cluster(lambda scans: scans.missed),
    ),
    Feature(
        "signal", "dB above -110 dBm", "Most scans of a faint device are missed.",
        lambda scans: scans.observations.level_dbm + 110,
    ),
    Feature(
        "at_its_signal", "fraction of scans", "A scan that lies apart may be another device's.",
        lambda scans: np.maximum(scans.at_its_signal, 1 / _MANY_SCANS),
    ),
    Feature(
        "of_its_kind", "scans", "A rare signature in a cluster may be another device's.",
        lambda scans: np.minimum(scans.alike(scans.observations.kind), _MANY_SCANS),
    ),
    Feature(
        "asking_alike", "scans", "The scans that ask for one network are mostly one phone's.",
        lambda scans: np.minimum(scans.alike(scans.observations.network), _MANY_SCANS)
        * (scans.observations.network > 0),
    ),
    Feature(
        "matches", "scans", "The pair network has found some of its device's other scans.",
        lambda scans: scans.matches,
    ),
    Feature(
        "further_devices", "devices", "Those matches give a first estimate; this is that, less 1.",
        _of_cluster(lambda scans: scans.clusters.mean(1 / (1 + scans.matches)) * scans.clusters.sizes - 1),
    ),
    Feature(
        "unmatched", "probability", "A scan that matches no other well may be its device's only one.",
        _cluster_mean(lambda scans: 1 - scans.best_match),
    ),
    Feature(
        "match_outside", "probability", "Its device may be counted in another cluster too.",
        _of_cluster(lambda scans: scans.match_outside),
    ),
    Feature(
        "address_time", "s", "An address that lasts stands for many scans.",
        lambda scans: scans.observations.end - scans.observations.start,
    ),
    Feature(
        "universal", "fraction of scans", "An address that is not marked as local is mostly a real one.",
        _cluster_mean(lambda scans: ~scans.observations.local),
    ),
    Feature(
        "kinds", "kinds", "In a fuller room, more phones are of one model.",
        lambda scans: np.minimum(scans.pairs.windows.sizes, _MANY_KINDS)[scans.observations.window],
    ),
    Feature(
        "window", "s", "A device sends more scans in a longer window.",
        lambda scans: scans.observations.window_seconds,
    ),
)  # fmt: skip
