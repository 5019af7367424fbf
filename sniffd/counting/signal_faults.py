"""Recognises a driver that gives no signal strength, or the same one for nearly every frame."""

import numpy as np

from sniffd.counting.groups import Groups
from sniffd.counting.window import BurstTable, concatenate, sniffers_in

_LATEST_BURSTS, _MIN_STUCK_BURSTS = 24, 21
# One device that stands still may well keep its signal. So it takes three signatures to fill the list.
_MAX_BURSTS_PER_SIGNATURE = 8
_SEARCHED_BURSTS = 240  # which bounds the time in a crowd
_STILL_STUCK_FRACTION = 0.25
_READING = np.dtype([("start", "d"), ("rssi_dbm", "f"), ("signature", "12I")])


class SignalFaults:
    """Takes a room's windows in order. It judges each sniffer's latest bursts, however long ago."""

    def __init__(self) -> None:
        self._latest: dict[int, BurstTable] = {}
        self._stuck_dbm: dict[int, float] = {}
        self.absent = False

    def find_stuck(self, bursts: BurstTable) -> list[int]:
        """The sniffers whose signal is stuck. Also sets `absent`."""
        stuck, self.absent = [], False
        for sniffer in sniffers_in(bursts):
            own = bursts["sniffer"] == sniffer
            latest = self._update_latest(sniffer, _readings(bursts.compress(own)))
            self.absent |= bool(np.isnan(latest["rssi_dbm"]).all())
            found_dbm = _stuck_level(latest)
            dbm = found_dbm or self._stuck_dbm.get(sniffer, np.nan)
            at_level = own & (bursts["rssi_dbm"] == dbm)
            # The fault lasts for as long as the window holds many such readings. The sniffer's others may be
            # means of real and stuck ones, so they go too.
            if found_dbm or at_level.sum() > _STILL_STUCK_FRACTION * own.sum():
                self._stuck_dbm[sniffer] = dbm
                stuck.append(sniffer)
            else:
                self._stuck_dbm.pop(sniffer, None)
        return stuck

    def _update_latest(self, sniffer: int, bursts: BurstTable) -> BurstTable:
        before = self._latest.get(sniffer, bursts[:0])
        bursts = concatenate([before.compress(before["start"] < bursts["start"].min()), bursts])
        newest = bursts.take(bursts["start"].argsort()[::-1][:_SEARCHED_BURSTS])
        kept = Groups(newest["signature"]).ranks() < _MAX_BURSTS_PER_SIGNATURE
        self._latest[sniffer] = latest = newest.compress(kept)[:_LATEST_BURSTS]
        return latest


def _readings(bursts: BurstTable) -> BurstTable:
    """Without the tokens, as these rows may outlast the window."""
    rows = np.empty(len(bursts), _READING)
    for field in _READING.names or ():
        rows[field] = bursts[field]
    return rows


def _stuck_level(latest: BurstTable) -> float | None:
    middle = np.sort(latest["rssi_dbm"])[len(latest) // 2]
    return float(middle) if np.sum(latest["rssi_dbm"] == middle) >= _MIN_STUCK_BURSTS else None
