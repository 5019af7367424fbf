"""Reads many ticks at once. A year has a million, and making a Python object of each would take seconds."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sniffd.history.rows import SCALE, STORED_LIMITS_DBM
from sniffd.history.series import Counts, Series, Times
from sniffd.reasons import Reason
from sniffd.settings.counting import Calibration

# SQLite packs a tick into two integers, and joins those of all ticks into a text that numpy splits.
_OCCUPIED, _IN_DOUBT, _FILLING = 1, 2, 4
_FLAG_BITS, _SECONDS_BITS, _COUNT_BITS = 3, 12, 30
_DOUBTS = (
    f"CASE warnings WHEN '' THEN 0 "
    f"ELSE {_IN_DOUBT} + {_FILLING} * (instr(warnings, '{Reason.PARTIAL_WINDOW}') > 0) END"
)
_WHEN = f"((time - ?1 << {_SECONDS_BITS}) + seconds << {_FLAG_BITS}) + (occupied IS 1) + {_DOUBTS}"
_RANGE_ENDS = ("devices_low", "devices_high", "people_low", "people_high")


class HeldCalibration(NamedTuple):
    """The one that a room used last. It also serves the ticks from before there was any."""

    calibration: Calibration
    limit_dbm: int  # the filter's
    mean_error: float | None  # in people, on head counts that the fit had not seen


def read_series(
    database: sqlite3.Connection,
    tables: Sequence[str],
    stretches: Iterable[tuple[int, int]],
    held: HeldCalibration | None,
    ranges: bool,
) -> Series:
    """A tick stands for its interval, or until the next. The first table's wins where two have one time."""
    # The lowest bit tells people from the devices that a calibration is yet to map.
    columns = [_WHEN, f"(devices << {_COUNT_BITS}) + ifnull(2 * people + 1, 2 * {_mapped(held)})"]
    columns += [f"ifnull({name}, -1)" for name in _RANGE_ENDS if ranges]
    parts = [_read(database, table, columns, *stretch) for stretch in stretches for table in tables]
    when, both, *ends = np.concatenate(parts, axis=1) if parts else np.zeros((len(columns), 0), np.int64)
    since = when >> (_SECONDS_BITS + _FLAG_BITS)
    if (since[1:] <= since[:-1]).any():
        since, kept = np.unique(since, return_index=True)
        when, both, *ends = (column[kept] for column in (when, both, *ends))
    until = since + ((when >> _FLAG_BITS) & ((1 << _SECONDS_BITS) - 1))
    until[:-1] = np.minimum(until[:-1], since[1:])

    people = ((both & ((1 << _COUNT_BITS) - 1)) >> 1) / SCALE
    if (lacking := (both & 1) == 0).any():
        people[lacking] = _to_people(people[lacking], held.calibration) if held else np.nan
    counts = {"devices": (both >> _COUNT_BITS) / SCALE, "people": people}
    for name, end in zip(_RANGE_ENDS, ends, strict=False):
        counts[name] = np.where(end < 0, counts[name.partition("_")[0]], end / SCALE)
    return Series(since, until, counts, *((when & flag) > 0 for flag in (_OCCUPIED, _IN_DOUBT, _FILLING)))


def _read(database: sqlite3.Connection, table: str, columns: Sequence[str], start: int, end: int) -> Times:
    """Also the tick that was current at the start."""
    count, *texts = database.execute(
        f"SELECT count(*), {', '.join(f'group_concat({column})' for column in columns)} FROM {table} "
        f"WHERE time >= ifnull((SELECT max(time) FROM {table} WHERE time <= ?1), ?1) AND time < ?2",
        [start, end],
    ).fetchone()
    try:
        packed = np.array([np.fromstring(text or "", np.int64, sep=",") for text in texts])
        packed = packed.reshape(len(columns), count)
    except ValueError:  # SQLite's own check does not see a value of the wrong type
        raise sqlite3.DatabaseError from None
    packed[0] += start << (_SECONDS_BITS + _FLAG_BITS)
    return packed


def _mapped(held: HeldCalibration | None) -> str:
    """The count that the calibration maps, as `people_of` takes it from an estimate."""
    if held is None:
        return "0"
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
