"""Estimates how many devices sent each cluster. Phones of one model look alike, so it may be several.

Each scan counts for a share of a device: a fifth, if its phone sent five. A small neural network estimates
that share from the scan's cues. In a cluster of k scans it is

    share = (own + (k - 1) * further) / k

`own` is the probability that the cluster has a phone of its own, and is not another's second signature.
`further` is how many more phones each further scan stands for. For one phone alone they are 1 and 0.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sniffd.counting.groups import Floats, Indices
from sniffd.counting.model import Matrix


class Shares(NamedTuple):
    """For each scan, in devices."""

    devices: Floats
    doubt: Floats  # summed over a cluster, the likely error of its devices


def shares_from(outputs: Matrix, cluster_size: Indices) -> Shares:
    own, further, relative_doubt = expit(outputs.T)
    share = (own + (cluster_size - 1) * further) / cluster_size
    return Shares(share, relative_doubt * np.maximum(share, 1 / cluster_size))
