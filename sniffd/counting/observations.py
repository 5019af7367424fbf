"""Merges bursts into sightings, each of which is one device for certain, or nearly so.

An address that lasts is a sighting, however often it is heard. A phone that randomizes uses an address
for one scan, or for one channel of it; so for brief addresses a sighting is a scan. What an address does
decides which kind it is, since some phones set the local bit at random.
"""

from dataclasses import dataclass

import numpy as np

from sniffd.counting.ablation import Ingredients
from sniffd.counting.features import Traits, join_signatures, traits
from sniffd.counting.groups import Flags, Groups, Rows, Values
from sniffd.counting.window import BurstTable

LASTING_SECONDS = 20.0
_SCAN_GAP_SECONDS = 0.6
_SCAN_GAP_SHARE = 0.3  # of a model's mean gap: in a crowd, near neighbours are mostly different phones


@dataclass(frozen=True)
class Sightings:
    """One row each, in order of time."""

    start: Values
    lasting: Flags
    factory: Flags  # lasting, and not marked as made up
    traits: Traits
    signal_dbm: Values  # a column for each sniffer; NaN where it heard nothing
    ifat_seconds: Values  # NaN where every burst was a single frame
    of_burst: Rows  # for each burst, the row that it went into

    @property
    def strongest_dbm(self) -> Values:
        return np.asarray(np.fmax.reduce(self.signal_dbm, axis=1))


def find_sightings(bursts: BurstTable, listened_seconds: float, uses: Ingredients) -> Sightings:
    """`bursts` are aligned, and there is at least one."""
    order = np.argsort(bursts["start"], kind="stable")
    bursts = bursts[order]
    addresses = Groups(bursts["address"])
    signatures = join_signatures(bursts["signature"], addresses)[addresses.first]
    address_traits = traits(signatures, uses)
    start, end = bursts["start"][addresses.first], addresses.max(bursts["end"])
    lasting = end - start > LASTING_SECONDS
    scans = _scans(Groups(address_traits).apart(lasting), start, end, listened_seconds)
    sightings = Groups(scans.of_row[addresses.of_row])
    gaps = bursts["frames"] - 1.0
    return Sightings(
        start=start[scans.first],
        lasting=lasting[scans.first],
        factory=(lasting & ~bursts["local"][addresses.first])[scans.first],
        traits=address_traits[scans.first],
        # The strongest, since a scan is also heard faintly while it is on the neighbouring channels.
        signal_dbm=scans.max(addresses.mean(_signal_by_sniffer(bursts))),
        ifat_seconds=sightings.mean((bursts["end"] - bursts["start"]) / np.where(gaps, gaps, np.nan)),
        of_burst=sightings.of_row[np.argsort(order)],
    )


def _signal_by_sniffer(bursts: BurstTable) -> Values:
    sniffers = Groups(bursts["sniffer"])
    signal = np.full((len(bursts), len(sniffers)), np.nan)
    signal[np.arange(len(bursts)), sniffers.of_row] = bursts["rssi_dbm"]
    return signal


def _scans(models: Groups, start: Values, end: Values, listened_seconds: float) -> Groups:
    """Groups the addresses of one model that follow each other closely."""
    order = np.argsort(models.of_row, kind="stable")
    model = models.of_row[order]
    longest_gap = np.minimum(_SCAN_GAP_SECONDS, _SCAN_GAP_SHARE * listened_seconds / models.sizes[model])
    goes_on = (np.diff(model) == 0) & (start[order][1:] - end[order][:-1] < longest_gap[1:])
    return Groups(np.cumsum(np.append(0, ~goes_on))[np.argsort(order)])
