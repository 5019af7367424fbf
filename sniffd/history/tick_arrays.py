"""Turns packed ticks into a series, and gives people to those from before the calibration."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sniffd.calibration.carry_over import known_ratios, ratio_from
from sniffd.calibration.setup import Setup
from sniffd.core.head_count_record import Record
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
from sniffd.history.rows import NEVER, SCALE, STORED_LIMITS_DBM
from sniffd.history.series import Counts, Series
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

_RANGE_ENDS = ("devices_low", "devices_high", "people_low", "people_high")


class HeldCalibration(NamedTuple):
    """The one that a room used last. It also serves the ticks from before there was any, where it can."""

    calibration: Calibration
    limit_dbm: int  # the filter's
    mean_error: float | None  # the record's; before 0.4.0, one that was cross-validated
    setup: Setup = Setup()  # of the counts that it maps
    # By a model's version, what converts its counts to those. None takes every model's as they are.
    ratios: Mapping[str, float] | None = None
    record: Record | None = None

    @classmethod
    def of(cls, calibration: Calibration, settings: Settings, record: Record | None = None) -> Self:
        unconverted = calibration == settings.calibration and not ratio_from(calibration.estimator, settings)
        ratios = None if unconverted else known_ratios(settings)
        error = record.mean_error if record else None
        return cls(calibration, settings.filter.min_rssi_dbm, error, Setup.of(settings), ratios, record)

    def ratio_for(self, earlier: Setup) -> float | None:
        """What converts the counts of that setup to those that it maps. None if nothing does."""
        if self.setup.changes_since(earlier):
            return None
        return 1 if self.ratios is None else self.ratios.get(earlier.estimator or "")


def read_series(
    ticks: PackedTicks,
    stretches: Iterable[tuple[int, int]],
    held: HeldCalibration | None,
    ratios: Mapping[int, float | None],
    ranges: bool,
) -> Series:
    """A tick stands for its interval, or until the next. `ratios` has `held.ratio_for` from each time on."""
    further = [f"ifnull({name}, -1)" for name in _RANGE_ENDS if ranges]
    mapped = _mapped(held, ratios) if held else None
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
        for start, end in unconverted_stretches(ratios):
            people[lacking & (start <= since) & (since < end)] = np.nan
    counts = {"devices": (both >> COUNT_BITS) / SCALE, "people": people}
    for name, end in zip(_RANGE_ENDS, ends, strict=False):
        counts[name] = np.where(end < 0, counts[name.partition("_")[0]], end / SCALE)
    return Series(since, until, counts, *((when & flag) > 0 for flag in (OCCUPIED, IN_DOUBT, FILLING)))


def unconverted_stretches(ratios: Mapping[int, float | None]) -> list[tuple[int, int]]:
    return [(start, end) for start, end in pairwise([*ratios, NEVER]) if ratios[start] is None]


def _mapped(held: HeldCalibration, ratios: Mapping[int, float | None]) -> str:
    """The count that the calibration maps, as `people_of` takes it from an estimate."""
    calibration, joined = held.calibration, "0"
    if calibration.format_version == 1:
        probing = "devices"
    elif (limit := calibration.signal_limit_dbm or held.limit_dbm) not in STORED_LIMITS_DBM:
        probing = "(devices + fixed_devices)"
    else:
        probing = f"coalesce(probing_above_{-limit}, devices_above_{-limit}, devices)"
        joined = f"{calibration.joined_weight} * ifnull(joined_above_{-limit}, 0)"
    cases = [f"WHEN time >= {since} THEN {ratio or 0}" for since, ratio in reversed(list(ratios.items()))]
    ratio = f"CASE {' '.join(cases)} ELSE 1 END" if cases else "1"
    return f"CAST({probing} * {ratio} + {joined} + 0.5 AS INTEGER)"


def _to_people(devices: Counts, calibration: Calibration) -> Counts:
    from sniffd.counting.people import to_people  # it takes long to import, and is seldom needed

    known = [*calibration.devices, max(devices.max(), calibration.devices[-1]) + 1]
    people = [to_people(count, calibration.devices, calibration.people) for count in known]
    return np.interp(devices, known, people).round(2)
