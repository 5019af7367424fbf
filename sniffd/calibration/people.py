"""A site's map from devices to people."""

import logging
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from sniffd.counting.model import shipped_model
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)


@cache  # once for each calibration
def note_if_outdated(calibration: Calibration) -> None:
    if calibration.estimator != shipped_model().version:
        log.info(
            "the calibration was made with another version of the estimator; calibrating again would help"
        )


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
