"""A history file. Every change is one transaction, and no stored tick is ever changed."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sniffd.core.errors import DamageError, HistoryError
from sniffd.core.reasons import Reason
from sniffd.core.user_files import cannot_read, expand_home
from sniffd.history.formats import format_of
from sniffd.history.head_count_tables import HeadCountTables
from sniffd.history.packed_ticks import PackedTicks
from sniffd.history.rows import COLUMNS, DAY_SECONDS, NEVER, StoredTick
from sniffd.history.schema import APPLICATION_ID, FORMAT_VERSION, MIGRATIONS, add_room, named_rooms, table
from sniffd.history.series import Series
from sniffd.history.tick_arrays import HeldCalibration, read_series, unconverted_stretches
from sniffd.history.timeline import Timeline
from sniffd.settings.room import RoomSettings

_NAMES, _VALUES = ", ".join(COLUMNS), ", ".join("?" * len(COLUMNS))
_CALIBRATION = TypeAdapter[HeldCalibration | None](HeldCalibration | None)


class History:
    """One room of a file. Times are Unix seconds. A span includes its start, and not its end."""

    def __init__(self, database: sqlite3.Connection, room_name: str = "") -> None:
        self.room_name = room_name  # as in fusion.rooms; empty for a daemon's only room
        self._database = database
        self._ticks, self._records = table("ticks", room_name), table("room", room_name)
        self._packed = PackedTicks(database, room_name)
        self._between = f"FROM {self._ticks} WHERE time >= ? AND time < ?"
        self.head_counts = HeadCountTables(database, lambda name: table(name, room_name))

    def rooms(self) -> list[str]:
        """The names of all that the file holds."""
        named = named_rooms(self._database)
        return [""] * (not named or bool(self._one("SELECT 1 FROM main.ticks LIMIT 1"))) + named

    def of_room(self, name: str) -> "History":
        return History(self._database, name)

    def is_called(self, name: str) -> bool:
        """By its name in fusion.rooms or its room.name, in any letter case."""
        return name.strip().casefold() in (self.room_name.casefold(), (self.room().name or "").casefold())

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
            f"CREATE TEMP VIEW {self._ticks} AS SELECT {_NAMES} FROM main.{self._ticks} UNION ALL "
            f"SELECT {_NAMES} FROM unsaved.ticks WHERE time NOT IN (SELECT time FROM main.{self._ticks})"
        )
        self._packed.tables.append("unsaved.ticks")

    def check(self) -> None:
        """Reads the whole file, and raises an error at any damage."""
        if self._one("PRAGMA quick_check(1)") != ("ok",):
            raise sqlite3.DatabaseError

    def size_bytes(self) -> int:
        return int(self._one("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0])

    def records(self) -> dict[str, Any]:
        """The room's settings, its calibration, and whatever else was given to `put_records`."""
        rows = self._database.execute(f"SELECT setting, json FROM {self._records}")
        return {name: json.loads(str(value)) for name, value in rows}

    def put_records(self, values: Mapping[str, object]) -> None:
        """Each is stored as JSON, under its name. SQLite writes nothing if it is all as before."""
        with self._database:
            self._database.executemany(
                f"INSERT INTO {self._records} VALUES (?1, ?2) "
                "ON CONFLICT (setting) DO UPDATE SET json = ?2 WHERE json != ?2",
                [(name, json.dumps(value)) for name, value in values.items()],
            )

    def timeline(self) -> Timeline:
        try:
            return Timeline.from_records(self.records())
        except (ValueError, TypeError, AttributeError, OverflowError):
            raise _DescriptionError from None

    def room(self) -> RoomSettings:
        """As it was last described."""
        return self.timeline().latest

    def describe_room(self, room: RoomSettings) -> None:
        """For all of its time. A store keeps the earlier settings too."""
        self.put_records(Timeline({date.min: room}).to_records())

    def calibration(self) -> HeldCalibration | None:
        return _CALIBRATION.validate_python(self.records().get("calibration"))

    def hold_calibration(self, held: HeldCalibration | None) -> None:
        self.put_records({"calibration": _CALIBRATION.dump_python(held, mode="json")})

    def add(self, ticks: Iterable[StoredTick]) -> int:
        """Returns how many were new. A time that is taken keeps its tick, since a clock may be wrong."""
        with self._database:
            rows = ((*tick.to_row(), Reason.PARTIAL_WINDOW in tick.warnings) for tick in ticks)
            return self._database.executemany(
                f"INSERT OR IGNORE INTO {self._ticks} ({_NAMES}, filling) VALUES ({_VALUES}, ?)", rows
            ).rowcount

    def pack_days(self) -> None:
        """Makes the days that have ended quick to read."""
        self._packed.pack_days()

    def remove(self, times: Iterable[int]) -> None:
        with self._database:
            self._database.executemany(f"DELETE FROM {self._ticks} WHERE time = ?", zip(times))

    def keep_only(self, start: int, end: int = NEVER) -> None:
        with self._database:
            self._database.execute(f"DELETE FROM {self._ticks} WHERE time < ? OR time >= ?", [start, end])

    def drop_old(self, now: int, keep_days: int) -> None:
        """Keeps today, and `keep_days` days that have ticks. So a clock that jumps ahead ages nothing."""
        start = now - now % DAY_SECONDS
        for _ in range(keep_days):
            (earlier,) = self._one(f"SELECT max(time) FROM {self._ticks} WHERE time < ?", start)
            if earlier is None:
                return
            start = earlier - earlier % DAY_SECONDS
        self.keep_only(start)

    def span(self) -> tuple[int, int] | None:
        """The times of the first tick and the last."""
        first, last = (
            self._one(f"SELECT time FROM {self._ticks} ORDER BY time {end} LIMIT 1") for end in ("", "DESC")
        )
        return (first[0], last[0]) if first else None

    def ticks(self, start: int = 0, end: int = NEVER, step: int = 1) -> list[StoredTick]:
        """The last of each `step` seconds, in order."""
        query = f"SELECT max(time), {_NAMES} {self._between} GROUP BY time / ? ORDER BY 1"
        return [_tick(row) for _, *row in self._database.execute(query, [start, end, step])]

    def tick_at(self, time: float) -> StoredTick | None:
        """The tick that was current then."""
        row = self._one(
            f"SELECT {_NAMES} FROM {self._ticks} WHERE time <= ? ORDER BY time DESC LIMIT 1", time
        )
        return tick if row and time < (tick := _tick(row)).time + tick.seconds else None

    def next_time(self, start: int) -> int | None:
        """Of the first tick from `start` on."""
        row = self._one(f"SELECT time {self._between} ORDER BY time LIMIT 1", start, NEVER)
        return int(row[0]) if row else None

    def counted_seconds(self, start: int, end: int, most_ticks: int) -> float:
        query = f"SELECT total(seconds) FROM (SELECT seconds {self._between} LIMIT ?)"
        return float(self._one(query, start, end, most_ticks)[0])

    def has_people(self, start: int, end: int, calibration: HeldCalibration | None) -> bool:
        """Whether every tick has people, or gets them. Time without ticks needs a calibration."""
        query = f"SELECT 1 {self._between} AND people IS NULL LIMIT 1"
        if calibration is None:
            return not self._one(query, start, end) and (self.next_time(start) or end) < end
        stretches = unconverted_stretches(self._ratios(calibration))
        return not any(self._one(query, max(start, since), min(end, until)) for since, until in stretches)

    def series(
        self, stretches: Iterable[tuple[int, int]], calibration: HeldCalibration | None, ranges: bool
    ) -> Series:
        """Most callers want `Past.series`."""
        return read_series(self._packed, stretches, calibration, self._ratios(calibration), ranges)

    def _ratios(self, held: HeldCalibration | None) -> dict[int, float | None]:
        setups = self.head_counts.setups() if held else {}
        return {since: held.ratio_for(setup) for since, setup in setups.items() if held}

    def _one(self, query: str, *parameters: float) -> Any:
        return self._database.execute(query, parameters).fetchone()


class _DescriptionError(Exception):
    pass


def _tick(row: Sequence[Any]) -> StoredTick:
    """SQLite's own check does not see a value of the wrong type."""
    try:
        return StoredTick.from_row(row)
    except (TypeError, AttributeError):
        raise sqlite3.DatabaseError from None


@contextmanager
def open_history(path: Path, room: str | None = None, *, write: bool = False) -> Iterator[History]:
    """Of a hub's room or, by default, of the file's only one. With `write`, a missing room is added."""
    with open_database(path, write=write) as database:
        rooms = History(database).rooms()
        if room is None and len(rooms) == 1:
            room = rooms[0]
        elif room and room not in rooms and write:
            with database:
                database.execute("BEGIN IMMEDIATE")
                add_room(database, room)
        elif room is None or room not in ("", *rooms):
            names = ", ".join(filter(None, rooms))
            raise HistoryError(
                f"{path} holds the rooms {names}; choose one with --room"
                if names
                else f"{path} holds no room {room}"
            )
        yield History(database, room)


@contextmanager
def open_database(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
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
            yield database
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the second if its message quotes damage
        raise _explain(path, error) from None
    except (ValidationError, json.JSONDecodeError, _DescriptionError):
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
        version = format_of(database)  # another writer may have been first
        for later in range(version + 1, FORMAT_VERSION + 1):
            for statement in MIGRATIONS[later]:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {max(version, FORMAT_VERSION)}")


_NOT_A_HISTORY = "{path} is not a history of sniffd's, and is left as it is; name another file"
_DAMAGED = (
    "{path} is damaged, and is left as it is; put a backup in its place, "
    "or restart the daemon, which saves what can be read"
)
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


def _explain(path: Path, error: Exception) -> HistoryError:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if message := _BY_ERROR_CODE.get(primary_code):
        return HistoryError(message.format(path=path))
    return DamageError(_DAMAGED.format(path=path))
