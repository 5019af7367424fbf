"""How many devices sent the bursts in a window, with a range, and without the fixed equipment."""

from dataclasses import dataclass

import numpy as np

from sniffd.counting.alignment import align
from sniffd.counting.clustering import cluster_bursts
from sniffd.counting.equipment import Equipment
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.signal_faults import SignalFaults
from sniffd.counting.smoothing import MovingAverage
from sniffd.counting.window import WindowView
from sniffd.tick import SIGNAL_LIMITS_DBM

# Fitted so that the range of an unsmoothed count holds the truth 80% of the time: see docs/method.md.
MARGIN = {"per_sqrt_device": 0.22, "per_device": 0.2}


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
        self._equipment = Equipment()
        self._signal_faults = SignalFaults()
        self._average = MovingAverage() if smooth else None

    def estimate(self, window: WindowView) -> Estimate:
        bursts = align(window.bursts)
        self._signal_faults.update(window.bursts)
        bursts["rssi_dbm"][np.isin(bursts["sniffer"], self._signal_faults.stuck)] = np.nan
        self._equipment.update(bursts, window.now)
        addresses, signatures = len(Groups(bursts["address"])), len(Groups(bursts["signature"]))
        bursts = bursts[~self._equipment.is_fixed(bursts)]
        limits_dbm = np.array([self._min_rssi_dbm, *SIGNAL_LIMITS_DBM])
        counts = np.zeros(len(limits_dbm))  # the devices at each limit
        if len(bursts):
            # Bursts of any signal are clustered. The limit then keeps a fraction of each subcluster.
            clustering = cluster_bursts(bursts, window.listened_seconds)
            counts = clustering.multiplicity.devices() @ clustering.fraction_in_range(limits_dbm)
        if self._average:
            counts = self._average.update(counts, window.now, window.listened_seconds)
        devices, *above = counts.tolist()
        half_width = float(margin(devices, **MARGIN))
        return Estimate(
            devices=devices,
            low=max(devices - half_width, 0.0),
            high=devices + half_width,
            fixed_devices=float(self._equipment.count(self._min_rssi_dbm)),
            devices_above=dict(zip(SIGNAL_LIMITS_DBM, above, strict=True)),
            addresses=addresses,
            signatures=signatures,
            signal_stuck=bool(self._signal_faults.stuck),
            signal_absent=bool(self._signal_faults.absent),
        )


def margin(devices: Floats | float, per_sqrt_device: float, per_device: float) -> Floats:
    """Half of high - low. It joins a random error, which grows with √devices, and a proportional one."""
    return np.hypot(per_sqrt_device * np.sqrt(devices), per_device * devices)
