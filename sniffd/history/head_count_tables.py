"""A history's head counts, and the record of what shaped its counts."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sniffd.calibration.setup import Setup
from sniffd.history.database import RoomTables
from sniffd.history.rows import COLUMNS, StoredTick

# Format 1 recorded no setup. Only 0.2.0 wrote it, and this was its model.
FORMAT_1_SETUP = Setup(estimator="692b21e7")
_KEPT_FOR_UNDO = 500
_NAMES = ", ".join(COLUMNS)


class EnteredCount(NamedTuple):
    """A head count from the page, with the tick that was current then."""

    id: int  # 0 until it is stored
    people: float  # whole, unless it is from a sheet
    tick: StoredTick
    setup: Setup = FORMAT_1_SETUP
    confirmed: bool = False  # it looks odd, but a user has said that it is right
    request: str | None = None  # the sender's name for it, by which a repeat is known


class HeadCountTables:
    def __init__(self, tables: RoomTables) -> None:
        self._tables, self._run, self._value = tables, tables.run, tables.value
        self._transaction = tables.database.transaction

    def entries(self) -> list[EnteredCount]:
        """In time order."""
        query = f"SELECT id, counted, setup, confirmed, request, {_NAMES} FROM {self._tables.head_counts}"
        return list(map(_entry, self._run(f"{query} WHERE removed IS NULL ORDER BY time, id")))

    def put(self, entry: EnteredCount) -> int:
        """Adds it, or replaces the one with its id. Returns the id."""
        number, people, tick, setup, confirmed, request = entry
        with self._transaction():
            number = number or self._next("id")
            row = [
                self._tables.room,
                number,
                people,
                setup.model_dump_json(),
                confirmed,
                request,
                *tick.to_row(),
            ]
            self._tables.database.execute(
                f"REPLACE INTO head_counts (room, id, counted, setup, confirmed, request, {_NAMES}) "
                f"VALUES ({', '.join('?' * len(row))})",
                row,
            )
        return number

    def remove(self, ids: Iterable[int]) -> None:
        """The removed ones are numbered, and the latest stay to be restored."""
        with self._transaction():
            for number in ids:
                self._mark(number, self._next("removed"))
            oldest = self._next("removed") - _KEPT_FOR_UNDO
            self._run("DELETE FROM head_counts WHERE room = :room AND removed < :oldest", oldest=oldest)

    def restore(self, ids: Iterable[int]) -> None:
        with self._transaction():
            for number in ids:
                self._mark(number, None)

    def setup_at(self, time: int) -> Setup:
        """What shaped the tick of that time."""
        query = f"SELECT setup FROM {self._tables.setups} WHERE since <= :time ORDER BY since DESC LIMIT 1"
        return _setup(self._value(query, time=time))

    def setups(self) -> dict[int, Setup]:
        """What shaped the ticks from each time on, in order."""
        rows = self._run(f"SELECT since, setup FROM {self._tables.setups} ORDER BY since")
        return {0: FORMAT_1_SETUP} | {since: _setup(text) for since, text in rows}

    def note_setup(self, setup: Setup, times: Sequence[int]) -> None:
        """Call it before ticks of these times, in order, are added. Ticks that are there keep their setup."""
        if not times:
            return
        query = f"SELECT time FROM {self._tables.ticks} WHERE time >= :first"
        stored = self._run(f"{query} AND time <= :last", first=times[0], last=times[-1]).fetchall()
        stored += self._run(f"{query} ORDER BY time LIMIT 1", first=times[-1] + 1).fetchall()
        wanted = dict.fromkeys(times, setup) | {time: self.setup_at(time) for (time,) in stored}
        with self._transaction():
            for time in sorted(wanted):
                if self.setup_at(time) != wanted[time]:
                    self._put_setup(time, wanted[time])

    def assume_setup(self, setup: Setup) -> None:
        """Takes what format 1 left to be of these settings, so that a later change to them is noticed."""
        assumed = setup.model_copy(update={"estimator": FORMAT_1_SETUP.estimator})
        with self._transaction():
            self._run(
                "UPDATE head_counts SET setup = :assumed "
                "WHERE room = :room AND ifnull(setup, :unknown) = :unknown",
                assumed=assumed.model_dump_json(),
                unknown=FORMAT_1_SETUP.model_dump_json(),
            )
            first = self._value(f"SELECT min(time) FROM {self._tables.ticks}")
            if first is not None and self.setup_at(first) == FORMAT_1_SETUP:
                self._put_setup(first, assumed)

    def _put_setup(self, since: int, setup: Setup) -> None:
        self._run(
            "REPLACE INTO setups VALUES (:room, :since, :setup)", since=since, setup=setup.model_dump_json()
        )

    def _mark(self, number: int, removed: int | None) -> None:
        statement = "UPDATE head_counts SET removed = :removed WHERE room = :room AND id = :id"
        self._run(statement, removed=removed, id=number)

    def _next(self, column: str) -> int:
        return int(self._value(f"SELECT ifnull(max({column}), 0) + 1 FROM {self._tables.head_counts}"))


def _entry(row: Sequence[Any]) -> EnteredCount:
    """SQLite's own check does not see a value of the wrong type."""
    number, people, setup, confirmed, request, *tick = row
    try:
        return EnteredCount(
            number, int(people), StoredTick.from_row(tick), _setup(setup), bool(confirmed), request
        )
    except (TypeError, AttributeError, ValueError):
        raise sqlite3.DatabaseError from None


@lru_cache(maxsize=64)
def _setup(text: str | None) -> Setup:
    try:
        return FORMAT_1_SETUP if text is None else Setup.model_validate_json(text)
    except ValueError:
        raise sqlite3.DatabaseError from None
