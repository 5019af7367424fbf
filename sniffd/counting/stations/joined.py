"""Counts the stations in a window, and what the scanning devices add to them."""

from typing import NamedTuple

import numpy as np

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.phones.clustered import ClusteredWindow
from sniffd.counting.phones.count import ScanCounts
from sniffd.counting.stations.overlap import Levels, find_overlap
from sniffd.counting.window.alignment import Tokens
from sniffd.counting.window.rolling import BurstTable

_SCAN_NOISE_DB, _STATION_ERROR_DB = 2.5, 0.5


class Senders(NamedTuple):
    """A row for each address."""

    tokens: Tokens
    dbm: Floats  # its mean signal at the sniffer that hears it best
    in_range: Floats  # (addresses, limits)


class Unjoined(NamedTuple):
    """The scanning devices that have not joined."""

    devices: Floats  # at each limit
    fewer: float  # how far the range reaches either way at the first limit, as the overlap is not known
    more: float


def senders_of(bursts: BurstTable, limits_dbm: Floats) -> Senders:
    """One without a reading is in range as often as the others."""
    links = Groups(np.column_stack([bursts["address"], bursts["sniffer"]]))
    by_address = Groups(tokens := bursts["address"][links.first_rows])
    dbm = by_address.max(links.mean(bursts["rssi_dbm"]))
    above, unread = (dbm[:, None] >= limits_dbm).astype(np.float64), np.isnan(dbm)
    above[unread] = 1 if unread.all() else above[~unread].mean(axis=0)
    above[:, limits_dbm == NO_SIGNAL_LIMIT_DBM] = 1
    return Senders(tokens[by_address.first_rows], dbm, above)


def find_unjoined(
    stations: Senders, probes: BurstTable, window: ClusteredWindow, counts: ScanCounts
) -> Unjoined:
    observations, scans = window.observations, counts.scans
    # A station that probes under its own address is known to be in both counts.
    by_station = np.zeros(len(observations.start), np.bool_)
    by_station[observations.of_burst[np.isin(probes["address"], stations.tokens)]] = True
    by_scan = counts.devices * ~by_station[scans][:, None]
    others = stations.in_range * ~np.isin(stations.tokens, probes["address"])[:, None]

    # The lasting address of a device that has joined is the one that it joined with, so these have not.
    may_have_joined = by_scan * ~observations.certain[scans][:, None]
    clusters, dbm = (
        Groups(window.clusters.labels[scans]),
        np.fmax.reduce(observations.rssi_dbm[scans], axis=1),
    )
    devices = clusters.sum(may_have_joined[:, 0])
    spread = np.nan_to_num(np.sqrt(clusters.mean(clusters.deviations(dbm) ** 2))) * np.clip(devices - 1, 0, 1)
    overlap = find_overlap(
        Levels(devices, clusters.mean(dbm), np.hypot(_SCAN_NOISE_DB / np.sqrt(clusters.sizes), spread)),
        Levels(others[:, 0], stations.dbm, np.full(len(others), _STATION_ERROR_DB)),
    )
    smaller = np.minimum(may_have_joined.sum(axis=0), others.sum(axis=0))
    return Unjoined(
        by_scan.sum(axis=0) - overlap.fraction * smaller,
        fewer=(overlap.high - overlap.fraction) * smaller[0],
        more=(overlap.fraction - overlap.low) * smaller[0],
    )
