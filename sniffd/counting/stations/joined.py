"""Counts the stations in a window, and what the scanning devices add to them."""

from typing import NamedTuple

import numpy as np

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.stations.overlap import Levels, find_overlap
from sniffd.counting.window.alignment import Tokens
from sniffd.counting.window.rolling import BurstTable, strongest_mean_dbm

_SCAN_NOISE_DB, _STATION_ERROR_DB = 2.5, 0.5


class Senders(NamedTuple):
    """A row for each address."""

    tokens: Tokens
    dbm: Floats  # its mean signal at the sensor that hears it best
    in_range: Floats  # (addresses, limits)


class Scanning(NamedTuple):
    """One window's count of probe requests. From `cluster` on, there is a row for each observation."""

    tokens: Tokens  # of each burst
    of_burst: Indices
    cluster: Indices
    certain: Mask
    rssi_dbm: Floats  # (observations, sensors)
    counted: Floats  # (observations, limits)
    variance: Floats


class Unjoined(NamedTuple):
    """The scanning devices that have not joined."""

    devices: Floats  # at each limit
    fewer: float  # how far the range reaches either way at the first limit, as the overlap is not known
    more: float


def senders_of(bursts: BurstTable, limits_dbm: Floats) -> Senders:
    """One without a reading is in range as often as the others."""
    by_address = Groups(tokens := bursts["address"])
    dbm = strongest_mean_dbm(bursts, by_address)
    above, unread = (dbm[:, None] >= limits_dbm).astype(np.float64), np.isnan(dbm)
    above[unread] = 1 if unread.all() else above[~unread].mean(axis=0)
    above[:, limits_dbm == NO_SIGNAL_LIMIT_DBM] = 1
    return Senders(tokens[by_address.first_rows], dbm, above)


def find_unjoined(stations: Senders, scanning: Scanning) -> Unjoined:
    # A station that probes under its own address is known to be in both counts.
    by_scan = scanning.counted.copy()
    by_scan[scanning.of_burst[np.isin(scanning.tokens, stations.tokens)]] = 0
    others = stations.in_range * ~np.isin(stations.tokens, scanning.tokens)[:, None]

    # The lasting address of a device that has joined is the one that it joined with, so these have not.
    may_have_joined = by_scan * ~scanning.certain[:, None]
    clusters, dbm = Groups(scanning.cluster), np.fmax.reduce(scanning.rssi_dbm, axis=1)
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
