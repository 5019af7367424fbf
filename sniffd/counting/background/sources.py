"""Sums up a window's bursts by what sent them: an address, or all the addresses of one kind of device."""

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.clusters.signatures import kind_codes
from sniffd.counting.groups import Groups
from sniffd.counting.window.bursts import STATION
from sniffd.counting.window.rolling import BurstTable, strongest_mean_dbm

NO_KIND = 2**32  # of data frames, which have no signature; it is above every code of a kind
_NEAREST_DB = 10
_MAX_SPREAD_DB = 3

Sources = NDArray[np.void]
SOURCE = np.dtype(
    [
        ("key", "u8"),  # an address's token, or the code of a kind
        ("kind", "i8"),
        ("local", "?"),
        ("joined", "?"),  # it sends data frames
        ("first", "f8"),
        ("last", "f8"),
        ("dbm", "f8"),  # the mean signal at the sensor that hears it best, or NaN
        ("addresses", "f8"),
        ("scattered", "?"),  # its signals come from several places
    ]
)


def by_address(bursts: BurstTable) -> tuple[Sources, Groups]:
    """A row for each address, and the bursts that each row stands for."""
    groups = Groups(bursts["address"])
    sources = np.zeros(len(groups), SOURCE)
    if not len(bursts):
        return sources, groups
    is_data = (bursts["signature"] == STATION).all(axis=1)
    sources["key"], sources["local"] = (bursts[name][groups.first_rows] for name in ("address", "local"))
    # Some devices send several signatures. The lowest code stands for them, in whatever order they come.
    sources["kind"] = groups.min(np.where(is_data, NO_KIND, kind_codes(bursts["signature"])))
    sources["joined"], sources["addresses"] = groups.sum(is_data) > 0, 1
    sources["first"], sources["last"] = groups.min(bursts["start"]), groups.max(bursts["end"])
    sources["dbm"] = strongest_mean_dbm(bursts, groups)
    return sources, groups


def sum_by_kind(addresses: Sources) -> Sources:
    """A row for each kind that scans, from its strongest addresses, so that a distant twin does not count."""
    rows = addresses.compress(~addresses["joined"] & ~np.isnan(addresses["dbm"]))
    if not len(rows):
        return rows
    kinds = Groups(rows["kind"])
    rows = rows.compress(rows["dbm"] >= kinds.max(rows["dbm"])[kinds.labels] - _NEAREST_DB)
    kinds = Groups(rows["kind"])
    sources = rows.take(kinds.first_rows)
    sources["key"], sources["local"], sources["addresses"] = sources["kind"], True, kinds.sizes
    sources["first"], sources["last"] = kinds.min(rows["first"]), kinds.max(rows["last"])
    sources["dbm"] = kinds.mean(rows["dbm"])
    sources["scattered"] = kinds.mean(kinds.deviations(rows["dbm"]) ** 2) > _MAX_SPREAD_DB**2
    return sources
