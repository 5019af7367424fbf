"""A history file. Every change is one transaction, and no stored tick is ever changed."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sniffd.errors import HistoryError
from sniffd.history.head_count_tables import HeadCountTables
from sniffd.history.rows import COLUMNS, SCALE, StoredTick
from sniffd.history.schema import APPLICATION_ID, FORMAT_VERSION, MIGRATIONS
from sniffd.history.sums import Span, Summary, Tally
from sniffd.settings.room import RoomSettings
from sniffd.tick import UNITS
from sniffd.user_files import cannot_read, expand_home

DAY_SECONDS = 86_400
_NEVER = 1 << 62
_SPANS_PER_LOCK = 200
_ROOM_SETTINGS = {"name", "capacity", "timezone", "opening_hours"}
_NAMES, _VALUES = ", ".join(COLUMNS), ", ".join("?" * len(COLUMNS))
_BETWEEN = "FROM ticks WHERE time >= ? AND time < ?"
# The low 32 bits of each maximum say how long before the end it was, so one pass finds the peak and its time.
_TALLIES = ", ".join(
    f"count({unit}), avg({unit}), avg({unit}_low), avg({unit}_high), max({unit} << 32 | ?2 - time)"
    for unit in UNITS
)


class History:
    """Times are Unix seconds. A span includes its start, and not its end."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.head_counts = HeadCountTables(database)

    def close(self) -> None:
        self._database.close()

    def serialize(self) -> bytes:
        return self._database.serialize()

    def include(self, unsaved: bytes) -> None:
        """From now on, reading also finds the ticks of this serialized history."""
        self._database.executescript("PRAGMA temp_store = MEMORY; ATTACH ':memory:' AS unsaved")
        self._database.deserialize(unsaved, name="unsaved")
        # SQLite looks among the temporary names first, so this view hides the table.
        self._database.execute(
            "CREATE TEMP VIEW ticks AS SELECT * FROM main.ticks UNION ALL "
            "SELECT * FROM unsaved.ticks WHERE time NOT IN (SELECT time FROM main.ticks)"
        )

    def check(self) -> None:
        """Reads the whole file, and raises an error at any damage."""
        if self._one("PRAGMA quick_check(1)") != ("ok",):
            raise sqlite3.DatabaseError

    def size_bytes(self) -> int:
        return int(self._one("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0])

    def room(self) -> RoomSettings:
        rows = self._database.execute("SELECT setting, json FROM room")
        return RoomSettings(
            **{name: json.loads(str(value)) for name, value in rows if name in _ROOM_SETTINGS}
        )

    def describe_room(self, room: RoomSettings, keep_unset: bool = False) -> None:
        """Stores what reports need to know. SQLite writes nothing if it is all as before."""
        values = room.model_dump(mode="json", include=_ROOM_SETTINGS, exclude_unset=keep_unset)
        with self._database:
            self._database.executemany(
                "INSERT INTO room VALUES (?1, ?2) "
                "ON CONFLICT (setting) DO UPDATE SET json = ?2 WHERE json != ?2",
                [(name, json.dumps(value)) for name, value in values.items()],
            )

    def add(self, ticks: Iterable[StoredTick]) -> int:
        """Returns how many were new. A time that is taken keeps its tick, since a clock may be wrong."""
        with self._database:
            rows = (tick.to_row() for tick in ticks)
            return self._database.executemany(
                f"INSERT OR IGNORE INTO ticks ({_NAMES}) VALUES ({_VALUES})", rows
            ).rowcount

    def remove(self, times: Iterable[int]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM ticks WHERE time = ?", zip(times))

    def keep_only(self, start: int, end: int = _NEVER) -> None:
        with self._database:
            self._database.execute("DELETE FROM ticks WHERE time < ? OR time >= ?", [start, end])

    def drop_old(self, now: int, keep_days: int) -> None:
        """Keeps today, and `keep_days` days that have ticks. So a clock that jumps ahead ages nothing."""
        start = now - now % DAY_SECONDS
        for _ in range(keep_days):
            (earlier,) = self._one("SELECT max(time) FROM ticks WHERE time < ?", start)
            if earlier is None:
                return
            start = earlier - earlier % DAY_SECONDS
        self.keep_only(start)

    def span(self) -> tuple[int, int] | None:
        """The times of the first tick and the last."""
        first, last = (
            self._one(f"SELECT time FROM ticks ORDER BY time {end} LIMIT 1") for end in ("", "DESC")
        )
        return (first[0], last[0]) if first else None

    def ticks(self, start: int = 0, end: int = _NEVER, step: int = 1) -> list[StoredTick]:
        """The last of each `step` seconds, in order."""
        query = f"SELECT max(time), {_NAMES} {_BETWEEN} GROUP BY time / ? ORDER BY 1"
        return [_tick(row) for _, *row in self._database.execute(query, [start, end, step])]

    def tick_at(self, time: float) -> StoredTick | None:
        """The tick that was current then."""
        row = self._one(f"SELECT {_NAMES} FROM ticks WHERE time <= ? ORDER BY time DESC LIMIT 1", time)
        return tick if row and time < (tick := _tick(row)).time + tick.seconds else None

    def longest_interval(self, start: int, end: int) -> int:
        return int(self._one(f"SELECT max(seconds) {_BETWEEN}", start, end)[0] or 0)

    def summaries(self, spans: Sequence[Span]) -> list[Summary]:
        """Of each span. Taking the lock for each would be slow, and for all would keep a writer waiting."""
        summaries: list[Summary] = []
        for first in range(0, len(spans), _SPANS_PER_LOCK):
            with self._database:
                self._database.execute("BEGIN")
                summaries += map(self._summary, spans[first : first + _SPANS_PER_LOCK])
        return summaries

    def _summary(self, span: Span) -> Summary:
        *tallies, counted, occupied = self._one(
            f"SELECT {_TALLIES}, total(seconds), total(seconds * occupied) "
            "FROM ticks WHERE time >= ?1 AND time < ?2",
            span.since,
            span.until,
        )
        devices, people = (_tally(span.until, *row) for row in (tallies[:5], tallies[5:]))
        seconds = span.until - span.since
        counted, occupied = min(round(counted), seconds), min(round(occupied), seconds)
        return Summary(span.start, seconds, devices, people, counted, occupied)

    def _one(self, query: str, *parameters: float) -> Any:
        return self._database.execute(query, parameters).fetchone()


def _tally(
    end: int, ticks: int, mean: float, low: float | None, high: float | None, peak: int
) -> Tally | None:
    if not ticks:
        return None
    counts = (mean, mean if low is None else low, mean if high is None else high, peak >> 32)
    return Tally._make([ticks, *(count / SCALE for count in counts), end - (peak & 0xFFFF_FFFF)])


def _tick(row: Sequence[Any]) -> StoredTick:
    """SQLite's own check does not see a value of the wrong type."""
    try:
        return StoredTick.from_row(row)
    except (TypeError, AttributeError):
        raise sqlite3.DatabaseError from None


@contextmanager
def open_history(path: Path, *, write: bool = False) -> Iterator[History]:
    """Raises HistoryError, also from within the block. With `write`, a missing or empty file is set up."""
    file = expand_home(path).absolute()
    try:
        if file.exists() and not file.is_file():
            raise HistoryError(f"{path} is not a file; name one, such as history.db")
        if not write:
            file.stat()
        # A reader needs "rw" to undo a write that was cut off. SQLite falls back to reading where it must.
        with closing(
            sqlite3.connect(f"{file.as_uri()}?mode={'rwc' if write else 'rw'}", uri=True)
        ) as database:
            _check_format(database, path, file, write)
            yield History(database)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the second if its message quotes damage
        raise HistoryError(_explain(path, error)) from None
    except (ValidationError, json.JSONDecodeError):
        raise HistoryError(
            f"{path} describes its room in a way that cannot be read; upgrade sniffd"
        ) from None
    except OSError as error:
        if error.filename != str(file):
            raise
        raise HistoryError(cannot_read(path, error)) from None


def history_in_memory() -> History:
    """Any thread may use it, one at a time."""
    database = sqlite3.connect(":memory:", check_same_thread=False)
    _migrate(database)
    return History(database)


def _check_format(database: sqlite3.Connection, path: Path, file: Path, write: bool) -> None:
    database.execute("BEGIN")  # so that no other writer sets the file up between these two looks
    application, version = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    is_empty = file.stat().st_size == 0
    database.rollback()
    if is_empty:
        if not write:
            raise HistoryError(f"{path} is empty; check that it is the right file")
        _migrate(database)
    elif application != APPLICATION_ID:
        raise HistoryError(_NOT_A_HISTORY.format(path=path))
    elif version not in MIGRATIONS:
        raise HistoryError(
            f"{path} has format {version}, and this sniffd reads 1 to {FORMAT_VERSION}; upgrade sniffd"
        )
    elif write and version < FORMAT_VERSION:  # a reader leaves the file in its format
        History(database).check()
        _migrate(database)


def _migrate(database: sqlite3.Connection) -> None:
    """All or nothing."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        (version,) = database.execute("PRAGMA user_version").fetchone()  # another writer may have been first
        for later in range(version + 1, FORMAT_VERSION + 1):
            for statement in (*MIGRATIONS[later], f"PRAGMA user_version = {later}"):
                database.execute(statement)


_NOT_A_HISTORY = "{path} is not a history of sniffd's, and is left as it is; name another file"
_DAMAGED = "{path} is damaged, and is left as it is; put a backup in its place, or move it away to start anew"
_NO_ACCESS = "cannot use {path}; check that its folder exists, and the permissions of both"
_BY_ERROR_CODE: Mapping[int, str] = {
    sqlite3.SQLITE_NOTADB: _NOT_A_HISTORY,
    sqlite3.SQLITE_FULL: "cannot write {path}: the disk is full; free some space",
    sqlite3.SQLITE_IOERR: "cannot use {path}: the disk gave an error; check its free space and its health",
    sqlite3.SQLITE_BUSY: "{path} is locked by another program; close that program",
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_PERM: _NO_ACCESS,
}


def _explain(path: Path, error: Exception) -> str:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return _BY_ERROR_CODE.get(primary_code, _DAMAGED).format(path=path)
