"""Many ticks at once, as arrays of integers. Making a Python object of each would take seconds for a year.

SQLite needs half a second for a million rows, so each whole day is also kept in this form, as one value.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from sniffd.history.database import RoomTables
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.series import Times

# The first integer has the time, the interval and these flags.
OCCUPIED, IN_DOUBT, FILLING = 1, 2, 4
FLAG_BITS, SECONDS_BITS = 3, 12
TIME_SHIFT = SECONDS_BITS + FLAG_BITS
# The second has the devices and the people. Its lowest bit is 0 where the tick has no people.
COUNT_BITS = 30

_WHEN = (
    f"((time - :start << {SECONDS_BITS}) + seconds << {FLAG_BITS}) "
    f"+ (occupied IS 1) + {IN_DOUBT} * (warnings != '') + {FILLING} * (filling IS 1)"
)


class PackedTicks:
    """Each array has a row for each integer, and a column for each tick."""

    def __init__(self, tables: RoomTables) -> None:
        self._tables = tables

    def read(
        self, start: int, end: int, without_people: str | None, further: Sequence[str]
    ) -> Iterator[Times]:
        """Also the tick that was current at the start. Some may come twice, and the saved ones come first.

        `without_people` is the SQL of a count to give in their place, and `further` of more integers.
        """
        saved, unsaved = self._tables.saved_ticks, self._tables.unsaved_ticks
        reached = start
        for day, packed in () if further else self._packed_days(start, end):
            if without_people is None or (packed[1] & 1).all():
                after_start, last = np.searchsorted(packed[0], [start + 1 << TIME_SHIFT, end << TIME_SHIFT])
                if reached < day or (reached == start and not after_start):
                    yield self._from_rows(saved, reached, max(reached, day), without_people)
                yield packed[:, max(after_start - 1, 0) : last]
                reached = day + DAY_SECONDS
        if reached < end:
            yield self._from_rows(saved, reached, end, without_people, further)
        if unsaved:
            yield self._from_rows(unsaved, start, end, without_people, further)

    def pack_days(self) -> None:
        """Each day before the last tick's. Triggers drop a day when any of its ticks changes."""
        tables, day = self._tables, -1
        with tables.database.transaction():
            known = {day for (day,) in tables.run(f"SELECT day FROM {tables.packed_days}")}
            last = tables.value(f"SELECT max(time) FROM {tables.saved_ticks}") or 0
            following = f"SELECT min(time) FROM {tables.saved_ticks} WHERE time >= :start"
            while (day := day + 1) < last // DAY_SECONDS:
                if day not in known:
                    day = tables.value(following, start=day * DAY_SECONDS) // DAY_SECONDS
                if day not in known and day < last // DAY_SECONDS:
                    self._pack(day)

    def _pack(self, day: int) -> None:
        start = day * DAY_SECONDS
        packed = self._from_rows(self._tables.saved_ticks, start, start + DAY_SECONDS)
        data = packed[:, packed[0] >= start << TIME_SHIFT].astype("<i8").tobytes()
        statement = "INSERT INTO packed_days VALUES (:room, :day, :checksum, :data)"
        self._tables.run(statement, day=day, checksum=zlib.crc32(data), data=data)

    def _packed_days(self, start: int, end: int) -> Iterator[tuple[int, Times]]:
        """With the start of each."""
        query = (
            f"SELECT day, checksum, ticks FROM {self._tables.packed_days} WHERE day BETWEEN :first AND :last"
        )
        rows = self._tables.run(
            f"{query} ORDER BY day", first=start // DAY_SECONDS, last=(end - 1) // DAY_SECONDS
        )
        for day, checksum, data in rows.fetchall():
            if not isinstance(data, bytes) or zlib.crc32(data) != checksum:
                raise sqlite3.DatabaseError
            yield day * DAY_SECONDS, np.frombuffer(data, "<i8").reshape(2, -1)

    def _from_rows(
        self, name: str, start: int, end: int, without_people: str | None = None, further: Sequence[str] = ()
    ) -> Times:
        """SQLite joins the integers of all ticks into a text, which numpy splits."""
        counts = f"(devices << {COUNT_BITS}) + ifnull(2 * people + 1, 2 * {without_people or 0})"
        columns = [f"group_concat({column})" for column in (_WHEN, counts, *further)]
        count, *texts = self._tables.run(
            f"SELECT count(*), {', '.join(columns)} FROM {name} "
            f"WHERE time >= ifnull((SELECT max(time) FROM {name} WHERE time <= :start), :start) "
            "AND time < :end",
            start=start,
            end=end,
        ).fetchone()
        try:
            packed = np.array([np.fromstring(text or "", np.int64, sep=",") for text in texts])
            packed = packed.reshape(len(columns), count)
        except ValueError:  # SQLite's own check does not see a value of the wrong type
            raise sqlite3.DatabaseError from None
        packed[0] += start << TIME_SHIFT
        return packed
