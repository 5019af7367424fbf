"""Reads head counts from a table that a person typed, or saved from a spreadsheet."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sniffd.calibration.typed_times import named_zone, parse_time, unix_time
from sniffd.errors import UserError
from sniffd.user_files import read_text

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 8 << 20
_MAX_TITLE_ROWS = 50
_MAX_CELL_CHARACTERS = 80
_SEPARATORS = ",;\t|"

# For each column, the words that may name it. An earlier group wins over a later one.
_TIME_WORDS = ({"time", "timestamp", "datetime", "when"}, {"date"})
_DATE_WORDS = ({"date", "day"},)
_ROOM_WORDS = (
    {"room", "rooms", "classroom", "roomname", "roomid", "roomnumber"},
    {"location", "space", "site", "area", "place", "venue"},
)
_PEOPLE_WORDS = ({"people", "persons", "headcount", "heads", "occupancy", "occupants"}, {"count", "counts"})
_NAME_WORDS = {"name", "id", "number", "no", "nr", "code"}
# Three decimals are left out: 1.234 may be a thousand times what it seems.
_PEOPLE = re.compile(
    r"(\d{1,6}(?:[.,](?:\d\d?|\d{4,}))?|\d[.,]?\d*e\+0?[0-5])(?: ?(?:people|persons?))?", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)\W*", re.IGNORECASE)


class HeadCount(NamedTuple):
    time: float  # Unix seconds
    people: float


class _Columns(NamedTuple):
    time: int
    people: int
    date: int | None = None
    room: int | None = None


class _Entry(NamedTuple):
    where: str
    time: str
    people: str
    room: str


def read_head_counts(*paths: Path, timezone: str | None = None) -> list[HeadCount]:
    """In time order. `timezone` names the zone of times that give none; without it, the machine's."""
    zone = named_zone(timezone) if timezone else None
    files = [_entries(path) for path in paths]
    _check_one_room([entry for entries in files for entry in entries])
    counts: dict[float, float] = {}
    for path, entries in zip(paths, files, strict=True):
        _add_counts(counts, path, entries, zone)
    return [HeadCount(*count) for count in sorted(counts.items())]


def _check_one_room(entries: Sequence[_Entry]) -> None:
    named = [entry for entry in entries if entry.room]
    for entry in named:
        if entry.room.casefold() != named[0].room.casefold():
            raise UserError(
                f"{entry.where}: the head counts are of several rooms, {named[0].room!r} and {entry.room!r}; "
                "keep only the rows of this sniffer's room"
            )


def _add_counts(
    counts: dict[float, float], path: Path, entries: Sequence[_Entry], zone: tzinfo | None
) -> None:
    if not entries:
        raise UserError(f"{path} holds no head counts; add rows like 2025-03-13 09:30,12 below the header")
    moments = _moments(entries)
    for entry, moment in zip(entries, moments, strict=True):
        time, people = unix_time(moment, zone), _people(entry)
        if time is None:
            raise UserError(
                f"{entry.where}: the clocks change at {entry.time!r}; add its offset, like +01:00"
            )
        if counts.setdefault(time, people) != people:
            raise UserError(f"{entry.where}: {entry.time!r} has two different counts; keep one, of one room")
    if zone is None and (bare := next((moment for moment in moments if not moment.tzinfo), None)):
        assumed = f"{bare.astimezone():%Z, UTC%z}"
        log.info("%s: taking its times as this machine's (%s); --timezone names another zone", path, assumed)


def describe_counts(people: Sequence[float]) -> str:
    return f"{len(people)}, from {min(people):g} to {max(people):g} people"


def _read_text(path: Path) -> str:
    text = read_text(path, MAX_FILE_BYTES, errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save the head counts as CSV UTF-8, not compressed")
    return unicodedata.normalize("NFKC", text)


def _entries(path: Path) -> list[_Entry]:
    try:
        columns, rows = _table(path, _read_text(path))
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV table ({error}); check its quotation marks") from None
    entries, skipped, day = [], [], ""
    for line, cells in rows:
        date, time, people, room = (
            cells[column][:_MAX_CELL_CHARACTERS] if column is not None and column < len(cells) else ""
            for column in (columns.date, columns.time, columns.people, columns.room)
        )
        day = date or day  # people write a date once, for the rows below it too
        is_summary = not time and any(map(_SUMMARY.fullmatch, cells))
        is_remark = is_summary or not re.search(r"\d", time or people)  # such as a row of units
        # A date column may be a remark beside a whole date and time, or may hold the weekday.
        if re.search(r"\d", day) and not (parse_time(time, True) or parse_time(time, False)):
            time = f"{day} {time}".strip()
        if people and not is_remark:
            entries.append(_Entry(f"{path}, line {line}", time, people, room))
        else:
            skipped.append(line)
    if skipped:
        more = f" and {len(skipped) - 1} more" if skipped[1:] else ""
        log.warning("%s: leaving out line %d%s, for lack of a time or a count", path, skipped[0], more)
    return entries


def _table(path: Path, text: str) -> tuple[_Columns, list[tuple[int, list[str]]]]:
    """The columns, and the rows below the header with their line numbers."""
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        numbered = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        rows = ((line, cells) for line, cells in numbered if any(cells) and not cells[0].startswith("#"))
        for number, (line, cells) in enumerate(islice(rows, _MAX_TITLE_ROWS)):
            if columns := _header(f"{path}, line {line}", cells):
                return columns, [row for row in rows if row[1] != cells]  # joined files repeat the header
            if number == 0 and _is_bare_count(cells):
                return _Columns(time=0, people=1), [(line, cells), *rows]
    raise UserError(f"{path} has no columns named time and people; start it with the line time,people")


def _is_bare_count(cells: Sequence[str]) -> bool:
    """Whether the table starts without a header."""
    timed = any(parse_time(cells[0][:_MAX_CELL_CHARACTERS], day_first) for day_first in (True, False))
    return timed and len(cells) == 2 and bool(_PEOPLE.fullmatch(cells[1]))


def _header(where: str, cells: Sequence[str]) -> _Columns | None:
    # A title may hold the same words, but a column's name is short.
    names = [words if len(words := re.findall(r"[^\W_]+", cell.lower())) <= 4 else [] for cell in cells]

    def named(groups: Sequence[set[str]]) -> list[int]:
        for group in groups:
            if found := [column for column, words in enumerate(names) if group.intersection(words)]:
                return [column for column in found if len(names[column]) == 1] or found
        return []

    times, people = named(_TIME_WORDS), named(_PEOPLE_WORDS)
    if not times or not people or times == people:
        return None
    for name, found in (("time", times), ("people", people)):
        if len(found) > 1:
            raise UserError(f"{where}: several columns could be the {name}; name just one of them {name}")
    date = next((at for at in named(_DATE_WORDS) if at != times[0]), None)
    # A longer name, such as "room temperature", is another quantity.
    rooms = (at for at in named(_ROOM_WORDS) if len(set(names[at]) - _NAME_WORDS) == 1)
    return _Columns(times[0], people[0], date, next(rooms, None))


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
