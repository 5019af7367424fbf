"""Writes ticks to a history, many at a time, which spares an SD card."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.history.file import HistoryError, open_history
from sniffd.history.rows import StoredTick
from sniffd.settings import Settings
from sniffd.tick import Tick

log = logging.getLogger(__name__)

SAVE_SECONDS = 300
_SOON_SECONDS = 60  # after the start, and after a fault
MAX_WAITING_TICKS = 10_000
_BATCH_TICKS = 1000  # only a replay has this many before the time is up
# 2025-01-01. A machine with no clock of its own may start in 1970.
_EARLIEST_LIVE_TIME = 1_735_689_600


class Recorder(Collector):
    """For a daemon: no fault of the file is raised, and the ticks wait in memory until it is put right."""

    def __init__(self, path: Path, settings: Settings, live: bool) -> None:
        """Only a `live` recorder drops old ticks, and doubts the clock."""
        self.path = path
        self.problem: str | None = None
        self._settings, self._live = settings, live
        self._waiting: deque[StoredTick] = deque()
        self._saving = threading.Lock()
        self._checked = False
        self._dropped = 0
        self._due_at = math.inf

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at or (len(self._waiting) >= _BATCH_TICKS and not self.problem)

    def add(self, tick: Tick) -> None:
        """Never waits for the disk."""
        if tick.lost:
            return
        if len(self._waiting) >= MAX_WAITING_TICKS or (self._live and tick.time < _EARLIEST_LIVE_TIME):
            self._dropped += 1
        else:
            self._waiting.append(StoredTick.of(tick, self._settings.window.interval_seconds))

    def save(self) -> None:
        with self._saving:
            try:
                self._write([self._waiting[index] for index in range(len(self._waiting))])
                wrong_clock = self._live and time.time() < _EARLIEST_LIVE_TIME
                problem = "the machine's clock is years behind; set it, or check NTP" if wrong_clock else None
            except HistoryError as error:
                self._checked, problem = False, str(error)
            if problem and problem != self.problem:
                log.warning("counting goes on, but the history is not saved: %s", problem)
            elif self.problem and not problem:
                log.info("the history is saved again, in %s", self.path)
            pause = _SOON_SECONDS if problem or self._due_at == math.inf else SAVE_SECONDS
            self.problem, self._due_at = problem, time.monotonic() + min(pause, SAVE_SECONDS)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sniffd_history_up", "1 while the history can be saved.", not self.problem)
        yield CounterMetricFamily("sniffd_history_ticks_dropped", "Ticks that were not saved.", self._dropped)

    def _write(self, ticks: list[StoredTick]) -> None:
        with open_history(self.path, write=True) as history:
            if not self._checked:
                history.check()
                self._checked = True
            history.describe_room(self._settings.room, keep_unset=not self._live)
            if ticks and self._live:
                history.drop_old(ticks[-1].time, self._settings.history.keep_days)
            repeated = len(ticks) - history.add(ticks)
        self._dropped += repeated
        if repeated and self._live:
            log.warning(
                "%s already has the times of %d ticks, and keeps its own; check the clock",
                self.path,
                repeated,
            )
        for _ in ticks:
            self._waiting.popleft()


@contextmanager
def storing(path: Path, settings: Settings) -> Iterator[Callable[[Tick], Tick]]:
    """For a replay: gives a function that stores a tick and returns it. Raises HistoryError."""
    waiting: list[StoredTick] = []
    saved_at, repeated = time.monotonic(), 0

    def save() -> None:
        nonlocal saved_at, repeated
        batch, waiting[:] = waiting[:], []
        saved_at, repeated = time.monotonic(), repeated + len(batch) - history.add(batch)

    def store(tick: Tick) -> Tick:
        if not tick.lost:
            waiting.append(StoredTick.of(tick, settings.window.interval_seconds))
        if len(waiting) >= _BATCH_TICKS or time.monotonic() - saved_at >= SAVE_SECONDS:
            save()
        return tick

    with open_history(path, write=True) as history:
        history.check()
        history.describe_room(settings.room, keep_unset=True)
        try:
            yield store
        finally:
            save()
    if repeated:
        log.warning(
            "%s already has %d of these ticks' times, and keeps the counts that it had", path, repeated
        )
