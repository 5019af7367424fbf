"""Notices head counts whose times are in another zone than they were read in."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from sniffd.calibration.device_counts import DeviceCounts
from sniffd.calibration.head_counts import Sheet
from sniffd.calibration.typed_times import named_zone
from sniffd.core.errors import UserError
from sniffd.counting.groups import Floats

MAX_SHIFT_SECONDS = 14 * 3600
_SHIFT_STEP_SECONDS = 1800
_FEWEST_COUNTS = 8
_OCCASION_SECONDS = 900  # head counts in one quarter hour are one occasion: they are not independent
# A shift must leave at most this share of the variance that was unexplained, and no more than half of all.
_MAX_SHARE, _MAX_UNEXPLAINED = 0.7, 0.5
_MIN_LIKELIHOOD_RATIO = 1000  # with few head counts, one of the many shifts fits better by chance
_NOISE = 0.02  # of the variance; below it, no shift is better than another


def check_zone(sheet: Sheet, counted: Mapping[int, DeviceCounts]) -> None:
    """Raises UserError if times that give no zone follow the devices far better when moved by half hours."""
    counts, devices_above = sheet.without_zone, {time: each.devices_above for time, each in counted.items()}
    if len(counts) < _FEWEST_COUNTS or len(devices_above) < 2:
        return
    ticks = np.array(sorted(devices_above))
    limits = sorted({limit for above in devices_above.values() for limit in above})
    devices = np.array([[devices_above[tick].get(limit, 0) for limit in limits] for tick in ticks.tolist()])
    times, people = np.array(counts).T
    interval = np.median(np.diff(ticks))

    unexplained, occasions = {}, {}
    for shift in sorted(range(-MAX_SHIFT_SECONDS, MAX_SHIFT_SECONDS + 1, _SHIFT_STEP_SECONDS), key=abs):
        at = np.searchsorted(ticks, times + shift, side="right") - 1
        covered = (at >= 0) & (times + shift - ticks[at] < interval)
        occasions[shift] = len(np.unique(times[covered] // _OCCASION_SECONDS))
        unexplained[shift] = _unexplained(people[covered], devices[at[covered]])
    # A shift that leaves many of the head counts without a tick could pick the few that suit it.
    best = min(
        (shift for shift in occasions if occasions[shift] >= 0.8 * occasions[0]), key=unexplained.__getitem__
    )
    share = unexplained[best] / unexplained[0]
    is_clear = share < _MAX_SHARE and share ** (occasions[best] / 2) < 1 / _MIN_LIKELIHOOD_RATIO
    if is_clear and unexplained[best] < _MAX_UNEXPLAINED:
        raise UserError(_advice(best, counts[0].time, sheet.timezone))


def _unexplained(people: Floats, devices: Floats) -> float:
    """The share of the head counts' variance that a rising line leaves, at the best signal limit."""
    if len(people) < _FEWEST_COUNTS:
        return 1
    people, devices = people - people.mean(), devices - devices.mean(axis=0)
    lengths = np.linalg.norm(people) * np.linalg.norm(devices, axis=0)
    correlation = np.max(people @ devices / np.maximum(lengths, 1e-9), initial=0)
    return max(1 - float(correlation) ** 2, _NOISE)


def _advice(shift: int, time: float, timezone: str | None) -> str:
    read_as = datetime.fromtimestamp(time, UTC).astimezone(named_zone(timezone) if timezone else None)
    assumed = (read_as.utcoffset() or timedelta()).total_seconds()
    return (
        f"the head counts match the devices far better {abs(shift) / 3600:g} h "
        f"{'earlier' if shift < 0 else 'later'}, so their time zone seems to be "
        f"UTC{(assumed - shift) / 3600:+g}, not UTC{assumed / 3600:+g};\n"
        "name the zone with --timezone, as in Europe/Prague, or check the sensor's clock. Nothing is written"
    )
