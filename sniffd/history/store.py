"""A running room's ticks. They go to memory, and from there to a file in batches, which spares an SD card."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.setup import Setup
from sniffd.core.errors import HistoryError
from sniffd.core.tick import Tick
from sniffd.history import clock as machine
from sniffd.history.calendar import Calendar
from sniffd.history.database import Database, database_in_memory
from sniffd.history.file import History
from sniffd.history.room_files import take_over
from sniffd.history.rows import DAY_SECONDS, NEVER, StoredTick
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.history.waiting import Waiting
from sniffd.history.watched_file import watched_file
from sniffd.settings import Settings
from sniffd.settings.room import RoomSettings

log = logging.getLogger(__name__)

SAVE_SECONDS = 300
_SOON_SECONDS = 60  # after the start, and after a fault
_BATCH_TICKS = 1000  # only a replay has this many before the time is up
_REPEATED = "%s already has %d of these ticks' times, and keeps the counts that it had"
_BEHIND = "the machine's clock is behind, so counts wait for the right time; check NTP, or set the clock"

Result = TypeVar("Result")


class Store:
    """Without a file, memory keeps the last 24 hours. While a file is at fault, the ticks wait there."""

    def __init__(self, path: Path | None, live: bool, room: str = "") -> None:
        """Only a `live` store drops old ticks, doubts the clock, and rescues a damaged file.

        The stores of a hub's rooms share one file, in which `room` names each.
        """
        self.path, self._live, self._room = path, live, room
        self.file = watched_file(path) if path else None
        self._waiting = self.file.waiting if self.file else Waiting()
        self._dropped_before = self._waiting.dropped[room]
        self._problem: str | None = None
        self._logged: str | None = None
        self._setup: tuple[Settings, Setup] | None = None
        self._added: list[int] = []  # the earliest and the latest time since the last save
        self._tidied_on: int | None = None  # a day
        self._due_at = math.inf

    @property
    def problem(self) -> str | None:
        return self._problem or (self.file.damage if self.file else None)

    @property
    def dropped(self) -> int:
        return self._waiting.dropped[self._room] - self._dropped_before

    @property
    def due(self) -> bool:
        has_a_batch = self._waiting.ticks[self._room] >= _BATCH_TICKS and not self.problem
        return has_a_batch or time.monotonic() >= self._due_at

    def save_soon(self) -> None:
        self._due_at = -math.inf

    def add(self, tick: Tick, settings: Settings) -> None:
        """Never waits for the disk."""
        if (clock := machine.read_clock() if self._live else None) and self._waiting.is_out_of_step(clock):
            self.save_soon()
        if not self.file:
            if clock:
                self._waiting.follow(clock)
            self._waiting.keep_a_day(self._room, tick.time)
        if not tick.lost:
            if not (self._setup and self._setup[0] is settings):
                self._setup = settings, Setup.of(settings)
            self._waiting.add(
                self._room, StoredTick.of(tick, settings.window.interval_seconds), self._setup[1], clock
            )
            self._added = [min([tick.time, *self._added]), max([tick.time, *self._added])]

    @contextmanager
    def reading(self, memory_only: bool = False) -> Iterator[History]:
        """Every tick, saved or not, also of the hub's other rooms. No writer waits for the block."""
        unsaved = self._waiting.serialize()
        if memory_only or not self.file:
            with closing(database_in_memory(unsaved)) as database:
                yield History(database, self._room)
            return
        with self.file.reading() as database:
            database.include(unsaved)
            yield History(database, self._room)

    def setup_at(self, history: History, time: int) -> Setup:
        """What shaped the tick of that time, saved or not."""
        return self._waiting.setup_at(self._room, time) or history.head_counts.setup_at(time)

    def read_what_is_left(self, read: Callable[[History], Result]) -> Result:
        """For a page, which shows the unsaved ticks even if the file is at fault, and names that fault."""
        with suppress(HistoryError), self.reading() as history:
            return read(history)
        with self.reading(memory_only=True) as history:
            return read(history)

    @contextmanager
    def writing(self) -> Iterator[History]:
        """The file, unless it is at fault."""
        if self._problem or self.file is None:
            raise HistoryError(self._problem or "there is no history file")
        with self.file.writing(rescue=self._live) as database:
            yield self._own_room(database)

    def now(self, history: History) -> int:
        """For the calendar. It is the clock's time, unless the history shows that to be behind."""
        clock = machine.read_clock()
        is_plausible = (history.last_time() or NEVER) <= clock.time  # which spares a look at every room
        return (
            not is_plausible and machine.known_to_be_later(history.database, clock, clock.time)
        ) or clock.time

    def calendar(self, history: History, room: RoomSettings) -> Calendar:
        """The history's, with what these settings change in it."""
        if self._live:
            calendar = history.calendar().following(room, now := self.now(history))
            return calendar.taken_into_use(now) if self._room else calendar
        calendar = history.calendar().with_entries("in_use", [])
        first, last = self._added or (None, None)
        return calendar.replaying(room, first, last if last and history.next_time(last + 1) else None)

    def save(self, settings: Settings, calibration: HeldCalibration | None = None) -> None:
        """The ticks of all rooms, and the rest of this one. Raises HistoryError.

        `calibration` is the one in use, if it is not the settings'.
        """
        if self.file is None:
            return
        pause = min(_SOON_SECONDS, SAVE_SECONDS) if self._tidied_on is None else SAVE_SECONDS
        self._due_at = time.monotonic() + pause
        if not calibration and (from_settings := carry_over(settings).calibration):
            calibration = HeldCalibration.of(from_settings, settings)
        with self.file.writing(rescue=self._live) as database:
            history = self._own_room(database)
            if not self._live:
                self._refuse_another_rooms(history, settings.room)
            are_saved = self._save_ticks(database)
            with database.transaction():
                history.put_calendar(self.calendar(history, settings.room))
                if (self._live and self._added) or (calibration and not history.calibration()):
                    history.hold_calibration(calibration)
            if not are_saved:
                raise HistoryError(_BEHIND)
            if self._added and (self._tidied_on != (day := self._added[-1] // DAY_SECONDS) or not self._live):
                if self._live:
                    history.drop_old(self._added[-1], settings.history.keep_days)
                history.pack_days()
                self._tidied_on = day
            self._added = []

    def save_or_report(self, settings: Settings, calibration: HeldCalibration | None = None) -> None:
        """For a daemon, which goes on counting whatever is wrong with the file."""
        try:
            self.save(settings, calibration)
            self._problem = None
        except HistoryError as error:
            self._problem = str(error)
        if self.problem:
            self._due_at = min(self._due_at, time.monotonic() + _SOON_SECONDS)
            if self.problem != self._logged:
                log.warning("counting goes on, but the history is not saved: %s", self.problem)
        elif self._logged:
            log.info("the history is saved again, in %s", self.path)
        self._logged = self.problem

    def retire_all_but(self, rooms: Collection[str]) -> None:
        """For a hub's start. The others stay in the reports on their time."""
        with suppress(HistoryError), self.writing() as own, own.database.transaction():
            for history in (own.of_room(name) for name in own.rooms() if name and name not in rooms):
                history.put_calendar(history.calendar().retired(self.now(own), history.last_time()))

    def _own_room(self, database: Database, room: str | None = None) -> History:
        room = room or self._room
        if self.file:
            take_over(self.file.path, database, room)
        database.add_room(room)
        return History(database, room)

    def _save_ticks(self, database: Database) -> bool:
        """False if they go on waiting, since a clock that is behind would put them into the past."""
        if self._live:
            self._waiting.follow(clock := machine.read_clock())
            first, last = self._waiting.span() or (None, None)
            with database.transaction():
                machine.follow_clock(database, clock, first)
            if last and machine.known_to_be_later(database, clock, last):
                return False
        for room in self._waiting.rooms():
            self._own_room(database, room)
        for room, (times, repeated) in self._waiting.copy_to(database).items():
            self._waiting.remove(room, times, repeated)
            if repeated and self._live:
                log.warning(f"{_REPEATED}; check the clock", self.path, repeated)
        return True

    def _refuse_another_rooms(self, history: History, room: RoomSettings) -> None:
        stored = history.calendar().name
        if not self._room and history.rooms() != [""]:
            raise HistoryError(f"{self.path} is a hub's history, and is left as it is; name another file")
        if stored and room.name and stored.casefold() != room.name.casefold():
            raise HistoryError(
                f"{self.path} is the history of {stored}, and the settings are for {room.name}; "
                "name another file"
            )


@contextmanager
def storing(path: Path, settings: Settings) -> Iterator[Callable[[Tick], Tick]]:
    """For a replay: gives a function that stores a tick and returns it. Raises HistoryError."""

    def add(tick: Tick) -> Tick:
        store.add(tick, settings)
        if store.due:
            store.save(settings)
        return tick

    store = Store(path, live=False)
    store.save(settings)
    try:
        yield add
    finally:
        store.save(settings)
    if store.dropped:
        log.warning(_REPEATED, path, store.dropped)
