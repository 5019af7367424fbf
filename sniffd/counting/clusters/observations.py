"""Groups bursts into observations: the points that DBSCAN clusters, each taken to be from one device.

A phone scans for networks by sending probe requests on one channel after another, mostly under a new
random address for each scan or each channel. An address whose bursts span more than 20 s is persistent,
and is one observation. The other addresses are grouped into scans, and each scan is one observation.
The local bit does not decide this, because some phones draw it at random with the rest of the address.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.signatures import Signatures, is_five_ghz, merge_signatures, stable_parts
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.window.rolling import BurstTable, concatenate, ifat_seconds

PERSISTENT_SECONDS = 20.0
_SCAN_GAP_SECONDS = 0.6
_SCAN_GAP_FRACTION = 0.3  # of the mean time between two addresses of one kind


@dataclass(frozen=True)
class Observations:
    """Each array but `of_burst` has a row for each observation, in order of window and then of time."""

    window: Indices
    window_seconds: Floats
    start: Floats  # from the first of its window
    end: Floats
    open_until: Floats  # an address that began before this would have been part of the scan
    local: Mask
    persistent: Mask
    certain: (
        Mask  # surely a device of its own: a persistent address that is universal, or spans half the window
    )
    signatures: Signatures  # merged
    five_ghz: Mask
    kind: Indices  # equal within a window, where the stable parts of the signatures are
    sequence: Indices
    network: NDArray[np.uint64]  # the token of a network that it and another asked for by name, or 0
    frames: Floats  # in a burst, on average
    addresses: Indices
    alone_by_chance: Floats  # the probability that no other phone's address was taken for part of the scan
    rssi_dbm: Floats  # (observations, sensors); NaN where a sensor has no reading
    heard_twice: Mask  # two sensors have a reading of one of its addresses
    levels_dbm: Floats  # likewise, with 5 GHz raised to what the same phone would give on 2.4 GHz
    level_dbm: Floats  # the strongest of those
    ifat_seconds: Floats  # NaN where every burst was a single frame
    shortest_ifat_seconds: Floats  # likewise
    of_burst: Indices  # for the bursts of all windows in turn, the observation that each is part of

    def __len__(self) -> int:
        return len(self.start)


def find_observations(windows: Sequence[BurstTable], listened_seconds: Sequence[float]) -> Observations:
    """Each window has at least one burst, and they are aligned."""
    bursts, window = concatenate(windows), np.arange(len(windows)).repeat([*map(len, windows)])
    order = np.lexsort([bursts["start"], window])
    bursts, opens = bursts.take(order), window.searchsorted(np.arange(len(windows)))
    origin = bursts["start"][opens][window]
    bursts["start"] -= origin
    bursts["end"] -= origin
    window_seconds = np.maximum(np.maximum.reduceat(bursts["start"], opens), listened_seconds).clip(1)

    # These arrays have a row for each address.
    by_address = Groups.within(window, bursts["address"])
    opening = by_address.first_rows
    signatures = merge_signatures(bursts["signature"], by_address, window)[opening]
    kinds, seconds = Groups.within(window[opening], stable_parts(signatures)), window_seconds[window[opening]]
    start, end, local = bursts["start"][opening], by_address.max(bursts["end"]), bursts["local"][opening]
    persistent = end - start > PERSISTENT_SECONDS
    certain = persistent & (~local | (end - start > seconds / 2))

    # Each observation is a group of addresses, and so also a group of bursts.
    alike = kinds.isolate(persistent)
    mean_gap = seconds / alike.sizes[alike.labels]
    # Where such addresses are frequent, neighbours in time are mostly two phones, so a scan closes sooner.
    open_until = np.minimum(end + _SCAN_GAP_SECONDS, start + _SCAN_GAP_FRACTION * mean_gap)
    address_groups = _group_into_scans(alike, start, open_until)
    burst_groups, first = Groups(address_groups.labels[by_address.labels]), address_groups.first_rows

    def strongest(rssi_dbm: Floats) -> Floats:
        """A scan is also heard faintly from the neighbouring channels, so its strongest address is used."""
        return address_groups.max(by_address.mean(rssi_dbm))

    readings, five_ghz = _rssi_by_sensor(bursts), is_five_ghz(bursts["signature"])
    rssi_dbm = levels_dbm = strongest(readings)
    if five_ghz.any():
        loss_db = _five_ghz_loss_db(bursts["rssi_dbm"], five_ghz, kinds.labels[by_address.labels], window)
        levels_dbm = strongest(readings + (loss_db[window] * five_ghz)[:, None])
    network, named = np.zeros(len(first), np.uint64), np.flatnonzero(bursts["ssid"])[::-1]
    network[burst_groups.labels[named]] = bursts["ssid"][named]  # backwards, so that the first one stays
    # Some devices make up a name for each scan, so a name that is heard only once tells nothing.
    by_network = Groups.within(window[opening][first], network)
    network[by_network.sizes[by_network.labels] == 1] = 0
    return Observations(
        window=window[opening][first],
        window_seconds=seconds[first],
        start=start[first],
        end=address_groups.max(end),
        open_until=address_groups.max(open_until),
        local=local[first],
        persistent=persistent[first],
        certain=certain[first],
        signatures=signatures[first],
        five_ghz=five_ghz[burst_groups.first_rows],
        kind=kinds.labels[first],
        sequence=bursts["sequence"][burst_groups.first_rows].astype(np.intp),
        network=network,
        frames=burst_groups.mean(bursts["frames"]),
        addresses=address_groups.sizes,
        alone_by_chance=np.exp((start - open_until) / mean_gap)[first],
        rssi_dbm=rssi_dbm,
        heard_twice=address_groups.sum((by_address.sum(~np.isnan(readings)) > 0).sum(axis=1) > 1) > 0,
        levels_dbm=levels_dbm,
        level_dbm=np.fmax.reduce(levels_dbm, axis=1),
        ifat_seconds=burst_groups.mean(ifat_seconds(bursts)),
        shortest_ifat_seconds=burst_groups.min(bursts["shortest_ifat"]),
        of_burst=burst_groups.labels[np.argsort(order)],
    )


def _five_ghz_loss_db(rssi_dbm: Floats, five_ghz: Mask, kind: Indices, window: Indices) -> Floats:
    """For each window, how much weaker one kind is heard on 5 GHz, or 0 if none is heard on both bands."""
    kinds = Groups(kind)
    low, high = (kinds.mean(np.where(five_ghz == band, rssi_dbm, np.nan)) for band in (False, True))
    return np.nan_to_num(Groups(window).mean((low - high)[kinds.labels]))


def _rssi_by_sensor(bursts: BurstTable) -> Floats:
    """(bursts, sensors): each burst's signal in the column of its sensor, and NaN in the others."""
    column = (np.bincount(bursts["sensor"]) > 0).cumsum()[bursts["sensor"]] - 1
    rssi_dbm = np.full((len(bursts), column.max() + 1), np.nan)
    rssi_dbm[np.arange(len(bursts)), column] = bursts["rssi_dbm"]
    return rssi_dbm


def _group_into_scans(alike: Groups, start: Floats, open_until: Floats) -> Groups:
    """Chains addresses of one kind, where each starts while the last one is open."""
    order = np.argsort(alike.labels, kind="stable")
    continues = (np.diff(alike.labels[order]) == 0) & (start[order][1:] < open_until[order][:-1])
    return Groups(np.cumsum(np.append(0, ~continues))[np.argsort(order)])
