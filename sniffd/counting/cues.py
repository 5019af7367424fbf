"""Gathers all that tells how many phones sent a cluster's scans. No cue names a model of phone.

The bare factors scale each cue for asinh. After any change to a cue, fit model.toml again.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.observations import Observations
from sniffd.counting.pairs import OF_WHOLE_CLUSTER, Cues, pair_cues, repeats_previous_gap, sample_scans
from sniffd.counting.relatives import relative_cues
from sniffd.frames.records import SEQUENCE_NUMBERS

_USUAL_SECONDS = 300


@dataclass(frozen=True)
class CueTable:
    """A row for each sampled scan."""

    names: tuple[str, ...]
    values: NDArray[np.float32]  # (rows, cues), each compressed by asinh, which is a logarithm with a sign
    scans: Indices  # the number of its observation
    cluster: Indices
    cluster_size: Indices
    stands_for: Floats  # how many of its cluster's scans, itself included


def find_cues(observations: Observations, clusters: Groups, listened_seconds: float) -> CueTable:
    seconds = max(listened_seconds, observations.start[-1] - observations.start[0], 1)
    readings = np.sum(~np.isnan(observations.level_dbm), axis=1)
    level_dbm = np.nansum(observations.level_dbm, axis=1) / np.where(readings, readings, np.nan)
    level_dbm = np.nan_to_num(np.where(readings, level_dbm, clusters.mean(level_dbm)[clusters.labels]))
    scans = sample_scans(clusters, level_dbm)
    cluster = clusters.labels[scans]
    sampled = np.bincount(cluster)
    of_pairs = _as_float32(pair_cues(observations, clusters, scans, seconds))
    of_scan = {
        **of_pairs,
        "scan.local": observations.local[scans],
        "scan.span": (observations.end - observations.start)[scans] * 10 / seconds,
        "signal.readings": readings[scans],
    }
    of_cluster = {
        **{
            f"{name}_in_cluster": (np.bincount(cluster, cue) / sampled).astype(np.float32)
            for name, cue in of_pairs.items()
            if name not in OF_WHOLE_CLUSTER
        },
        **_as_float32(_cluster_cues(observations, clusters, seconds)),
        **_as_float32(relative_cues(observations, clusters, level_dbm)),
        "cluster.sampled": sampled,
    }
    # Many phones give one smooth heap of signals, and a few phones a sharp peak each.
    smooth = (clusters.sizes - 1) / np.sqrt(1 + 16 * of_cluster["signal.spread"] ** 2 / 9)
    of_cluster["signal.peaks"] = (
        (of_cluster["signal.very_near_in_cluster"] - smooth) / np.sqrt(smooth + 1) * 3
    )
    values = np.empty((len(of_scan) + len(of_cluster), len(scans)), np.float32)
    for row, cue in enumerate(chain(of_scan.values(), (cue[cluster] for cue in of_cluster.values()))):
        values[row] = cue  # one at a time, to spare memory in a flood
    size = clusters.sizes[cluster]
    return CueTable(
        (*of_scan, *of_cluster),
        np.arcsinh(values, out=values).T,
        scans,
        cluster,
        size,
        size / sampled[cluster],
    )


def _as_float32(cues: Cues) -> Cues:
    """In a flood they take most of the memory."""
    return {name: cue.astype(np.float32) for name, cue in cues.items()}


def _cluster_cues(observations: Observations, clusters: Groups, seconds: float) -> Cues:
    sizes, level_dbm = clusters.sizes, observations.level_dbm
    deviations = clusters.deviations(level_dbm)
    squares = clusters.sum(deviations**2).sum(axis=1)
    freedom = np.maximum(clusters.sum(~np.isnan(level_dbm)) - 1, 0).sum(axis=1)

    # These have a row for each scan but the first, in order of cluster and then of time.
    order = np.argsort(clusters.labels, kind="stable")
    cluster, gap = clusters.labels[order][1:], np.diff(observations.start[order])
    within = np.diff(clusters.labels[order]) == 0
    step = np.diff(observations.sequence[order]) % SEQUENCE_NUMBERS

    def mean(values: Floats | Mask) -> Floats:
        return np.asarray(np.bincount(cluster, values * within, len(sizes)) / np.maximum(sizes - 1, 1))

    mean_gap = mean(gap)
    relative_gap = gap * within / np.maximum(mean_gap, 1e-3)[cluster]
    networks = np.unique(observations.network + clusters.labels.astype(np.uint64), return_index=True)[1]
    return {
        "cluster.scans": sizes,
        "cluster.seconds": np.full(len(sizes), 10 * seconds / _USUAL_SECONDS),
        "cluster.time_spanned": 3 * mean_gap * (sizes - 1) / seconds,
        "cluster.address_time": clusters.sum(observations.end - observations.start) * 5 / seconds,
        "cluster.universal": clusters.mean(~observations.local),
        "signal.spread": np.sqrt(squares / np.maximum(freedom, 1)) / 2,
        "signal.tails": clusters.sum(deviations**4).sum(axis=1) * freedom / (squares**2 + 1),
        "signal.jumps": mean(np.fmax(np.fmax.reduce(abs(np.diff(level_dbm[order], axis=0)), axis=1), 0)) / 2,
        "timers.repeated_gaps": 3 * mean(repeats_previous_gap(gap, within)),
        "timers.unevenness": 3 * mean(abs(relative_gap - 1)),
        "timers.short_gaps": 10 * mean(relative_gap < 0.25),
        "timers.collisions": mean(gap < 1.5) * (sizes - 1),
        "sequences.unbroken": 3 * mean((step > 0) & (step < 400)),
        "networks.count": np.bincount(
            clusters.labels[networks], observations.network[networks] > 0, len(sizes)
        ),
    }
