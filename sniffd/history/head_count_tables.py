"""A history's head counts, and the record of what shaped its counts."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sniffd.calibration.setup import Setup
from sniffd.history.formats import format_of
from sniffd.history.rows import COLUMNS, COLUMNS_AFTER_TIME, StoredTick

# Format 1 recorded no setup. Only 0.2.0 wrote it, and this was its model.
FORMAT_1_SETUP = Setup(estimator="692b21e7")
_KEPT_FOR_UNDO = 500

# A head count has a copy of its tick, so that the calibration outlasts the ticks of that day.
FORMAT_1_TABLE = f"""CREATE TABLE head_counts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, counted INTEGER NOT NULL, time INTEGER NOT NULL,
    {COLUMNS_AFTER_TIME}
)"""
TO_FORMAT_2 = (
    "ALTER TABLE head_counts ADD COLUMN setup TEXT",
    "ALTER TABLE head_counts ADD COLUMN confirmed INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE head_counts ADD COLUMN request TEXT",
    "CREATE TABLE removed_head_counts AS SELECT * FROM head_counts WHERE 0",
    "CREATE TABLE setups (since INTEGER PRIMARY KEY, setup TEXT NOT NULL)",
)
_NAMES = ", ".join(COLUMNS)


class EnteredCount(NamedTuple):
    """A head count from the page, with the tick that was current then."""

    id: int  # 0 until it is stored
    people: float  # whole, unless it is from a sheet
    tick: StoredTick
    setup: Setup = FORMAT_1_SETUP
    confirmed: bool = False  # it is to be fitted even if it looks odd
    request: str | None = None  # the sender's name for it, by which a repeat is known


class HeadCountTables:
    """A file of format 1 can be read, but not written."""

    def __init__(self, database: sqlite3.Connection, table: Callable[[str], str]) -> None:
        """`table` gives the name that a table has for this room."""
        self._database = database
        self._entries, self._removed = table("head_counts"), table("removed_head_counts")
        self._setups, self._ticks = table("setups"), table("ticks")

    def entries(self) -> list[EnteredCount]:
        """In time order."""
        added = "NULL, 1, NULL" if self._is_format_1() else "setup, confirmed, request"
        query = f"SELECT id, counted, {added}, {_NAMES} FROM {self._entries} ORDER BY time, id"
        return list(map(_entry, self._database.execute(query)))

    def put(self, entry: EnteredCount) -> int:
        """Adds it, or replaces the one with its id. Returns the id."""
        number, people, tick, setup, confirmed, request = entry
        row = [number or None, people, setup.model_dump_json(), confirmed, request, *tick.to_row()]
        statement = (
            f"REPLACE INTO {self._entries} (id, counted, setup, confirmed, request, {_NAMES}) "
            f"VALUES ({', '.join('?' * len(row))})"
        )
        with self._database:
            return self._database.execute(statement, row).lastrowid or number

    def remove(self, ids: Iterable[int]) -> None:
        with self._database:
            self._move(list(ids), self._entries, self._removed)
            self._database.execute(
                f"DELETE FROM {self._removed} WHERE rowid <= (SELECT max(rowid) FROM {self._removed}) - ?",
                [_KEPT_FOR_UNDO],
            )

    def restore(self, ids: Iterable[int]) -> None:
        with self._database:
            self._move(list(ids), self._removed, self._entries)

    def setup_at(self, time: int) -> Setup:
        """What shaped the tick of that time."""
        query = f"SELECT setup FROM {self._setups} WHERE since <= ? ORDER BY since DESC LIMIT 1"
        row = None if self._is_format_1() else self._database.execute(query, [time]).fetchone()
        return _setup(row and row[0])

    def setups(self) -> dict[int, Setup]:
        """What shaped the ticks from each time on, in order."""
        query = f"SELECT since, setup FROM {self._setups} ORDER BY since"
        rows = () if self._is_format_1() else self._database.execute(query)
        return {0: FORMAT_1_SETUP} | {since: _setup(text) for since, text in rows}

    def note_setup(self, setup: Setup, times: Sequence[int]) -> None:
        """Call it before ticks of these times, in order, are added. Ticks that are there keep their setup."""
        if not times:
            return
        query = f"SELECT time FROM {self._ticks} WHERE time BETWEEN ? AND ?"
        stored = {time for (time,) in self._database.execute(query, [times[0], times[-1]])}
        (following,) = self._database.execute(
            f"SELECT min(time) FROM {self._ticks} WHERE time > ?", [times[-1]]
        ).fetchone()
        wanted = dict.fromkeys(times, setup)
        wanted |= {time: self.setup_at(time) for time in (*stored, following) if time is not None}
        with self._database:
            for time in sorted(wanted):
                if self.setup_at(time) != wanted[time]:
                    self._put_setup(time, wanted[time])

    def assume_setup(self, setup: Setup) -> None:
        """Takes what format 1 left to be of these settings, so that a later change to them is noticed."""
        assumed = setup.model_copy(update={"estimator": FORMAT_1_SETUP.estimator})
        with self._database:
            self._database.execute(
                f"UPDATE {self._entries} SET setup = ? WHERE setup IS NULL OR setup = ?",
                [assumed.model_dump_json(), FORMAT_1_SETUP.model_dump_json()],
            )
            (first,) = self._database.execute(f"SELECT min(time) FROM {self._ticks}").fetchone()
            if first is not None and self.setup_at(first) == FORMAT_1_SETUP:
                self._put_setup(first, assumed)

    def _put_setup(self, since: int, setup: Setup) -> None:
        self._database.execute(f"REPLACE INTO {self._setups} VALUES (?, ?)", [since, setup.model_dump_json()])

    def _move(self, ids: Sequence[int], source: str, target: str) -> None:
        self._database.executemany(f"INSERT INTO {target} SELECT * FROM {source} WHERE id = ?", zip(ids))
        self._database.executemany(f"DELETE FROM {source} WHERE id = ?", zip(ids))

    def _is_format_1(self) -> bool:
        return format_of(self._database) == 1


def _entry(row: Sequence[Any]) -> EnteredCount:
    """SQLite's own check does not see a value of the wrong type."""
    number, people, setup, confirmed, request, *tick = row
    try:
        return EnteredCount(
            number, int(people), StoredTick.from_row(tick), _setup(setup), bool(confirmed), request
        )
    except (TypeError, AttributeError, ValueError):
        raise sqlite3.DatabaseError from None


def _setup(text: str | None) -> Setup:
    try:
        return FORMAT_1_SETUP if text is None else Setup.model_validate_json(text)
    except ValueError:
        raise sqlite3.DatabaseError from None
