"""How long each source has kept its place, as its signal shows. Equipment does, and a phone does not."""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.background.sources import SOURCE, Sources
from sniffd.counting.groups import Floats, Groups, is_among
from sniffd.counting.window.alignment import current_tokens
from sniffd.counting.window.rolling import BurstTable, concatenate
from sniffd.counting.window.tokens import KEY_OVERLAP_SECONDS

FORGOTTEN_AFTER_SECONDS = KEY_OVERLAP_SECONDS  # a longer silence could not be bridged at a key rotation
MAX_SOURCES = 20_000

_FIXED_AFTER_SECONDS = 18 * 3600  # longer than anyone's working day
_SAME_PLACE_DB = 4  # the Brno lab's computers keep to this in 95% of windows, even in class
_AWAY_COST = 5  # a minute at another place takes back five at its own
_MEMORY_SECONDS = 6 * 3600

# A source as it was last heard, with its usual signal and the time that it has to its credit there.
Records = NDArray[np.void]
_RECORD = np.dtype([*SOURCE.descr, ("place_dbm", "f8"), ("steady_seconds", "f8")])


def seconds_needed(records: Records) -> Floats:
    """To be equipment. Phones have local addresses, and one may well lie on a table for a day."""
    return np.where(records["local"], 2.0, 1.0) * _FIXED_AFTER_SECONDS


class Places:
    def __init__(self) -> None:
        self.records: Records = np.empty(0, _RECORD)

    def expire(self, now: float) -> None:
        self.records = self.records.compress(self.records["last"] > now - FORGOTTEN_AFTER_SECONDS)

    def renew_tokens(self, bursts: BurstTable) -> None:
        self.records["key"] = current_tokens(self.records["key"], bursts)

    def update(self, heard: Sources) -> Records:
        """Takes a window's sources, and returns their records in the same order. Windows may overlap."""
        new = np.empty(len(heard), _RECORD)
        new[list(SOURCE.fields or ())] = heard
        new["place_dbm"], new["steady_seconds"] = heard["dbm"], heard["last"] - heard["first"]
        again = is_among(self.records["key"], heard["key"])
        if again.any():
            old = self.records.compress(again)
            rows = Groups(np.append(heard["key"], old["key"])).labels[len(heard) :]
            new.put(rows, _continued(old, new.take(rows)))
        records = concatenate([self.records.compress(~again), new])
        if len(records) > MAX_SOURCES:
            # The steadiest are kept, in whole minutes; among equals, the most recent.
            records = records[np.lexsort([records["last"], records["steady_seconds"] // 60])[-MAX_SOURCES:]]
        self.records = records
        return new


def _continued(old: Records, new: Records) -> Records:
    seconds, offset_db = np.maximum(new["last"] - old["last"], 0), new["dbm"] - old["place_dbm"]
    unread = np.isnan(offset_db)
    # Without a signal no move would show, so what may be a phone gains nothing.
    gain = np.where(unread, ~new["local"], 1)
    away = (abs(offset_db) > _SAME_PLACE_DB) | new["scattered"]
    steady = old["steady_seconds"] + seconds * np.where(away, -_AWAY_COST, gain)
    weight = seconds / np.maximum(np.minimum(old["steady_seconds"], _MEMORY_SECONDS) + seconds, 1)
    place_dbm = old["place_dbm"] + np.where(away | unread, 0, weight * offset_db)
    new["place_dbm"] = np.where((steady <= 0) | np.isnan(place_dbm), new["dbm"], place_dbm)
    new["steady_seconds"] = steady.clip(0, seconds_needed(new) + _MEMORY_SECONDS)
    new["kind"], new["joined"] = np.minimum(old["kind"], new["kind"]), old["joined"] | new["joined"]
    return new
