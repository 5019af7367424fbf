"""Recognises fixed equipment, such as printers: an address heard across 18 hours, never 3 hours silent."""

import numpy as np

from sniffd.counting.groups import Groups, Mask, is_among
from sniffd.counting.window.alignment import current_tokens
from sniffd.counting.window.rolling import BurstTable, concatenate
from sniffd.counting.window.tokens import KEY_OVERLAP_SECONDS

FIXED_AFTER_SECONDS = 18 * 3600  # longer than anyone's working day
FORGOTTEN_AFTER_SECONDS = KEY_OVERLAP_SECONDS  # a longer silence could not be bridged at a key rotation
MAX_ADDRESSES = 20_000

_RECORD = np.dtype([("address", "u8"), ("first", "f8"), ("last", "f8"), ("rssi_dbm", "f8")])


class Equipment:
    """Records for each token when it was first and last heard, and its mean signal at all sniffers."""

    def __init__(self) -> None:
        self._records = self._fixed = np.empty(0, _RECORD)

    def update(self, bursts: BurstTable, now: float) -> None:
        """Takes a window's aligned bursts. Windows may overlap."""
        heard = np.empty(len(bursts), _RECORD)
        heard["address"], heard["rssi_dbm"] = bursts["address"], bursts["rssi_dbm"]
        heard["first"], heard["last"] = bursts["start"], bursts["end"]
        self.expire(now)
        known = self._records
        known["address"] = current_tokens(known["address"], bursts)
        heard_again = is_among(known["address"], heard["address"])
        rows = concatenate([known.compress(heard_again), heard])
        by_address = Groups(rows["address"])
        records = rows.take(by_address.first_rows)
        records["first"], records["last"] = -by_address.max(-rows["first"]), by_address.max(rows["last"])
        # The old record weighs as much as one burst, so the signal follows a device that is moved.
        records["rssi_dbm"] = by_address.mean(rows["rssi_dbm"])
        records = concatenate([known.compress(~heard_again), records])
        if len(records) > MAX_ADDRESSES:
            # The longest spans from first to last are kept, in whole minutes; among equals, the most recent.
            ranking = np.lexsort([records["last"], (records["last"] - records["first"]) // 60])
            records = records[np.sort(ranking[-MAX_ADDRESSES:])]
        self._records = records
        self._fixed = records.compress(records["last"] - records["first"] >= FIXED_AFTER_SECONDS)

    def expire(self, now: float) -> None:
        self._records, self._fixed = (
            rows.compress(rows["last"] > now - FORGOTTEN_AFTER_SECONDS)
            for rows in (self._records, self._fixed)
        )

    def is_fixed(self, bursts: BurstTable) -> Mask:
        """For each burst, whether fixed equipment sent it."""
        return is_among(bursts["address"], self._fixed["address"])

    def count(self, min_rssi_dbm: int) -> int:
        """The fixed devices in range, including those that are silent in this window or have no reading."""
        return int((~(self._fixed["rssi_dbm"] < min_rssi_dbm)).sum())
