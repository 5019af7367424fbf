"""The ticks of all rooms that are not saved yet. They are in a history of their own, in memory."""

import threading
from collections import Counter
from itertools import groupby

from sniffd.calibration.setup import Setup
from sniffd.history.clock import Clock
from sniffd.history.database import Database, database_in_memory
from sniffd.history.file import History
from sniffd.history.rows import DAY_SECONDS, NEVER, StoredTick

MOST_OF_A_ROOM, MOST_IN_ALL = 10_000, 200_000  # a tick takes 140 bytes


class Waiting:
    """Any thread may add and read. One at a time may follow the clock, copy and remove."""

    def __init__(self) -> None:
        self.ticks, self.dropped = Counter[str](), Counter[str]()  # by room
        self._memory, self._lock = database_in_memory(), threading.Lock()
        self._booted: float | None = None  # by the clock that all times here are of

    def add(self, room: str, tick: StoredTick, setup: Setup, clock: Clock | None) -> None:
        """`clock` is the one that has dated it, unless it is from a recording."""
        with self._lock:
            tick, history = tick._replace(time=tick.time - self._step(clock)), History(self._memory, room)
            added = 0
            if self.ticks[room] < MOST_OF_A_ROOM and self.ticks.total() < MOST_IN_ALL:
                history.head_counts.note_setup(setup, [tick.time])
                added = history.add([tick])
            self.ticks[room] += added
            self.dropped[room] += 1 - added

    def keep_a_day(self, room: str, end: int) -> None:
        """For a room without a file, to which no limit applies."""
        with self._lock:
            History(self._memory, room).remove_between(0, end - DAY_SECONDS + 1)
            History(self._memory, room).remove_between(end, NEVER)
            self.ticks[room] = 0

    def is_out_of_step(self, clock: Clock) -> bool:
        return bool(self._step(clock))

    def follow(self, clock: Clock) -> None:
        """If the clock was set, the ticks move with it."""
        with self._lock:
            if step := self._step(clock):
                for room in self.ticks:
                    History(self._memory, room).move(0, NEVER, step)
                self._booted = clock.booted

    def span(self) -> tuple[int, int] | None:
        with self._lock:
            times = [time for room in +self.ticks for time in History(self._memory, room).span() or ()]
        return (min(times), max(times)) if times else None

    def rooms(self) -> list[str]:
        with self._lock:
            return list(+self.ticks)

    def serialize(self) -> bytes:
        with self._lock:
            return self._memory.serialize()

    def setup_at(self, room: str, time: int) -> Setup | None:
        with self._lock:
            history = History(self._memory, room)
            return history.head_counts.setup_at(time) if history.next_time(time) == time else None

    def copy_to(self, database: Database) -> dict[str, tuple[list[int], int]]:
        """In one transaction. By room, gives the ticks' times, and how many of those were taken."""
        copied = {}
        with database.transaction():
            for room in self.rooms():
                with self._lock:
                    own = History(self._memory, room)
                    ticks = own.ticks()
                    runs = groupby((tick.time for tick in ticks), own.head_counts.setup_at)
                    setups = [(setup, list(times)) for setup, times in runs]
                database.add_room(room)
                history = History(database, room)
                for setup, times in setups:
                    history.head_counts.note_setup(setup, times)
                copied[room] = [tick.time for tick in ticks], len(ticks) - history.add(ticks)
        return copied

    def remove(self, room: str, times: list[int], dropped: int) -> None:
        with self._lock:
            History(self._memory, room).remove(times)
            self.ticks[room] -= len(times)
            self.dropped[room] += dropped

    def _step(self, clock: Clock | None) -> int:
        if clock and self._booted is None:
            self._booted = clock.booted
        return clock.step_since(self._booted) if clock and self._booted is not None else 0
