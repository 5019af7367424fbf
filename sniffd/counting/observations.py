"""Groups bursts into observations: the points that DBSCAN clusters, each taken to be from one device.

A phone scans for networks by sending probe requests on one channel after another, mostly under a new
random address for each scan or each channel. An address whose bursts span more than 20 s is persistent,
and is one observation. The other addresses are grouped into scans, and each scan is one observation.
The local bit does not decide this, because some phones draw it at random with the rest of the address.
"""

from dataclasses import dataclass

import numpy as np

from sniffd.counting.ablation import Ablation
from sniffd.counting.features import Features, merge_signatures, signature_features
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.window import BurstTable, ifat_seconds

PERSISTENT_SECONDS = 20.0
_SCAN_GAP_SECONDS = 0.6
_SCAN_GAP_FRACTION = 0.3  # of the mean time between two addresses with the same features


@dataclass(frozen=True)
class Observations:
    """Each array but `of_burst` has a row for each observation, in order of time."""

    start: Floats
    persistent: Mask
    has_universal_address: Mask  # persistent and without the local bit, so taken to be the maker's address
    features: Features
    rssi_dbm: Floats  # (observations, sniffers); NaN where a sniffer has no reading
    ifat_seconds: Floats  # NaN where every burst was a single frame
    of_burst: Indices  # (bursts,): the observation that each burst is part of


def find_observations(bursts: BurstTable, listened_seconds: float, ablation: Ablation) -> Observations:
    """`bursts` are aligned, and there is at least one."""
    order = np.argsort(bursts["start"], kind="stable")
    bursts = bursts[order]
    by_address = Groups(bursts["address"])
    # These arrays have a row for each address.
    signatures = merge_signatures(bursts["signature"], by_address)[by_address.first_rows]
    features = signature_features(signatures, ablation)
    start, end = bursts["start"][by_address.first_rows], by_address.max(bursts["end"])
    persistent = end - start > PERSISTENT_SECONDS
    # Each observation is a group of addresses, and so also a group of bursts.
    address_groups = _group_into_scans(Groups(features).isolate(persistent), start, end, listened_seconds)
    burst_groups = Groups(address_groups.labels[by_address.labels])
    return Observations(
        start=start[address_groups.first_rows],
        persistent=persistent[address_groups.first_rows],
        has_universal_address=(persistent & ~bursts["local"][by_address.first_rows])[
            address_groups.first_rows
        ],
        features=features[address_groups.first_rows],
        # A scan is also heard faintly from the neighbouring channels, so its strongest address is used.
        rssi_dbm=address_groups.max(by_address.mean(_rssi_by_sniffer(bursts))),
        ifat_seconds=burst_groups.mean(ifat_seconds(bursts)),
        of_burst=burst_groups.labels[np.argsort(order)],
    )


def _rssi_by_sniffer(bursts: BurstTable) -> Floats:
    """(bursts, sniffers): each burst's signal in the column of its sniffer, and NaN in the others."""
    sniffers = Groups(bursts["sniffer"])
    rssi_dbm = np.full((len(bursts), len(sniffers)), np.nan)
    rssi_dbm[np.arange(len(bursts)), sniffers.labels] = bursts["rssi_dbm"]
    return rssi_dbm


def _group_into_scans(by_features: Groups, start: Floats, end: Floats, listened_seconds: float) -> Groups:
    """Chains addresses with equal features, where each starts less than `max_gap` after the last one ends.

    The gap shrinks where such addresses are frequent, since neighbours in time are then mostly two phones.
    """
    order = np.argsort(by_features.labels, kind="stable")
    group = by_features.labels[order]
    max_gap = np.minimum(_SCAN_GAP_SECONDS, _SCAN_GAP_FRACTION * listened_seconds / by_features.sizes[group])
    continues = (np.diff(group) == 0) & (start[order][1:] - end[order][:-1] < max_gap[1:])
    return Groups(np.cumsum(np.append(0, ~continues))[np.argsort(order)])
