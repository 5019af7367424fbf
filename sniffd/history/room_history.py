"""One room's history. Every change is one transaction, and no stored count is ever changed."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from sniffd.core.reasons import Reason
from sniffd.history import old_formats
from sniffd.history.calendar import Calendar, Entry
from sniffd.history.database import Database, RoomTables
from sniffd.history.head_count_tables import HeadCountTables
from sniffd.history.packed_ticks import PackedTicks
from sniffd.history.rows import COLUMNS, DAY_SECONDS, NEVER, StoredTick
from sniffd.history.series import Series
from sniffd.history.tick_arrays import HeldCalibration, read_series, unconverted_stretches
from sniffd.settings.room import RoomSettings

_NAMES, _VALUES = ", ".join(COLUMNS), ", ".join("?" * len(COLUMNS))
_CALIBRATION = TypeAdapter[HeldCalibration | None](HeldCalibration | None)
_CALENDAR = TypeAdapter(Calendar)
_BETWEEN = "time >= :start AND time < :end"


class History:
    """Times are Unix seconds. A span includes its start, and not its end."""

    def __init__(self, database: Database, room_name: str = "") -> None:
        self.database = database
        self.room_name = room_name  # as in fusion.rooms; empty for a daemon's only room
        self._tables = RoomTables(database, room_name)
        self._ticks, self._run, self._value = self._tables.ticks, self._tables.run, self._tables.value
        self._packed = PackedTicks(self._tables)
        self.head_counts = HeadCountTables(self._tables)

    def rooms(self) -> list[str]:
        """The names of all that the file holds."""
        return self.database.rooms()

    def of_room(self, name: str) -> "History":
        return History(self.database, name)

    def check(self) -> None:
        self.database.check()

    def records(self) -> dict[str, Any]:
        """The room's calendar, its calibration, and whatever else was given to `put_records`."""
        rows = self._run(f"SELECT name, json FROM {self._tables.records}")
        return {name: json.loads(str(value)) for name, value in rows}

    def put_records(self, values: Mapping[str, object]) -> None:
        """Each is stored as JSON, under its name. SQLite writes nothing if it is all as before."""
        with self.database.transaction():
            self.database.executemany(
                "INSERT INTO records VALUES (?1, ?2, ?3) "
                "ON CONFLICT DO UPDATE SET json = ?3 WHERE json != ?3",
                [(self.room_name, name, json.dumps(value)) for name, value in values.items()],
            )

    def calendar(self) -> Calendar:
        """Unless it says otherwise, a hub's room is in use from the day of its first tick."""
        if "calendar" in (records := self.records()):
            return _CALENDAR.validate_python(records["calendar"])
        calendar = old_formats.calendar_of(records)
        if not self.room_name:
            return calendar
        use = [Entry(setting="in_use", value=False)]
        if (first := self.next_time(0)) is not None:
            use.append(Entry(setting="in_use", value=True, since=calendar.latest.local(first).date()))
        return calendar.with_entries("in_use", use)

    def put_calendar(self, calendar: Calendar) -> None:
        with self.database.transaction():
            self.put_records({"calendar": _CALENDAR.dump_python(calendar, mode="json")})
            for name in old_formats.CALENDAR_RECORDS:
                self._run("DELETE FROM records WHERE room = :room AND name = :name", name=name)

    def room(self) -> RoomSettings:
        """As it was last described."""
        return self.calendar().latest

    def describe_room(self, room: RoomSettings) -> None:
        """For all of its time."""
        self.put_calendar(Calendar.of(room))

    def calibration(self) -> HeldCalibration | None:
        return _CALIBRATION.validate_python(self.records().get("calibration"))

    def hold_calibration(self, held: HeldCalibration | None) -> None:
        self.put_records({"calibration": _CALIBRATION.dump_python(held, mode="json")})

    def add(self, ticks: Iterable[StoredTick]) -> int:
        """At any time, also in the past. Returns how many were new: a time that is taken keeps its tick."""
        rows = ((self.room_name, *tick.to_row(), Reason.PARTIAL_WINDOW in tick.warnings) for tick in ticks)
        with self.database.transaction():
            return self.database.executemany(
                f"INSERT OR IGNORE INTO ticks (room, {_NAMES}, filling) VALUES (?, {_VALUES}, ?)", rows
            ).rowcount

    def pack_days(self) -> None:
        """Makes the days that have ended quick to read."""
        self._packed.pack_days()

    def remove(self, times: Iterable[int]) -> None:
        with self.database.transaction():
            for time in times:
                self._run("DELETE FROM ticks WHERE room = :room AND time = :time", time=time)

    def remove_between(self, start: int, end: int) -> None:
        self._run(f"DELETE FROM ticks WHERE room = :room AND {_BETWEEN}", start=start, end=end)

    def drop_old(self, now: int, keep_days: int) -> None:
        """Keeps today, and `keep_days` days that have ticks. So a clock that jumps ahead ages nothing."""
        start = now - now % DAY_SECONDS
        for _ in range(keep_days):
            if (earlier := self.last_time(start)) is None:
                return
            start = earlier - earlier % DAY_SECONDS
        self.remove_between(0, start)

    def move(self, start: int, end: int, seconds: int) -> None:
        """Gives all that a wrong clock has dated between these times its true time."""
        with self.database.transaction():
            for table, time in ("ticks", "time"), ("setups", "since"), ("head_counts", "time"):
                # By way of times below 0, since a row may move to where another still is.
                for statement in (
                    f"UPDATE {table} SET {time} = -{time} WHERE {time} >= :start AND {time} < :end",
                    f"UPDATE OR IGNORE {table} SET {time} = :seconds - {time} WHERE {time} < 0",
                    f"DELETE FROM {table} WHERE {time} < 0",
                ):
                    self._run(f"{statement} AND room = :room", start=start, end=end, seconds=seconds)
            if "calendar" in self.records():
                self.put_calendar(self.calendar().moved(start, end, seconds))

    def span(self) -> tuple[int, int] | None:
        """The times of the first tick and the last."""
        first, last = self.next_time(0), self.last_time()
        return None if first is None or last is None else (first, last)

    def next_time(self, start: int) -> int | None:
        """Of the first tick from `start` on."""
        return tick[0] if (tick := self.next_interval(start)) else None

    def next_interval(self, start: int) -> tuple[int, int] | None:
        """The time and the seconds of the first tick from `start` on."""
        query = f"SELECT time, seconds FROM {self._ticks} WHERE time >= :start ORDER BY time LIMIT 1"
        row = self._run(query, start=start).fetchone()
        return _integers(row) if row else None

    def last_time(self, end: int = NEVER) -> int | None:
        """Of the last tick before `end`."""
        query = f"SELECT time, seconds FROM {self._ticks} WHERE time < :end ORDER BY time DESC LIMIT 1"
        row = self._run(query, end=end).fetchone()
        return _integers(row)[0] if row else None

    def ticks(self, start: int = 0, end: int = NEVER, step: int = 1) -> list[StoredTick]:
        """The last of each `step` seconds, in order."""
        query = (
            f"SELECT max(time), {_NAMES} FROM {self._ticks} WHERE {_BETWEEN} GROUP BY time / :step ORDER BY 1"
        )
        return [_tick(row) for _, *row in self._run(query, start=start, end=end, step=step)]

    def tick_at(self, time: float) -> StoredTick | None:
        """The tick that was current then."""
        query = f"SELECT {_NAMES} FROM {self._ticks} WHERE time <= :time ORDER BY time DESC LIMIT 1"
        row = self._run(query, time=time).fetchone()
        return tick if row and time < (tick := _tick(row)).time + tick.seconds else None

    def counted_seconds(self, start: int, end: int, most_ticks: int) -> float:
        query = f"SELECT total(seconds) FROM (SELECT seconds FROM {self._ticks} WHERE {_BETWEEN} LIMIT :most)"
        return float(self._value(query, start=start, end=end, most=most_ticks))

    def has_people(self, start: int, end: int, calibration: HeldCalibration | None) -> bool:
        """Whether every tick has people, or gets them. Time without ticks needs a calibration."""
        query = f"SELECT 1 FROM {self._ticks} WHERE {_BETWEEN} AND people IS NULL LIMIT 1"
        if calibration is None:
            return not self._value(query, start=start, end=end) and (self.next_time(start) or end) < end
        stretches = unconverted_stretches(self._ratios(calibration))
        return not any(
            self._value(query, start=max(start, since), end=min(end, until)) for since, until in stretches
        )

    def series(
        self, stretches: Iterable[tuple[int, int]], calibration: HeldCalibration | None, ranges: bool
    ) -> Series:
        """Most callers want `RoomCounts.series`."""
        return read_series(self._packed, stretches, calibration, self._ratios(calibration), ranges)

    def _ratios(self, held: HeldCalibration | None) -> dict[int, float | None]:
        setups = self.head_counts.setups() if held else {}
        return {since: held.ratio_for(setup) for since, setup in setups.items() if held}


# SQLite's own check does not see a value of the wrong type, so these two do.


def _tick(row: Sequence[Any]) -> StoredTick:
    try:
        return StoredTick.from_row(row)
    except (TypeError, AttributeError):
        raise sqlite3.DatabaseError from None


def _integers(row: tuple[int, int]) -> tuple[int, int]:
    if not all(type(value) is int for value in row):
        raise sqlite3.DatabaseError
    return row
