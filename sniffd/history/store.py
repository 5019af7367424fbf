"""A running room's ticks. They go to memory, and from there to a file in batches, which spares an SD card."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.setup import Setup
from sniffd.core.errors import HistoryError
from sniffd.core.tick import Tick
from sniffd.history.file import History, history_in_memory
from sniffd.history.rows import DAY_SECONDS, StoredTick
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.history.timeline import Timeline
from sniffd.history.watched_file import watched_file
from sniffd.settings import Settings
from sniffd.settings.room import RoomSettings

log = logging.getLogger(__name__)

SAVE_SECONDS = 300
_SOON_SECONDS = 60  # after the start, and after a fault
MAX_WAITING_TICKS = 10_000
_BATCH_TICKS = 1000  # only a replay has this many before the time is up
# 2025-01-01. A machine with no clock of its own may start in 1970.
_EARLIEST_LIVE_TIME = 1_735_689_600
_REPEATED = "%s already has %d of these ticks' times, and keeps the counts that it had"

Result = TypeVar("Result")


class Store:
    """Without a file, memory keeps the last 24 hours. While a file is at fault, the ticks wait there."""

    def __init__(self, path: Path | None, live: bool, room: str = "") -> None:
        """Only a `live` store drops old ticks, doubts the clock, and rescues a damaged file.

        The stores of a hub's rooms share one file, in which `room` names each.
        """
        self.path, self._live, self._room = path, live, room
        self._file = watched_file(path) if path else None
        self._problem: str | None = None
        self._logged: str | None = None
        self.dropped = self._waiting = 0
        self._memory = history_in_memory()
        self._counted_under: dict[int, Settings] = {}  # by the time of each tick that waits
        self._in_memory, self._saving = threading.Lock(), threading.Lock()
        self._due_at = math.inf

    @property
    def problem(self) -> str | None:
        return self._problem or (self._file.damage if self._file else None)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at or (self._waiting >= _BATCH_TICKS and not self.problem)

    def add(self, tick: Tick, settings: Settings) -> None:
        """Never waits for the disk."""
        ticks = [] if tick.lost else [StoredTick.of(tick, settings.window.interval_seconds)]
        with self._in_memory:
            if self.path is None:
                self._memory.keep_only(tick.time - DAY_SECONDS + 1, tick.time)
                self._memory.add(ticks)
                return
            refused = self._waiting >= MAX_WAITING_TICKS or (self._live and tick.time < _EARLIEST_LIVE_TIME)
            added = 0 if refused else self._memory.add(ticks)
            if added:
                self._counted_under[tick.time] = settings
            self._waiting += added
            self.dropped += len(ticks) - added

    @contextmanager
    def reading(self, memory_only: bool = False) -> Iterator[History]:
        """Every tick, saved or not. Nothing is written, and `add` does not wait for the block."""
        with self._in_memory:
            unsaved = self._memory.serialize()
        file = None if memory_only else self._file
        with file.reading(self._room) if file else closing(history_in_memory()) as history:
            history.include(unsaved)
            yield history

    def setup_at(self, history: History, time: int) -> Setup:
        """What shaped the tick of that time, saved or not."""
        settings = self._counted_under.get(time)
        return Setup.of(settings) if settings else history.head_counts.setup_at(time)

    def read_what_is_left(self, read: Callable[[History], Result]) -> Result:
        """For a page, which shows the unsaved ticks even if the file is at fault, and names that fault."""
        with suppress(HistoryError), self.reading() as history:
            return read(history)
        with self.reading(memory_only=True) as history:
            return read(history)

    def writing(self) -> AbstractContextManager[History]:
        """The file, unless it is at fault."""
        if self._problem or self._file is None:
            raise HistoryError(self._problem or "there is no history file")
        return self._file.writing(self._room, rescue=self._live)

    def described(self, history: History, room: RoomSettings, times: Sequence[int]) -> Timeline:
        """The history's timeline, once ticks of these times are added under these settings."""
        timeline = history.timeline()
        may_be_another_room = not self._live and timeline.latest.name and not room.name
        if not times or may_be_another_room:
            return timeline.filled_in(room)
        if self._live:
            return timeline.changed(room, times[0])
        # A replay changes only what its settings name, and only for its own days.
        before = timeline.filled_in(room).on(timeline.latest.local(times[0]).date())
        own = before.model_copy(update=room.model_dump(exclude_unset=True))
        return timeline.changed(own, times[0], times[-1] if history.next_time(times[-1] + 1) else None)

    def save(self, settings: Settings, calibration: HeldCalibration | None = None) -> None:
        """`calibration` is the one in use, if it is not the settings'. Raises HistoryError."""
        if self._file is None:
            return
        pause = min(_SOON_SECONDS, SAVE_SECONDS) if self._due_at == math.inf else SAVE_SECONDS
        self._due_at = time.monotonic() + pause
        with self._saving, self._file.writing(self._room, rescue=self._live) as history:
            with self._in_memory:
                ticks = self._memory.ticks()
            if not self._live:
                self._refuse_another_rooms(history, settings.room)
            for then, run in groupby((tick.time for tick in ticks), self._counted_under.__getitem__):
                times = list(run)
                history.put_records(self.described(history, then.room, times).to_records())
                history.head_counts.note_setup(Setup.of(then), times)
            if not ticks:
                history.put_records(self.described(history, settings.room, []).to_records())
            if self._live and settings.room.name:  # a room may be renamed while it has no count
                history.put_records({"name": settings.room.name})
            if not calibration and (from_settings := carry_over(settings).calibration):
                calibration = HeldCalibration.of(from_settings, settings)
            if (self._live and ticks) or (calibration and not history.calibration()):
                history.hold_calibration(calibration)
            if ticks and self._live:
                history.drop_old(ticks[-1].time, settings.history.keep_days)
            repeated = len(ticks) - history.add(ticks)
            with self._in_memory:
                self._memory.remove(tick.time for tick in ticks)
                for tick in ticks:
                    del self._counted_under[tick.time]
                self._waiting -= len(ticks)
                self.dropped += repeated
            history.pack_days()
        if repeated and self._live:
            log.warning(f"{_REPEATED}; check the clock", self.path, repeated)

    def save_or_report(self, settings: Settings, calibration: HeldCalibration | None = None) -> None:
        """For a daemon, which goes on counting whatever is wrong with the file."""
        wrong_clock = self.path and self._live and time.time() < _EARLIEST_LIVE_TIME
        problem = "the machine's clock is years behind; set it, or check NTP" if wrong_clock else None
        try:
            self.save(settings, calibration)
        except HistoryError as error:
            problem = str(error)
        self._problem = problem
        if self.problem:
            self._due_at = min(self._due_at, time.monotonic() + _SOON_SECONDS)
            if self.problem != self._logged:
                log.warning("counting goes on, but the history is not saved: %s", self.problem)
        elif self._logged:
            log.info("the history is saved again, in %s", self.path)
        self._logged = self.problem

    def _refuse_another_rooms(self, history: History, room: RoomSettings) -> None:
        stored = history.timeline().latest.name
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
