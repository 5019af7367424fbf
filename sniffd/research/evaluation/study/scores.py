"""The paper's measures of a clustering, and the error in the number of devices."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sniffd.counting.groups import Indices
from sniffd.research.evaluation.study.clustering import NOISE


@dataclass(frozen=True)
class Score:
    """All but `matched` and `counted` are in percent."""

    accuracy: float
    precision: float
    recall: float
    counted: float
    count_error: float
    matched: Indices  # for each device, the frames in the cluster that it was given


def score(truth: Indices, labels: Indices, counted: float | None = None) -> Score:
    """Each device is given one cluster by the Hungarian method. Noise is in no cluster, and so is wrong.

    `counted` is the method's number of devices, if that is not its number of clusters.
    """
    frames, clustered = np.bincount(truth), labels != NOISE
    clusters, cluster_of_frame = np.unique(labels[clustered], return_inverse=True)
    table = np.zeros((len(frames), len(clusters)), np.intp)
    np.add.at(table, (truth[clustered], cluster_of_frame), 1)
    devices, given = linear_sum_assignment(table, maximize=True)
    matched = np.zeros_like(frames)
    matched[devices] = table[devices, given]
    counted = len(clusters) if counted is None else counted
    return Score(
        accuracy=100 * matched.sum() / frames.sum(),
        precision=100 * (matched[devices] / table.sum(axis=0)[given]).sum() / len(frames),
        recall=100 * (matched / frames).mean(),
        counted=counted,
        count_error=100 * abs(counted - len(frames)) / len(frames),
        matched=matched,
    )
