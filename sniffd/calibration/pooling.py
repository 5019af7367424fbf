"""Lets a room with too few head counts for a fit of its own start from those of a hub's other rooms."""

from collections.abc import Sequence

import numpy as np

from sniffd.calibration.acceptance import Verdict
from sniffd.calibration.fit import COVERAGE, CalibrationData, CalibrationFit
from sniffd.counting.people import error_scale
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration

FEWEST_IN_USE = 3  # occasions with people in the room itself
_MIN_GAIN = 0.2  # so few head counts could give a smaller one by luck


def borrow(own: Verdict, others: Sequence[CalibrationData], limit_dbm: int) -> Verdict:
    """Takes the others' people per device, if that predicts rooms which it has not seen.

    It must beat taking each device for a person on this room's head counts, and on the others' when each is
    left out in turn. Only the ratio is taken, since a signal limit and a curve belong to one room's walls.
    """
    if not own.needed or not (data := own.data) or data.only(data.people > 0).occasions < FEWEST_IN_USE:
        return own
    limit = min(data.counted_above, key=lambda each: abs(each - limit_dbm))
    others = [other for other in others if limit in other.counted_above and other.counted_above[limit].any()]
    if not others or (len(others) > 1 and not _carries_over(others, limit)):
        return own
    ratio = _people_per_device(others, limit)
    estimates = ratio * data.counted_above[limit]
    error, error_of_devices = data.error_of(estimates), data.error_of_devices(limit_dbm)
    if error >= (1 - _MIN_GAIN) * error_of_devices:
        return own
    calibration = Calibration(
        format_version=CALIBRATION_FORMAT,
        signal_limit_dbm=limit,
        devices=(0, 1),
        people=(0, ratio),
        spread=_spread([data, *others], ratio, limit),
    )
    text = (
        f"Calibrated for now from the head counts of {len(others)} other room{'s' * (len(others) > 1)}. "
        f"On this room's it is off by {error:.1f} people on average, against {error_of_devices:.1f} without "
        f"it. For a fit of its own, {own.text}"
    )
    return own._replace(text=text, fit=CalibrationFit(limit, calibration, error))


def _people_per_device(rooms: Sequence[CalibrationData], limit: int) -> float:
    """The median room's, so that one with many neighbours or head counts does not decide."""
    return round(float(np.median([room.people.sum() / room.counted_above[limit].sum() for room in rooms])), 3)


def _carries_over(rooms: Sequence[CalibrationData], limit: int) -> bool:
    def gain(room: CalibrationData) -> float:
        ratio = _people_per_device([other for other in rooms if other is not room], limit)
        return room.error_of_devices(limit) - room.error_of(ratio * room.counted_above[limit])

    return sum(map(gain, rooms)) > 0


def _spread(rooms: Sequence[CalibrationData], ratio: float, limit: int) -> float:
    estimates = ratio * np.concatenate([room.counted_above[limit] for room in rooms])
    errors = np.abs(estimates - np.concatenate([room.people for room in rooms]))
    return round(float(np.quantile(errors / list(map(error_scale, estimates)), COVERAGE)), 2)
