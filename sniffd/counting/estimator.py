"""How many devices sent the bursts in a window, with a range, and without the fixed equipment."""

import math
from dataclasses import dataclass

import numpy as np

from sniffd.counting.alignment import align
from sniffd.counting.clustering import cluster_bursts
from sniffd.counting.equipment import Equipment
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.joined import Unjoined, find_unjoined, senders_of
from sniffd.counting.model import shipped_model
from sniffd.counting.ranges import ends, margin, with_unheard
from sniffd.counting.signal_faults import SignalFaults
from sniffd.counting.smoothing import MovingAverage
from sniffd.counting.window import BurstTable, WindowView
from sniffd.tick import SIGNAL_LIMITS_DBM


@dataclass(frozen=True)
class Count:
    devices: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """Each mapping is by signal limit in dBm, and also has the limit that is in use."""

    total: Count
    probing: Count  # from probe requests alone
    joined_devices: float | None
    fixed_devices: float
    devices_above: dict[int, float]
    # These two include the fixed equipment that was heard, so they stay the same when it is recognised.
    probing_above: dict[int, float]
    joined_above: dict[int, float] | None
    addresses: int  # distinct among the window's probe requests, at any signal and with the fixed equipment
    signatures: int  # likewise
    signal_stuck: bool  # at some sniffer
    signal_absent: bool


class Estimator:
    """Takes a room's windows in order. Between them it remembers the fixed equipment and moving averages."""

    def __init__(self, min_rssi_dbm: int, smooth: bool = True, learn_equipment: bool = True) -> None:
        self._limits = [min_rssi_dbm, *SIGNAL_LIMITS_DBM]
        self._limits_dbm = np.array(self._limits)
        self._model = shipped_model()
        self._equipment, self._learn_equipment = Equipment(), learn_equipment
        self._signal_faults = SignalFaults()
        self._average = MovingAverage() if smooth else None

    def estimate(self, window: WindowView, stations: BurstTable | None = None) -> Estimate:
        """`stations` are the window's bursts of data frames, if those are read."""
        bursts, stuck = self._prepare(window, stations)
        is_station = np.arange(len(bursts)) >= len(window.bursts)
        is_fixed = self._equipment.is_fixed(bursts)
        probes = bursts[~is_station & ~is_fixed]

        # Each array has the devices at every limit.
        nobody = np.zeros(len(self._limits))
        senders = (
            senders_of(bursts[is_station & ~is_fixed], self._limits_dbm) if stations is not None else None
        )
        joined = senders.in_range.sum(axis=0) if senders else nobody
        probing, relative_margin, unjoined = nobody, 0.0, Unjoined(nobody, 0, 0)
        if len(probes):
            # Bursts of any signal are clustered. The limit then keeps a part of each cluster.
            clustering = cluster_bursts(probes, window.listened_seconds)
            by_scan, doubt = clustering.count(self._model, self._limits_dbm)
            probing = by_scan.sum(axis=0)
            relative_margin = float(margin(doubt @ doubt, doubt.sum(), self._model.range)) / max(
                probing[0], 1
            )
            unjoined = (
                find_unjoined(senders, probes, clustering, by_scan) if senders else Unjoined(probing, 0, 0)
            )
        counts = np.stack([probing, unjoined.devices, probing + self._heard(bursts[~is_station & is_fixed])])
        if self._average:
            counts = self._average.update(counts, window.now, window.listened_seconds)
        probing, added, probing_with_fixed = counts[0], np.minimum(counts[1], counts[0]), counts[2]

        alone, scanning = (self._with_range(each[0], relative_margin, window) for each in (probing, added))
        total = Count(
            float(joined[0]) + scanning.devices,
            float(joined[0])
            + max(scanning.devices - math.hypot(scanning.devices - scanning.low, unjoined.fewer), 0),
            float(joined[0]) + scanning.devices + math.hypot(scanning.high - scanning.devices, unjoined.more),
        )
        return Estimate(
            total=total,
            probing=alone,
            joined_devices=float(joined[0]) if senders else None,
            fixed_devices=float(self._equipment.count(self._limits[0])),
            devices_above=self._by_limit(joined + added),
            probing_above=self._by_limit(probing_with_fixed),
            joined_above=senders and self._by_limit(joined + self._heard(bursts[is_station & is_fixed])),
            addresses=len(Groups(bursts["address"][~is_station])),
            signatures=len(Groups(window.bursts["signature"])),
            signal_stuck=stuck,
            signal_absent=self._signal_faults.absent,
        )

    def _prepare(self, window: WindowView, stations: BurstTable | None) -> tuple[BurstTable, bool]:
        """The aligned bursts of probe requests and then of stations, and whether a signal is stuck."""
        bursts = align(window.bursts, stations)
        stuck = np.isin(bursts["sniffer"], self._signal_faults.find_stuck(window.bursts))
        bursts["rssi_dbm"][stuck] = np.nan
        if self._learn_equipment:
            self._equipment.update(bursts, window.now)
        return bursts, bool(stuck.any())

    def _heard(self, bursts: BurstTable) -> Floats | float:
        return senders_of(bursts, self._limits_dbm).in_range.sum(axis=0) if len(bursts) else 0

    def _with_range(self, devices: float, relative_margin: float, window: WindowView) -> Count:
        low, high = map(float, ends(devices, relative_margin))
        return Count(float(devices), low, with_unheard(high, window.listened_fraction, self._model.range))

    def _by_limit(self, counts: Floats) -> dict[int, float]:
        return dict(zip(self._limits, counts.tolist(), strict=True))
