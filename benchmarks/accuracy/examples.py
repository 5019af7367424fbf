"""Windows whose truth is known, reduced to their cues, so that they can be counted under many models."""

from dataclasses import dataclass, replace

import numpy as np

from sniffd.counting.ablation import FULL_METHOD
from sniffd.counting.alignment import align
from sniffd.counting.clustering import cluster_bursts
from sniffd.counting.groups import Groups
from sniffd.counting.multiplicity import shares_from
from sniffd.counting.observations import PERSISTENT_SECONDS
from sniffd.counting.ranges import ends, margin
from sniffd.counting.relatives import is_secondary
from sniffd.evaluation.baselines import count_addresses, count_signatures
from sniffd.tick import NO_SIGNAL_LIMIT_DBM


@dataclass
class Example:
    """The arrays have a row for each sampled scan that is not certain to be a device."""

    names: tuple
    cues: np.ndarray
    cluster: np.ndarray
    cluster_size: np.ndarray
    weight: np.ndarray  # the scans that it stands for, times the probability that it is in range
    true_share: np.ndarray  # NaN in a real room
    certain: float  # the other devices
    truth: float
    addresses: int  # for the baselines
    signatures: int

    def thinned(self, most, rng):
        """With a sample of the rows, so that a large crowd does not take up all of a fit's time."""
        if len(self.weight) <= most:
            return self
        rows = rng.choice(len(self.weight), most, replace=False)
        kept = {name: getattr(self, name)[rows] for name in ("cues", "cluster", "cluster_size", "true_share")}
        weight = self.weight[rows] * len(self.weight) / most
        missed = np.nan_to_num(self.weight @ self.true_share - weight @ kept["true_share"])
        return replace(self, **kept, weight=weight, truth=max(self.truth - missed, min(self.truth, 1)))


class Batch:
    """Examples laid end to end. `example` and `cluster` number each row's, over the whole batch."""

    def __init__(self, examples):
        self.example = np.repeat(np.arange(len(examples)), [len(one.weight) for one in examples])
        for name in ("cues", "cluster_size", "weight", "true_share"):
            setattr(self, name, np.concatenate([getattr(one, name) for one in examples]).astype(np.float32))
        for name in ("certain", "truth", "addresses", "signatures"):
            setattr(self, name, np.array([getattr(one, name) for one in examples], float))
        clusters = Groups(np.column_stack([self.example, np.concatenate([one.cluster for one in examples])]))
        self.cluster, self.example_of_cluster = clusters.labels, self.example[clusters.first_rows]

    def by_example(self, values):
        return np.bincount(self.example, values * self.weight, len(self.truth))

    def by_cluster(self, values):
        return np.bincount(self.cluster, values * self.weight)

    def count(self, model):
        """Each example's devices, and its clusters' doubts summed as squares and as they are."""
        share, doubt = shares_from(model.outputs(self.cues), self.cluster_size)
        squared = np.bincount(self.example_of_cluster, self.by_cluster(doubt) ** 2, len(self.truth))
        return self.certain + self.by_example(share), squared, self.by_example(doubt)

    def count_with_range(self, model):
        devices, *doubts = self.count(model)
        return devices, *ends(devices, margin(*doubts, model.range) / np.maximum(devices, 1))


def examples_of(cases, limit_dbm=NO_SIGNAL_LIMIT_DBM, ablation=FULL_METHOD):
    return [_example(case, limit_dbm, ablation) for case in cases if case and len(case.window.bursts)]


def _example(case, limit_dbm, ablation):
    bursts = align(case.window.bursts)
    clustering = cluster_bursts(bursts, case.window.listened_seconds, ablation)
    cues, observations = clustering.cues, clustering.observations
    weight = cues.stands_for * clustering.probability_in_range(np.array([limit_dbm]))[:, 0]
    share = _true_shares(observations, clustering.clusters, case.device)[cues.scans]
    rows = ~observations.certain[cues.scans]
    columns = (cues.values, cues.cluster, cues.cluster_size, weight, share)
    baselines = count_addresses(bursts), _count_signatures(bursts)
    return Example(
        cues.names, *(column[rows] for column in columns), weight[~rows].sum(), case.truth, *baselines
    )


def _count_signatures(bursts):
    """One data set has scrambled local bits. To be fair, only a persistent address counts by itself."""
    by_address, bursts = Groups(bursts["address"]), bursts.copy()
    seconds = by_address.max(bursts["end"]) + by_address.max(-bursts["start"])
    bursts["local"] = (seconds <= PERSISTENT_SECONDS)[by_address.labels]
    return count_signatures(bursts)


def _true_shares(observations, clusters, device_of_burst):
    """A device is shared out evenly among its clusters, and within each among its scans.

    If it has a certain address, or else a main signature, its other observations get nothing.
    """
    if device_of_burst is None:
        return np.full(len(observations.start), np.nan)
    observation, device = np.unique(np.column_stack([observations.of_burst, device_of_burst]), axis=0).T
    rank = np.where(observations.certain, 2, ~is_secondary(observations))[observation]
    by_device = Groups(device)
    counted = rank == by_device.max(rank)[by_device.labels]
    observation, device = observation[counted], device[counted]
    parts = Groups(np.column_stack([device, clusters.labels[observation]]))
    share = 1 / parts.sizes[parts.labels] / np.bincount(device[parts.first_rows])[device]
    return np.bincount(observation, share, len(observations.start))
