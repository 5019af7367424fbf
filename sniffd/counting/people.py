"""Turns devices into people, by a room's calibration."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.ranges import Count
from sniffd.settings.counting import Calibration

_DRIFT_IN_A_YEAR = 0.3  # as a share of the people; it grows with the root of the time
_YEAR_SECONDS = 365 * 86_400


class DevicesByLimit(Protocol):
    """What an estimate and a tick, stored or not, have in common."""

    @property
    def devices_above(self) -> Mapping[int, float]: ...
    @property
    def probing_above(self) -> Mapping[int, float]: ...
    @property
    def joined_above(self) -> Mapping[int, float] | None: ...


class People(NamedTuple):
    people: float
    low: float
    high: float


def at_limit(by_limit: Mapping[int, float] | None, limit_dbm: int) -> float:
    """It interpolates between two signal limits, and is 0 for a series that was not counted."""
    if not by_limit:
        return 0
    if limit_dbm in by_limit:
        return by_limit[limit_dbm]
    limits = sorted(by_limit)
    return float(np.interp(limit_dbm, limits, [by_limit[each] for each in limits]))


def mapped_devices(
    calibration: Calibration, heard: DevicesByLimit, limit_dbm: int = NO_SIGNAL_LIMIT_DBM
) -> float:
    """The count that it maps, which stays the same when fixed equipment is recognised.

    `limit_dbm` is for formats 1 and 2, which have no signal limit of their own.
    """
    limit_dbm = calibration.signal_limit_dbm or limit_dbm
    joined = at_limit(heard.joined_above, limit_dbm)
    return at_limit(heard.probing_above, limit_dbm) + calibration.joined_weight * joined


def to_people(devices: float, known_devices: Sequence[float], known_people: Sequence[float]) -> float:
    """Straight lines between the known points; past the last, people grow in proportion to devices."""
    if devices > known_devices[-1]:
        return known_people[-1] * devices / known_devices[-1]
    return float(np.interp(devices, known_devices, known_people))


def most_people_per_device(calibration: Calibration) -> float:
    """At the map's steepest, for a device that both probes and has joined a network."""
    slopes = np.diff(calibration.people) / np.diff(calibration.devices)
    steepest = float(slopes.max(initial=calibration.people[-1] / calibration.devices[-1]))
    return steepest * (1 + calibration.joined_weight)


def people_of(
    calibration: Calibration,
    heard: DevicesByLimit,
    time: float,
    limit_dbm: int = NO_SIGNAL_LIMIT_DBM,
    probing: Count | None = None,
) -> People:
    """`probing` is the count from probe requests without the fixed equipment, which format 1 maps."""
    known = calibration.devices, calibration.people
    not_fixed = at_limit(heard.devices_above, calibration.signal_limit_dbm or limit_dbm)
    probing = probing or Count(not_fixed, not_fixed, not_fixed)
    if calibration.format_version == 1:
        devices, most = probing.devices, math.inf
    else:
        # Equipment that came after the head counts is not in the map. Once it is known, it makes no people.
        devices = mapped_devices(calibration, heard, limit_dbm)
        most = calibration.people[0] + most_people_per_device(calibration) * not_fixed
    people = min(to_people(devices, *known), most)
    if calibration.spread is None:
        low, high = (to_people(max(devices + end - probing.devices, 0), *known) for end in probing[1:])
        return People(people, min(low, people), high)
    years = max(time - (calibration.counted_at or time), 0) / _YEAR_SECONDS
    margin = math.hypot(
        calibration.spread * math.sqrt(people + 1),  # each person brings a random number of devices
        people * calibration.relative_spread,
        people * _DRIFT_IN_A_YEAR * math.sqrt(years),
    )
    return People(people, max(people - margin, 0), people + margin)
