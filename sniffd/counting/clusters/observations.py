"""Groups bursts into observations: the points that DBSCAN clusters, each taken to be from one device.

A phone scans for networks by sending probe requests on one channel after another, mostly under a new
random address for each scan or each channel. An address whose bursts span more than 20 s is persistent,
and is one observation. The other addresses are grouped into scans, and each scan is one observation.
The local bit does not decide this, because some phones draw it at random with the rest of the address.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.signatures import Signatures, by_kind, is_five_ghz, merge_signatures
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.window.rolling import BurstTable, ifat_seconds

PERSISTENT_SECONDS = 20.0
_SCAN_GAP_SECONDS = 0.6
_SCAN_GAP_FRACTION = 0.3  # of the mean time between two addresses of one kind


@dataclass(frozen=True)
class Observations:
    """Each array but `of_burst` has a row for each observation, in order of time."""

    start: Floats
    end: Floats
    local: Mask
    # Surely a device of its own: a persistent address that is universal, or spans half the window.
    certain: Mask
    signatures: Signatures  # as sent
    kind: Indices  # equal where the stable parts of the signatures are, once they are merged
    sequence: Indices
    network: NDArray[np.uint64]  # the token of a network that it and another asked for by name, or 0
    frames: Floats  # in a burst, on average
    addresses: Indices
    rssi_dbm: Floats  # (observations, sniffers); NaN where a sniffer has no reading
    level_dbm: Floats  # likewise, with 5 GHz raised to what the same phone would give on 2.4 GHz
    ifat_seconds: Floats  # NaN where every burst was a single frame
    shortest_ifat_seconds: Floats  # likewise
    of_burst: Indices  # (bursts,): the observation that each burst is part of


def find_observations(bursts: BurstTable, listened_seconds: float) -> Observations:
    """`bursts` are aligned, and there is at least one."""
    order = np.argsort(bursts["start"], kind="stable")
    bursts = bursts.take(order)
    by_address = Groups(bursts["address"])
    # These arrays have a row for each address.
    signatures = merge_signatures(bursts["signature"], by_address)[by_address.first_rows]
    alike = by_kind(signatures)
    start, end = bursts["start"][by_address.first_rows], by_address.max(bursts["end"])
    persistent, local = end - start > PERSISTENT_SECONDS, bursts["local"][by_address.first_rows]
    certain = persistent & (~local | (end - start > listened_seconds / 2))
    # Each observation is a group of addresses, and so also a group of bursts.
    address_groups = _group_into_scans(alike.isolate(persistent), start, end, listened_seconds)
    burst_groups, first = Groups(address_groups.labels[by_address.labels]), address_groups.first_rows

    def strongest(rssi_dbm: Floats) -> Floats:
        """A scan is also heard faintly from the neighbouring channels, so its strongest address is used."""
        return address_groups.max(by_address.mean(rssi_dbm))

    readings = _rssi_by_sniffer(bursts)
    rssi_dbm = level_dbm = strongest(readings)
    if (five_ghz := is_five_ghz(bursts["signature"])).any():
        loss_db = _five_ghz_loss_db(bursts["rssi_dbm"], five_ghz, Groups(alike.labels[by_address.labels]))
        level_dbm = strongest(readings + loss_db * five_ghz[:, None])
    network, named = np.zeros(len(first), np.uint64), np.flatnonzero(bursts["ssid"])[::-1]
    network[burst_groups.labels[named]] = bursts["ssid"][named]  # backwards, so that the first one stays
    # Some devices make up a name for each scan, so a name that is heard only once tells nothing.
    by_network = Groups(network)
    network[by_network.sizes[by_network.labels] == 1] = 0
    return Observations(
        start=start[first],
        end=address_groups.max(end),
        local=local[first],
        certain=certain[first],
        signatures=bursts["signature"][burst_groups.first_rows],
        kind=alike.labels[first],
        sequence=bursts["sequence"][burst_groups.first_rows].astype(np.intp),
        network=network,
        frames=burst_groups.mean(bursts["frames"]),
        addresses=address_groups.sizes,
        rssi_dbm=rssi_dbm,
        level_dbm=level_dbm,
        ifat_seconds=burst_groups.mean(ifat_seconds(bursts)),
        shortest_ifat_seconds=-burst_groups.max(-bursts["shortest_ifat"]),
        of_burst=burst_groups.labels[np.argsort(order)],
    )


def _five_ghz_loss_db(rssi_dbm: Floats, five_ghz: Mask, alike: Groups) -> float:
    """How much weaker devices of one kind are heard on 5 GHz, or 0 if none is heard on both bands."""
    losses = alike.mean(np.where(five_ghz, np.nan, rssi_dbm)) - alike.mean(
        np.where(five_ghz, rssi_dbm, np.nan)
    )
    known = losses[~np.isnan(losses)]
    return float(np.median(known)) if len(known) else 0.0


def _rssi_by_sniffer(bursts: BurstTable) -> Floats:
    """(bursts, sniffers): each burst's signal in the column of its sniffer, and NaN in the others."""
    sniffers = Groups(bursts["sniffer"])
    rssi_dbm = np.full((len(bursts), len(sniffers)), np.nan)
    rssi_dbm[np.arange(len(bursts)), sniffers.labels] = bursts["rssi_dbm"]
    return rssi_dbm


def _group_into_scans(alike: Groups, start: Floats, end: Floats, listened_seconds: float) -> Groups:
    """Chains addresses of one kind, where each starts less than `max_gap` after the last one ends.

    The gap shrinks where such addresses are frequent, since neighbours in time are then mostly two phones.
    """
    order = np.argsort(alike.labels, kind="stable")
    group = alike.labels[order]
    max_gap = np.minimum(_SCAN_GAP_SECONDS, _SCAN_GAP_FRACTION * listened_seconds / alike.sizes[group])
    continues = (np.diff(group) == 0) & (start[order][1:] - end[order][:-1] < max_gap[1:])
    return Groups(np.cumsum(np.append(0, ~continues))[np.argsort(order)])
