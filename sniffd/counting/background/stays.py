"""Weighs the evidence that somebody has stayed in the room, and has not only passed its door."""

import math
from typing import NamedTuple

import numpy as np

from sniffd.counting.background.places import MAX_SOURCES
from sniffd.counting.background.sources import Sources
from sniffd.counting.groups import Indices
from sniffd.counting.window.rolling import BurstTable

# A stay needs a weight of 1. These were tuned on days of the Brno lab and on simulated passers-by.
_WEIGHT_AT_LIMIT, _WEIGHT_PER_DB, _WEIGHT_WITHOUT_SIGNAL = 0.12, 0.04, 0.7
SURELY_INSIDE_DB = 13  # above the limit; one such scan is enough, since a quiet phone may send no other
_MAX_WEIGHT = 1.6
_FADING_SECONDS = 300
_ONE_SCAN_SECONDS = 20
# An address that lasts this long is a stay, if its mean signal is clear of the limit.
_LASTING_SECONDS, _CLEAR_DB = 120, 2
# Part of a crowd at the door is heard above the limit. So the more kinds of device there are just below
# it, the stronger a signal must be to count as inside.
_JUST_OUTSIDE_DB, _USUAL_KINDS_OUTSIDE, _DB_PER_KIND_OUTSIDE = 8, 1, 2


class _Evidence(NamedTuple):
    time: float  # of the latest scan
    earlier: float  # what was left by then of the scans before it
    latest: float


class Stays:
    """Scans in range add up for each kind of device, and data frames for each station. Both fade."""

    def __init__(self, min_rssi_dbm: int) -> None:
        self._min_rssi_dbm = min_rssi_dbm
        self._evidence: dict[int, _Evidence] = {}
        self._read_until = self._stayed_at = -math.inf

    def update(self, bursts: BurstTable, senders: Indices, heard: Sources, now: float) -> float:
        """When a device that stays was last heard. `senders` has each burst's row in `heard`, or -1."""
        limit_dbm = self._min_rssi_dbm + self._crowd_outside_db(heard)
        margin_db = bursts["rssi_dbm"] - limit_dbm
        new = np.flatnonzero((senders >= 0) & (bursts["start"] > self._read_until) & ~(margin_db < 0))
        weights = np.nan_to_num(
            _WEIGHT_AT_LIMIT + _WEIGHT_PER_DB * margin_db[new], nan=_WEIGHT_WITHOUT_SIGNAL
        )
        weights[bursts["rssi_dbm"][new] >= self._min_rssi_dbm + SURELY_INSIDE_DB] = 1
        keys = np.where(heard["joined"], heard["key"], heard["kind"].astype(np.uint64))[senders[new]]
        for scan in sorted(zip(bursts["start"][new].tolist(), keys.tolist(), weights.tolist(), strict=True)):
            self._add(*scan)
        self._read_until = now
        self.expire(now)

        lasting = heard["last"] - heard["first"] >= _LASTING_SECONDS
        lasting &= ~(heard["dbm"] < limit_dbm + _CLEAR_DB)
        rows = senders[senders >= 0]
        self._stayed_at = float(heard["last"][rows[lasting[rows]]].max(initial=self._stayed_at))
        return self._stayed_at

    def expire(self, now: float) -> None:
        since = now - 3 * _FADING_SECONDS
        recent = [(key, each) for key, each in self._evidence.items() if each.time > since]
        self._evidence = dict(recent[:MAX_SOURCES])

    def _crowd_outside_db(self, heard: Sources) -> int:
        below_db = self._min_rssi_dbm - heard["dbm"]
        kinds = len(np.unique(heard["kind"][(below_db > 0) & (below_db < _JUST_OUTSIDE_DB)]))
        return min(_DB_PER_KIND_OUTSIDE * max(kinds - _USUAL_KINDS_OUTSIDE, 0), _JUST_OUTSIDE_DB)

    def _add(self, time: float, key: int, weight: float) -> None:
        known = self._evidence.get(key, _Evidence(-math.inf, 0, 0))
        if time - known.time < _ONE_SCAN_SECONDS:
            known = known._replace(latest=max(known.latest, weight))
        else:
            fading = math.exp((known.time - time) / _FADING_SECONDS)
            known = _Evidence(time, min(known.earlier + known.latest, _MAX_WEIGHT) * fading, weight)
        self._evidence[key] = known
        if known.earlier + known.latest >= 1:
            self._stayed_at = max(self._stayed_at, time)
