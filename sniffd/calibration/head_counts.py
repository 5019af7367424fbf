"""Reads head counts from a table that a person typed, or saved from a spreadsheet."""

import csv
import io
import logging
import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sniffd.calibration.sheet_columns import Columns, find_columns, names_a_time
from sniffd.calibration.typed_times import is_time, named_zone, parse_time, unix_time
from sniffd.core.errors import UserError
from sniffd.core.user_files import read_text

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 8 << 20
_MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
# Three decimals are left out: 1.234 may be a thousand times what it seems.
_PEOPLE = re.compile(
    r"(\d{1,6}(?:[.,](?:\d\d?|\d{4,}))?|\d[.,]?\d*e\+0?[0-5])(?: ?(?:people|persons?))?", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)\W*", re.IGNORECASE)


class HeadCount(NamedTuple):
    time: float  # Unix seconds
    people: float


class Sheet(NamedTuple):
    counts: list[HeadCount]  # in time order
    without_zone: list[HeadCount]  # those whose time gave none
    timezone: str | None  # which they were read in; None is the machine's


_Row = tuple[int, list[str]]  # its line, and its cells


class _Entry(NamedTuple):
    where: str
    time: str
    people: str
    room: str


def read_head_counts(*paths: Path, timezone: str | None = None, column: str | None = None) -> list[HeadCount]:
    return read_sheet(paths, timezone, column).counts


def read_sheet(
    paths: Sequence[Path], timezone: str | None = None, column: str | None = None, room: Collection[str] = ()
) -> Sheet:
    """`column` names the one with the head counts. With the names of a `room`, only its rows are read."""
    zone = named_zone(timezone) if timezone else None
    files = [_of_room(path, _entries(path, column), room) for path in paths]
    _check_one_room([entry for entries in files for entry in entries])
    counts: dict[float, float] = {}
    bare: set[float] = set()
    for path, entries in zip(paths, files, strict=True):
        bare |= _add_counts(counts, path, entries, zone)
    in_order = [HeadCount(*count) for count in sorted(counts.items())]
    return Sheet(in_order, [count for count in in_order if count.time in bare], timezone)


def _of_room(path: Path, entries: list[_Entry], names: Collection[str]) -> list[_Entry]:
    if not names or not any(entry.room for entry in entries):
        return entries
    if not (kept := [entry for entry in entries if entry.room.casefold() in map(str.casefold, names)]):
        raise UserError(
            f"{path} has no head counts of the room {min(names)!r}; check --room, and its column of rooms"
        )
    if others := {entry.room for entry in entries} - {entry.room for entry in kept}:  # one may be misspelt
        listed = ", ".join(repr(name) if name else "no room" for name in sorted(others))
        log.info("%s: leaving out the rows of %s", path, textwrap.shorten(listed, 200))
    return kept


def _check_one_room(entries: Sequence[_Entry]) -> None:
    named = [entry for entry in entries if entry.room]
    for entry in named:
        if entry.room.casefold() != named[0].room.casefold():
            raise UserError(
                f"{entry.where}: the head counts are of several rooms, {named[0].room!r} and {entry.room!r}; "
                "keep only the rows of one, or calibrate with --room"
            )


def _add_counts(
    counts: dict[float, float], path: Path, entries: Sequence[_Entry], zone: tzinfo | None
) -> set[float]:
    """Returns the times that gave no zone."""
    if not entries:
        raise UserError(f"{path} holds no head counts; add rows like 2025-03-13 09:30,12 below the header")
    moments, without_zone = _moments(entries), set()
    for entry, moment in zip(entries, moments, strict=True):
        time, people = unix_time(moment, zone), _people(entry)
        if time is None:
            raise UserError(
                f"{entry.where}: the clocks change at {entry.time!r}; add its offset, like +01:00"
            )
        if counts.setdefault(time, people) != people:
            raise UserError(f"{entry.where}: {entry.time!r} has two different counts; keep one, of one room")
        if not moment.tzinfo:
            without_zone.add(time)
    if 0 < max(map(_people, entries)) <= 1:
        log.warning("%s: no count is above 1; check that they are people, not a share or a yes or no", path)
    if zone is None and (bare := next((moment for moment in moments if not moment.tzinfo), None)):
        assumed = f"{bare.astimezone():%Z, UTC%z}"
        log.info("%s: taking its times as this machine's (%s); --timezone names another zone", path, assumed)
    return without_zone


def describe_counts(people: Sequence[float]) -> str:
    return f"{len(people)}, from {min(people):g} to {max(people):g} people"


def _read_text(path: Path) -> str:
    text = read_text(path, MAX_FILE_BYTES, errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save the head counts as CSV UTF-8, not compressed")
    return unicodedata.normalize("NFKC", text)


def _entries(path: Path, column: str | None) -> list[_Entry]:
    try:
        columns, rows = _table(path, _read_text(path), column)
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV table ({error}); check its quotation marks") from None
    entries, skipped, date = [], [], ""
    for line, cells in rows:
        time, people, room, date = columns.of(cells, date)
        is_summary = not is_time(time) and any(map(_SUMMARY.fullmatch, cells))
        # Such as a row of units. A date from the rows above does not make it a count.
        is_remark = is_summary or not re.search(r"\d", columns.of(cells).time or people)
        if people and not is_remark:
            if columns.zone and is_time(zoned := f"{time} {columns.zone}"):
                time = zoned
            entries.append(_Entry(f"{path}, line {line}", time, people, room))
        else:
            skipped.append(line)
    if skipped:
        more = f" and {len(skipped) - 1} more" if skipped[1:] else ""
        log.warning("%s: leaving out line %d%s, for lack of a time or a count", path, skipped[0], more)
    return entries


def _table(path: Path, text: str, column: str | None) -> tuple[Columns, list[_Row]]:
    """The columns, and the rows below the header."""
    timed: list[str] = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        numbered = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        rows = ((line, cells) for line, cells in numbered if any(cells) and not cells[0].startswith("#"))
        for number, (line, cells) in enumerate(islice(rows, _MAX_TITLE_ROWS)):
            if columns := find_columns(f"{path}, line {line}", cells, column):
                below = [row for row in rows if row[1] != cells]  # joined files repeat the header
                return columns, _without_row_names(columns, len(cells), below)
            if number == 0 and len(cells) == 2 and is_time(cells[0]) and _PEOPLE.fullmatch(cells[1]):
                return Columns(people=1, clock=(0,)), [(line, cells), *rows]  # it has no header
            if len(cells) > max(len(timed), 1) and names_a_time(cells):
                timed = cells
    if timed:
        wanted = f"is {column!r}" if column else "is named as a head count"
        names = textwrap.shorten(", ".join(map(repr, filter(None, timed))), 200)
        raise UserError(f"{path}: none of the columns {names} {wanted}; choose with --counts-column NAME")
    raise UserError(f"{path} has no columns named time and people; start it with the line time,people")


def _without_row_names(columns: Columns, width: int, rows: list[_Row]) -> list[_Row]:
    """R starts each row with its number or name, for which the header has no cell."""
    for _, cells in rows[:_MAX_TITLE_ROWS]:
        if is_time(columns.of(cells).time):
            break
        if len(cells) > width and is_time(columns.of(cells[1:]).time):
            return [(line, cells[1:]) for line, cells in rows]
    return rows


def _moments(entries: Sequence[_Entry]) -> list[datetime]:
    """One order of day and month must fit the whole file."""
    readings = [[parse_time(entry.time, day_first) for entry in entries] for day_first in (True, False)]
    whole = [list(filter(None, reading)) for reading in readings if all(reading)]
    if not whole:
        best = min(readings, key=lambda reading: reading.count(None))
        entry = entries[best.index(None)]
        raise UserError(f"{entry.where}: {entry.time!r} is no date and time; write it like 2025-03-13 09:30")
    for entry, one, other in zip(entries, whole[0], whole[-1], strict=True):
        if one != other:
            raise UserError(
                f"{entry.where}: {entry.time!r} may be {one:%d %B} or {other:%d %B}; "
                f"write the dates year first, like {one:%Y-%m-%d}"
            )
    return whole[0]


def _people(entry: _Entry) -> float:
    if not (match := _PEOPLE.fullmatch(entry.people)):
        raise UserError(f"{entry.where}: {entry.people!r} is no head count; write a plain number, like 12")
    return float(match[1].replace(",", "."))
