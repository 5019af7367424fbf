"""A site's map from devices to people."""

import math
from collections.abc import Sequence

import numpy as np

from sniffd.counting.estimator import Estimate
from sniffd.settings.counting import Calibration


def to_people(devices: float, known_devices: Sequence[float], known_people: Sequence[float]) -> float:
    """Straight lines between the known points; past the last, people grow in proportion to devices."""
    if devices > known_devices[-1]:
        return known_people[-1] * devices / known_devices[-1]
    return float(np.interp(devices, known_devices, known_people))


def error_scale(people: float) -> float:
    """Each person brings a random number of devices, so the error grows with √people."""
    return math.sqrt(people + 1)


def people_with_range(
    calibration: Calibration, devices: float, devices_low: float, devices_high: float
) -> tuple[float, float, float]:
    """(people, low, high). Without a fitted spread, the ends of the devices' range are mapped."""
    people, low, high = (
        to_people(count, calibration.devices, calibration.people)
        for count in (devices, devices_low, devices_high)
    )
    if calibration.spread is None:
        return people, low, high
    margin = calibration.spread * error_scale(people)
    return people, max(people - margin, 0), people + margin


def people_of(estimate: Estimate, calibration: Calibration, limit_dbm: int) -> tuple[float, float, float]:
    """Format 1 maps the count from probe requests alone, without the fixed equipment.

    Later ones map counts with the equipment in them, which are the same before and after it is recognised.
    `limit_dbm` is for formats 1 and 2, which have no signal limit of their own.
    """
    probing, limit_dbm = estimate.probing, calibration.signal_limit_dbm or limit_dbm
    devices = probing.devices
    if calibration.format_version > 1:
        joined = estimate.joined_above[limit_dbm] if estimate.joined_above else 0
        devices = estimate.probing_above[limit_dbm] + calibration.joined_weight * joined
    low, high = (max(devices + end - probing.devices, 0) for end in (probing.low, probing.high))
    return people_with_range(calibration, devices, low, high)
