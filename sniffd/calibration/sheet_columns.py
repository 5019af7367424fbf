"""Finds which columns of a sheet hold the time and the head count, by the names in its header."""

import re
from collections.abc import Sequence
from datetime import time
from typing import NamedTuple

from sniffd.calibration.typed_times import is_time, parse_time, zone_in
from sniffd.core.errors import UserError

_MAX_CELL_CHARACTERS = 80
_MAX_NAME_WORDS = 4  # a title may hold the same words, but a column's name is short

_TIME = {"time", "timestamp", "datetime", "when"}
_HOUR, _MINUTE = {"hour", "hours", "hr", "hh", "h"}, {"minute", "minutes", "min", "mins", "mm"}
_ROOM = {"room", "rooms", "classroom", "roomname", "roomid", "roomnumber"}
_PLACE = {"location", "space", "site", "area", "place", "venue"}
_OF_A_ROOM = {"name", "id", "number", "no", "nr", "code"}
_PEOPLE = {"people", "person", "persons", "headcount", "heads", "attendance", "count", "counts"}
_PEOPLE |= {"occupancy", "occupant", "occupants"}
_NUMBER = {"number", "num", "nb", "nr", "no", "n"}  # with "occupied", which alone is a yes or a no
# With one of these a column holds something else, as in "occupancy rate" or "device count".
_OTHER_QUANTITY = {"%", "percent", "percentage", "pct", "rate", "ratio", "share", "capacity", "limit"}
_OTHER_QUANTITY |= {"id", "name", "status", "flag", "device", "devices", "wifi", "mac", "seat", "seats"}


class Cells(NamedTuple):
    time: str
    people: str
    room: str
    date: str


class Columns(NamedTuple):
    people: int
    clock: tuple[int, ...]  # the time, or the hour and the minute
    date: tuple[int, ...] = ()  # the date, or the year, the month and the day
    room: int | None = None
    zone: str = ""  # of a name such as "time (UTC)"

    def of(self, row: Sequence[str], date_above: str = "") -> Cells:
        """People write a date once, for the rows below it too."""

        def cell(column: int | None) -> str:
            return row[column][:_MAX_CELL_CHARACTERS] if column is not None and column < len(row) else ""

        date = _date([cell(column) for column in self.date]) or date_above
        return Cells(_time(date, *map(cell, self.clock)), cell(self.people), cell(self.room), date)


def _date(parts: Sequence[str]) -> str:
    if len(parts) == 3 and any(parts):
        year, month, day = (part.removesuffix(".0") for part in parts)
        return f"{'20' if len(year) == 2 else ''}{year}-{month}-{day}"
    return "".join(parts)


def _time(date: str, clock: str, minute: str = "") -> str:
    # A date column may be a remark beside a whole date and time, or may hold the weekday.
    if is_time(clock) or not re.search(r"\d", date):
        return clock
    if hour := re.fullmatch(r"(\d\d?)(?:\.0)?", clock):
        clock = f"{hour[1]}:{minute.removesuffix('.0'):0>2}"
    # A spreadsheet may save a plain date with midnight behind it, or as a whole number.
    date = re.sub(r"([ T]0?0:00(:00)?|(?<=^\d{5})[.,]0+)$", "", date) if clock else date
    moment = parse_time(date, True) or parse_time(date, False)
    has_time_of_day = moment and moment.time() != time.min
    return date if has_time_of_day else f"{date} {clock}".strip()


def find_columns(where: str, header: Sequence[str], chosen: str | None) -> Columns | None:
    """None if this row is no header. `chosen` names the column of the head counts."""
    names = _Names(header)
    date = names.holding({"date"})[:1] or names.date_parts() or names.holding({"day"})[:1]
    clock = names.clock()
    people = (
        [at for at, name in enumerate(header) if _joined(name) == _joined(chosen)]
        if chosen
        else names.people()
    )
    if not clock or not people or clock == people:
        return None
    if len(clock) > 1:
        raise UserError(f"{where}: {names.listed(clock)} could each be the time; name just one of them time")
    if len(people) > 1:
        raise UserError(
            f"{where}: {names.listed(people)} could each be the head count; choose with --counts-column NAME"
        )
    # Beside "max", "min" is the least of something.
    minute = names.being(_MINUTE - {"min"} if names.being({"max"}) else _MINUTE)[:1]
    return Columns(
        people[0],
        clock=(*clock, *minute),
        date=tuple(date) if date != clock else (),
        room=names.room(),
        zone=zone_in(" ".join(header[at] for at in (*clock, *date))),
    )


def names_a_time(header: Sequence[str]) -> bool:
    return bool(_Names(header).clock())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _joined(name: str) -> str:
    return "".join(_words(name))


class _Names:
    def __init__(self, header: Sequence[str]) -> None:
        self._header = header
        self._words = [words if len(words := _words(name)) <= _MAX_NAME_WORDS else [] for name in header]

    def being(self, names: set[str]) -> list[int]:
        return [at for at, words in enumerate(self._words) if "".join(words) in names]

    def holding(self, names: set[str]) -> list[int]:
        """The columns that have just such a name or, if there are none, such a word in their name."""
        return self.being(names) or [at for at, words in enumerate(self._words) if names.intersection(words)]

    def clock(self) -> list[int]:
        time = [at for at in self.holding(_TIME) if "zone" not in self._words[at]]
        return time or self.being(_HOUR) or self.holding({"date"})

    def date_parts(self) -> list[int]:
        parts = [self.being({name}) for name in ("year", "month", "day")]
        return [found[0] for found in parts] if all(parts) else []

    def people(self) -> list[int]:
        return self.being({"people"}) or [
            at
            for at, words in enumerate(self._words)
            if (_PEOPLE.intersection(words) or ("occupied" in words and _NUMBER.intersection(words)))
            and _OTHER_QUANTITY.isdisjoint(words)
        ]

    def room(self) -> int | None:
        # A longer name, such as "room temperature", is another quantity.
        rooms = self.holding(_ROOM) or self.holding(_PLACE)
        return next((at for at in rooms if len(set(self._words[at]) - _OF_A_ROOM) == 1), None)

    def listed(self, columns: Sequence[int]) -> str:
        return " and ".join(repr(self._header[at]) for at in columns)
