"""How many devices sent the bursts in a window, with a range, and without the fixed equipment."""

from dataclasses import dataclass

import numpy as np

from sniffd.counting.alignment import align
from sniffd.counting.equipment import Equipment
from sniffd.counting.groups import Groups, Values
from sniffd.counting.smoothing import Steadier
from sniffd.counting.window import WindowView
from sniffd.counting.window_count import survey
from sniffd.tick import SIGNAL_LIMITS_DBM

# Fitted, so that the range covers the truth 80% of the time: docs/method.md has the command.
MARGIN = {"per_root_device": 0.22, "per_device": 0.2}


@dataclass(frozen=True)
class Estimate:
    devices: float
    low: float
    high: float
    fixed_devices: float
    devices_above: dict[int, float]
    addresses: int
    signatures: int


class Estimator:
    """From window to window it remembers the fixed equipment, and a running mean of the count."""

    def __init__(self, min_rssi_dbm: int, steady: bool = True) -> None:
        self._min_rssi_dbm = min_rssi_dbm
        self._equipment = Equipment()
        self._steadier = Steadier() if steady else None

    def estimate(self, window: WindowView) -> Estimate:
        bursts = align(window.bursts)
        self._equipment.observe(bursts, window.now)
        addresses, signatures = len(Groups(bursts["address"])), len(Groups(bursts["signature"]))
        bursts = bursts[~self._equipment.sent(bursts)]
        limits_dbm = np.array([self._min_rssi_dbm, *SIGNAL_LIMITS_DBM])
        counts = np.zeros(len(limits_dbm))
        if len(bursts):
            found = survey(bursts, window.listened_seconds)
            counts = found.multiplicity.devices() @ found.shares_within(limits_dbm)
        if self._steadier:
            counts = self._steadier.follow(counts, window.now, window.listened_seconds)
        devices, *above = counts.tolist()
        either_way = float(margin(devices, **MARGIN))
        return Estimate(
            devices=devices,
            low=max(devices - either_way, 0.0),
            high=devices + either_way,
            fixed_devices=float(self._equipment.count(self._min_rssi_dbm)),
            devices_above=dict(zip(SIGNAL_LIMITS_DBM, above, strict=True)),
            addresses=addresses,
            signatures=signatures,
        )


def margin(devices: Values | float, per_root_device: float, per_device: float) -> Values:
    """Errors in different clusters partly cancel; an error in the weights does not."""
    return np.hypot(per_root_device * np.sqrt(devices), per_device * devices)
