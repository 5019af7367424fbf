"""Turns packed ticks into a series, and gives people to those from before the calibration."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sniffd.history.packed_ticks import (
    COUNT_BITS,
    FILLING,
    FLAG_BITS,
    IN_DOUBT,
    OCCUPIED,
    SECONDS_BITS,
    TIME_SHIFT,
    PackedTicks,
)
from sniffd.history.rows import SCALE, STORED_LIMITS_DBM
from sniffd.history.series import Counts, Series
from sniffd.settings.counting import Calibration

_RANGE_ENDS = ("devices_low", "devices_high", "people_low", "people_high")


class HeldCalibration(NamedTuple):
    """The one that a room used last. It also serves the ticks from before there was any."""

    calibration: Calibration
    limit_dbm: int  # the filter's
    mean_error: float | None  # in people, on head counts that the fit had not seen


def read_series(
    ticks: PackedTicks, stretches: Iterable[tuple[int, int]], held: HeldCalibration | None, ranges: bool
) -> Series:
    """A tick stands for its interval, or until the next."""
    further = [f"ifnull({name}, -1)" for name in _RANGE_ENDS if ranges]
    mapped = _mapped(held) if held else None
    parts = [part for start, end in stretches for part in ticks.read(start, end, mapped, further)]
    when, both, *ends = np.concatenate([np.zeros((2 + len(further), 0), np.int64), *parts], axis=1)
    since = when >> TIME_SHIFT
    if (since[1:] <= since[:-1]).any():
        since, kept = np.unique(since, return_index=True)
        when, both, *ends = (column[kept] for column in (when, both, *ends))
    until = since + ((when >> FLAG_BITS) & ((1 << SECONDS_BITS) - 1))
    until[:-1] = np.minimum(until[:-1], since[1:])

    people = ((both & ((1 << COUNT_BITS) - 1)) >> 1) / SCALE
    if (lacking := (both & 1) == 0).any():
        people[lacking] = _to_people(people[lacking], held.calibration) if held else np.nan
    counts = {"devices": (both >> COUNT_BITS) / SCALE, "people": people}
    for name, end in zip(_RANGE_ENDS, ends, strict=False):
        counts[name] = np.where(end < 0, counts[name.partition("_")[0]], end / SCALE)
    return Series(since, until, counts, *((when & flag) > 0 for flag in (OCCUPIED, IN_DOUBT, FILLING)))


def _mapped(held: HeldCalibration) -> str:
    """The count that the calibration maps, as `people_of` takes it from an estimate."""
    calibration = held.calibration
    if calibration.format_version == 1:
        return "devices"
    if (limit := calibration.signal_limit_dbm or held.limit_dbm) not in STORED_LIMITS_DBM:
        return "(devices + fixed_devices)"
    probing = f"coalesce(probing_above_{-limit}, devices_above_{-limit}, devices)"
    return (
        f"CAST({probing} + {calibration.joined_weight} * ifnull(joined_above_{-limit}, 0) + 0.5 AS INTEGER)"
    )


def _to_people(devices: Counts, calibration: Calibration) -> Counts:
    from sniffd.calibration.people import to_people  # it takes long to import, and is seldom needed

    known = [*calibration.devices, max(devices.max(), calibration.devices[-1]) + 1]
    people = [to_people(count, calibration.devices, calibration.people) for count in known]
    return np.interp(devices, known, people).round(2)
