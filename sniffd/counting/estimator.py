"""How many devices sent the bursts in a window, with a range, and without the fixed equipment."""

from dataclasses import dataclass

import numpy as np

from sniffd.counting.alignment import align
from sniffd.counting.clustering import cluster_bursts
from sniffd.counting.equipment import Equipment
from sniffd.counting.groups import Groups
from sniffd.counting.model import shipped_model
from sniffd.counting.ranges import ends, margin, with_unheard
from sniffd.counting.signal_faults import SignalFaults
from sniffd.counting.smoothing import MovingAverage
from sniffd.counting.window import WindowView
from sniffd.tick import SIGNAL_LIMITS_DBM


@dataclass(frozen=True)
class Estimate:
    devices: float
    low: float
    high: float
    fixed_devices: float
    devices_above: dict[int, float]  # what `devices` would be at each signal limit, in dBm
    addresses: int  # distinct in the whole window, at any signal and with the fixed equipment
    signatures: int  # likewise
    signal_stuck: bool  # at some sniffer
    signal_absent: bool


class Estimator:
    """Takes a room's windows in order. Between them it remembers the fixed equipment and a moving average."""

    def __init__(self, min_rssi_dbm: int, smooth: bool = True) -> None:
        self._min_rssi_dbm = min_rssi_dbm
        self._model = shipped_model()
        self._equipment = Equipment()
        self._signal_faults = SignalFaults()
        self._average = MovingAverage() if smooth else None

    def estimate(self, window: WindowView) -> Estimate:
        bursts, stuck = align(window.bursts), self._signal_faults.find_stuck(window.bursts)
        bursts["rssi_dbm"][stuck] = np.nan
        self._equipment.update(bursts, window.now)
        addresses, signatures = len(Groups(bursts["address"])), len(Groups(bursts["signature"]))
        bursts = bursts[~self._equipment.is_fixed(bursts)]
        limits_dbm = np.array([self._min_rssi_dbm, *SIGNAL_LIMITS_DBM])
        counts, relative_margin = np.zeros(len(limits_dbm)), 0.0  # the devices at each limit
        if len(bursts):
            # Bursts of any signal are clustered. The limit then keeps a part of each cluster.
            by_cluster, doubt = cluster_bursts(bursts, window.listened_seconds).count(self._model, limits_dbm)
            counts = by_cluster.sum(axis=0)
            relative_margin = float(margin(doubt @ doubt, doubt.sum(), self._model.range)) / max(counts[0], 1)
        if self._average:
            counts = self._average.update(counts, window.now, window.listened_seconds)
        devices, *above = counts.tolist()
        low, high = ends(devices, relative_margin)
        return Estimate(
            devices=devices,
            low=float(low),
            high=with_unheard(float(high), window.listened_fraction, self._model.range),
            fixed_devices=float(self._equipment.count(self._min_rssi_dbm)),
            devices_above=dict(zip(SIGNAL_LIMITS_DBM, above, strict=True)),
            addresses=addresses,
            signatures=signatures,
            signal_stuck=bool(stuck.any()),
            signal_absent=self._signal_faults.absent,
        )
