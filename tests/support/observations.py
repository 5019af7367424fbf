"""Made-up head counts, for the model alone."""

from sniffd.calibration.device_counts import DeviceCounts
from sniffd.calibration.model import Observation, Usual
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.counting.people import people_of

USUAL, HOUR, DAY = Usual(-75), 3600, 86_400


def heard(devices, joined=None):
    """`devices` is a number for every signal limit, or a mapping by limit."""
    above = devices if isinstance(devices, dict) else dict.fromkeys(SIGNAL_LIMITS_DBM, devices)
    if joined is None:
        return DeviceCounts(above, above)
    both = {limit: count + joined for limit, count in above.items()}
    return DeviceCounts(both, above, dict.fromkeys(above, joined))


def observed(pairs, apart=DAY, start=0):
    """From (people, devices), or (people, devices, joined devices)."""
    return [Observation(start + apart * at, row[0], heard(*row[1:])) for at, row in enumerate(pairs)]


def said(calibration, devices, time=0):
    return people_of(calibration, heard(devices), time)
