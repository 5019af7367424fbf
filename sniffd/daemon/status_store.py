"""The latest status of one room. The outputs read it without ever waiting for an estimate."""

import copy
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from sniffd.reasons import ADVICE, Reason, why_lost
from sniffd.tick import STARTING, FrameTotals, Status, Tick
from sniffd.web.room import RECENT_STEP_SECONDS

if TYPE_CHECKING:
    from sniffd.calibration.fit import CalibrationFit

log = logging.getLogger(__name__)

STALE_AFTER_INTERVALS = 3
_MIN_STALE_SECONDS = 10
_RECENT_SECONDS = 24 * 3600


class StatusStore:
    def __init__(
        self,
        interval_seconds: float,
        find_capture_problem: Callable[[], str | None] = lambda: None,
        name: str = "",
    ) -> None:
        """`find_capture_problem` is asked at each reading, for a fault that nobody can report."""
        self._find_capture_problem = find_capture_problem
        self._log_prefix = name and f"room {name}: "
        self.totals = FrameTotals()
        # The room's history sets these two: it takes each tick, and fits a calibration for the pipeline.
        self.on_tick: Callable[[Tick], None] = lambda _: None
        self.fit: CalibrationFit | None = None
        self.stale_after_seconds = max(STALE_AFTER_INTERVALS * interval_seconds, _MIN_STALE_SECONDS)
        self._lock = threading.Lock()
        self._capture_problem: str | None = STARTING
        self._latest: Tick | None = None
        self._published_at = 0.0
        self._recent: deque[Tick] = deque(maxlen=_RECENT_SECONDS // RECENT_STEP_SECONDS)
        self._last_frame_time: float | None = None
        self._last_estimate_time: float | None = None
        self._estimates = self._estimate_failures = 0
        self._estimate_seconds = 0.0
        self._failing = False

    @property
    def capture_up(self) -> bool:
        return not (self._capture_problem or self._find_capture_problem())

    @property
    def hearing(self) -> bool:
        """Whether capture is up, and what it hears is fit to count."""
        return self.capture_up and not (self._latest and self._latest.lost)

    def set_capture_problem(self, problem: str | None) -> None:
        """None means that capture is up."""
        self._capture_problem = problem

    def note_frames(self) -> None:
        self._last_frame_time = time.time()

    def publish(self, count: Callable[[], Tick]) -> None:
        """Runs one estimate and stores its tick. One that fails is counted, and does not stop the daemon."""
        started = time.monotonic()
        try:
            tick = count()
        except Exception:
            if not self._failing:
                log.exception("an estimate failed; further failures in a row are only counted")
            tick = None
        if tick:
            self._log_new_warnings(tick)
            self.on_tick(tick)
        with self._lock:
            self._estimates += 1
            self._estimate_seconds += time.monotonic() - started
            self._failing = tick is None
            if tick is None:
                self._estimate_failures += 1
            else:
                self._latest, self._last_estimate_time = tick, time.time()
                self._published_at = time.monotonic()
                self._remember(tick)

    def status(self) -> Status:
        """A copy, which later work does not change."""
        with self._lock:
            capture_problem = self._capture_problem or self._find_capture_problem()
            problem = capture_problem or self._estimate_problem()
            warnings = self._latest.warnings if self._latest and not problem else []
            if lost := why_lost(warnings):
                problem = str(lost)
            return Status(
                tick=None if problem else self._latest,
                problem=problem,
                warnings=warnings,
                capture_up=capture_problem is None,
                totals=copy.deepcopy(self.totals),
                last_frame_time=self._last_frame_time,
                last_estimate_time=self._last_estimate_time,
                estimates=self._estimates,
                estimate_failures=self._estimate_failures,
                estimate_seconds=self._estimate_seconds,
            )

    def recent_ticks(self) -> list[Tick]:
        """The last 24 hours, oldest first and at most one a minute, without the counts by signal limit."""
        with self._lock:
            return list(self._recent)

    def _log_new_warnings(self, tick: Tick) -> None:
        known = [Reason.PARTIAL_WINDOW, *(self._latest.warnings if self._latest else ())]
        for reason in tick.warnings:
            if reason not in known:
                log.warning("%s%s: %s", self._log_prefix, reason, ADVICE[reason])

    def _estimate_problem(self) -> str | None:
        if self._latest is None:
            return "estimates are failing; see the log" if self._failing else "waiting for the first estimate"
        if time.monotonic() - self._published_at > self.stale_after_seconds:
            return "the last estimate is stale" + ("; see the log" if self._failing else "")
        return None

    def _remember(self, tick: Tick) -> None:
        recent, step = self._recent, tick.time // RECENT_STEP_SECONDS
        while recent and recent[-1].time // RECENT_STEP_SECONDS >= step:
            recent.pop()
        while recent and recent[0].time <= tick.time - _RECENT_SECONDS:
            recent.popleft()
        if not tick.lost:
            recent.append(replace(tick, devices_above={}, probing_above={}, joined_above=None))
