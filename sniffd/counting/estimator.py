"""How many devices sent the bursts in a window, with a range, and without the fixed equipment."""

import math
from dataclasses import dataclass

import numpy as np

from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.counting.background.equipment import Equipment, Fixed
from sniffd.counting.background.profiles import Background
from sniffd.counting.background.sources import by_address
from sniffd.counting.background.stays import Stays
from sniffd.counting.groups import Floats
from sniffd.counting.model import Model, shipped_model
from sniffd.counting.ranges import Count, ends, with_unheard
from sniffd.counting.smoothing import MovingAverage
from sniffd.counting.window.alignment import align
from sniffd.counting.window.rolling import BurstTable, WindowView
from sniffd.counting.window.signal_faults import SignalFaults
from sniffd.counting.window_count import PreparedWindow, WindowCount, count_windows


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
    addresses: int
    signatures: int
    signal_stuck: bool
    signal_absent: bool


class Estimator:
    """Takes a room's windows in order. Between them it remembers equipment, stays and moving averages.

    `prepare_window` may run ahead of `finish`, so that several windows can be counted at once in between.
    """

    def __init__(
        self,
        min_rssi_dbm: int,
        smooth: bool = True,
        learn_equipment: bool = True,
        model: Model | None = None,
        background: Background | None = None,
    ) -> None:
        self._limits = [min_rssi_dbm, *SIGNAL_LIMITS_DBM]
        self._limits_dbm = np.array(self._limits)
        self._model = model or shipped_model()
        self.equipment = Equipment(background or Background(), min_rssi_dbm)
        self._learn_equipment, self._stays = learn_equipment, Stays(min_rssi_dbm)
        self._signal_faults = SignalFaults()
        self._average = MovingAverage() if smooth else None

    def estimate(self, window: WindowView, stations: BurstTable | None = None) -> Estimate:
        prepared = self.prepare_window(window, stations)
        return self.finish(window, prepared, count_windows([prepared])[0])

    def set_limit(self, min_rssi_dbm: int) -> None:
        """The moving average goes on from that of the new limit. Stays are weighed anew, from the window."""
        self._limits = [min_rssi_dbm, *SIGNAL_LIMITS_DBM]
        self._limits_dbm = np.array(self._limits)
        self.equipment.min_rssi_dbm, self._stays = min_rssi_dbm, Stays(min_rssi_dbm)
        if self._average:
            usual = np.eye(len(self._limits))[:, 1:]
            self._average.mix(np.array([np.interp(self._limits, SIGNAL_LIMITS_DBM, row) for row in usual]))

    def expire(self, now: float) -> None:
        self.equipment.expire(now)
        self._stays.expire(now)

    def prepare_window(self, window: WindowView, stations: BurstTable | None) -> PreparedWindow:
        """`stations` are the window's bursts of data frames, if those are read."""
        bursts, stuck = align(window.bursts, stations), self._signal_faults.find_stuck(window.bursts)
        for sensor in stuck:
            bursts["rssi_dbm"][bursts["sensor"] == sensor] = np.nan
        heard, addresses = by_address(bursts)
        fixed = Fixed(np.full(len(heard), -1), 0)
        if self._learn_equipment:
            fixed = self.equipment.update(bursts, heard, window.now, window.listened_seconds)
        fixed_device = fixed.device[addresses.labels]
        senders = np.where(fixed_device < 0, addresses.labels, -1)
        return PreparedWindow(
            bursts=bursts,
            fixed_device=fixed_device,
            first_station=None if stations is None else len(window.bursts),
            listened_seconds=window.listened_seconds,
            limits_dbm=self._limits_dbm,
            model=self._model,
            fixed_devices=fixed.in_range,
            stayed_at=self._stays.update(bursts, senders, heard, window.now),
            signal_stuck=bool(stuck),
            signal_absent=self._signal_faults.absent,
        )

    def finish(self, window: WindowView, prepared: PreparedWindow, count: WindowCount) -> Estimate:
        counts = np.array([count.probing, count.unjoined.devices, count.probing + count.fixed_probing])
        if self._average:
            counts = self._average.update(counts, window.now, window.listened_seconds)
        probing, added, probing_with_fixed = counts[0], np.minimum(counts[1], counts[0]), counts[2]

        alone, scanning = (
            self._with_range(each[0], count.relative_margin, window) for each in (probing, added)
        )
        below = math.hypot(scanning.devices - scanning.low, count.unjoined.fewer)
        above = math.hypot(scanning.high - scanning.devices, count.unjoined.more)
        joined, stations_read = float(count.joined[0]), prepared.first_station is not None
        devices = joined + scanning.devices
        return Estimate(
            total=Count(devices, joined + max(scanning.devices - below, 0), devices + above),
            probing=alone,
            joined_devices=joined if stations_read else None,
            fixed_devices=float(prepared.fixed_devices),
            devices_above=self._by_limit(count.joined + added),
            probing_above=self._by_limit(probing_with_fixed),
            joined_above=self._by_limit(count.joined + count.fixed_joined) if stations_read else None,
            addresses=count.addresses,
            signatures=count.signatures,
            signal_stuck=prepared.signal_stuck or count.few_signal_values,
            signal_absent=prepared.signal_absent or count.readings_lacking,
        )

    def _with_range(self, devices: float, relative_margin: float, window: WindowView) -> Count:
        low, high = ends(devices, relative_margin)
        return Count(
            float(devices), low, with_unheard(high, window.listened_fraction, self._model.unheard_exponent)
        )

    def _by_limit(self, counts: Floats) -> dict[int, float]:
        return dict(zip(self._limits, counts.tolist(), strict=True))
