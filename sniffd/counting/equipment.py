"""Recognises devices that never leave, such as printers and televisions, by an address that stays."""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.alignment import current_tokens
from sniffd.counting.groups import Flags, Groups
from sniffd.counting.tokens import KEY_OVERLAP_SECONDS
from sniffd.counting.window import BurstTable

FIXED_AFTER_SECONDS = 18 * 3600  # longer than anyone's working day
FORGOTTEN_AFTER_SECONDS = KEY_OVERLAP_SECONDS
MAX_STAYS = 20_000

_STAY = np.dtype([("address", "u8"), ("since", "f8"), ("until", "f8"), ("rssi_dbm", "f8")])


class Equipment:
    """Remembers, by token, since when each address has been heard without a long silence."""

    def __init__(self) -> None:
        self._stays = np.empty(0, _STAY)

    def observe(self, bursts: BurstTable, now: float) -> None:
        """`bursts` are aligned. To be given the same burst again changes nothing."""
        heard = np.empty(len(bursts), _STAY)
        heard["address"], heard["rssi_dbm"] = bursts["address"], bursts["rssi_dbm"]
        heard["since"], heard["until"] = bursts["start"], bursts["end"]
        known = self._stays[self._stays["until"] > now - FORGOTTEN_AFTER_SECONDS]
        known["address"] = current_tokens(known["address"], bursts)
        rows = np.concatenate([known, heard])
        addresses = Groups(rows["address"])
        stays = rows[addresses.first]
        stays["since"], stays["until"] = -addresses.max(-rows["since"]), addresses.max(rows["until"])
        stays["rssi_dbm"] = addresses.mean(rows["rssi_dbm"])
        if len(stays) > MAX_STAYS:
            # Of the addresses that were heard just once, the oldest go first.
            worth = np.lexsort([stays["until"], (stays["until"] - stays["since"]) // 60])
            stays = stays[np.sort(worth[-MAX_STAYS:])]
        self._stays = stays

    def sent(self, bursts: BurstTable) -> Flags:
        return np.isin(bursts["address"], self._fixed()["address"])

    def count(self, min_rssi_dbm: int) -> int:
        """Also those that are silent just now."""
        return int(np.sum(~(self._fixed()["rssi_dbm"] < min_rssi_dbm)))

    def _fixed(self) -> NDArray[np.void]:
        return np.compress(self._stays["until"] - self._stays["since"] >= FIXED_AFTER_SECONDS, self._stays)
