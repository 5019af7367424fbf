"""Many ticks at once, as arrays of integers. Making a Python object of each would take seconds for a year.

SQLite needs half a second for a million rows, so each whole day is also kept in this form, as one value.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from sniffd.history.formats import format_of
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.schema import table
from sniffd.history.series import Times

# The first integer has the time, the interval and these flags.
OCCUPIED, IN_DOUBT, FILLING = 1, 2, 4
FLAG_BITS, SECONDS_BITS = 3, 12
TIME_SHIFT = SECONDS_BITS + FLAG_BITS
# The second has the devices and the people. Its lowest bit is 0 where the tick has no people.
COUNT_BITS = 30

_WHEN = (
    f"((time - ?1 << {SECONDS_BITS}) + seconds << {FLAG_BITS}) "
    f"+ (occupied IS 1) + {IN_DOUBT} * (warnings != '')"
)


class PackedTicks:
    """Each array has a row for each integer, and a column for each tick."""

    def __init__(self, database: sqlite3.Connection, room: str) -> None:
        self._database, self._days = database, table("packed_days", room)
        self.tables = [f"main.{table('ticks', room)}"]  # any others hold ticks that are not saved yet
        self._is_format_1 = format_of(database) == 1

    def read(
        self, start: int, end: int, without_people: str | None, further: Sequence[str]
    ) -> Iterator[Times]:
        """Also the tick that was current at the start. Some may come twice, and the saved ones come first.

        `without_people` is the SQL of a count to give in their place, and `further` of more integers.
        """
        saved, *unsaved = self.tables
        reached = start
        for day, packed in () if further else self._packed_days(start, end):
            if without_people is None or (packed[1] & 1).all():
                if reached == start or reached < day:
                    yield self._from_rows(saved, reached, max(reached, day), without_people)
                first, last = np.searchsorted(packed[0], [start << TIME_SHIFT, end << TIME_SHIFT])
                yield packed[:, first:last]
                reached = day + DAY_SECONDS
        if reached < end:
            yield self._from_rows(saved, reached, end, without_people, further)
        for name in unsaved:
            yield self._from_rows(name, start, end, without_people, further)

    def pack_days(self) -> None:
        """Each day before the last tick's. Triggers drop a day when any of its ticks changes."""
        saved = self.tables[0]
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            known = {day for (day,) in self._database.execute(f"SELECT day FROM {self._days}")}
            (last,) = self._database.execute(f"SELECT ifnull(max(time), 0) FROM {saved}").fetchone()
            day = 0
            while day < last // DAY_SECONDS:
                if day not in known:
                    query = f"SELECT min(time) / {DAY_SECONDS} FROM {saved} WHERE time >= ?"
                    (day,) = self._database.execute(query, [day * DAY_SECONDS]).fetchone()
                if day not in known and day < last // DAY_SECONDS:
                    self._pack(day)
                day += 1

    def _pack(self, day: int) -> None:
        start = day * DAY_SECONDS
        packed = self._from_rows(self.tables[0], start, start + DAY_SECONDS)
        data = packed[:, packed[0] >= start << TIME_SHIFT].astype("<i8").tobytes()
        self._database.execute(f"INSERT INTO {self._days} VALUES (?, ?, ?)", [day, zlib.crc32(data), data])

    def _packed_days(self, start: int, end: int) -> Iterator[tuple[int, Times]]:
        """With the start of each."""
        if self._is_format_1:
            return
        query = f"SELECT day, checksum, ticks FROM {self._days} WHERE day BETWEEN ? AND ? ORDER BY day"
        days = [start // DAY_SECONDS, (end - 1) // DAY_SECONDS]
        for day, checksum, data in self._database.execute(query, days).fetchall():
            if not isinstance(data, bytes) or zlib.crc32(data) != checksum:
                raise sqlite3.DatabaseError
            yield day * DAY_SECONDS, np.frombuffer(data, "<i8").reshape(2, -1)

    def _from_rows(
        self, name: str, start: int, end: int, without_people: str | None = None, further: Sequence[str] = ()
    ) -> Times:
        """SQLite joins the integers of all ticks into a text, which numpy splits."""
        counts = f"(devices << {COUNT_BITS}) + ifnull(2 * people + 1, 2 * {without_people or 0})"
        when = _WHEN if self._is_format_1 else f"{_WHEN} + {FILLING} * (filling IS 1)"
        columns = [f"group_concat({column})" for column in (when, counts, *further)]
        count, *texts = self._database.execute(
            f"SELECT count(*), {', '.join(columns)} FROM {name} "
            f"WHERE time >= ifnull((SELECT max(time) FROM {name} WHERE time <= ?1), ?1) AND time < ?2",
            [start, end],
        ).fetchone()
        try:
            packed = np.array([np.fromstring(text or "", np.int64, sep=",") for text in texts])
            packed = packed.reshape(len(columns), count)
        except ValueError:  # SQLite's own check does not see a value of the wrong type
            raise sqlite3.DatabaseError from None
        packed[0] += start << TIME_SHIFT
        return packed
