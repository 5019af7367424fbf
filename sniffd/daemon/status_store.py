"""The latest state of one room. Counting threads write it and outputs read it; neither waits for work."""

import copy
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from sniffd.tick import Snapshot, Status, Tally

log = logging.getLogger(__name__)

STALE_AFTER_INTERVALS = 3
_MIN_STALE_SECONDS = 10
_HISTORY_SECONDS, _HISTORY_STEP_SECONDS = 24 * 3600, 60


class Board:
    def __init__(self, interval_seconds: float) -> None:
        self.tally = Tally()
        self.stale_after_seconds = max(STALE_AFTER_INTERVALS * interval_seconds, _MIN_STALE_SECONDS)
        self._lock = threading.Lock()
        self._capture_problem: str | None = "capture is starting"
        self._latest: Snapshot | None = None
        self._latest_at = 0.0
        self._history: deque[Snapshot] = deque(maxlen=_HISTORY_SECONDS // _HISTORY_STEP_SECONDS)
        self._last_frame_time: float | None = None
        self._last_estimate_time: float | None = None
        self._estimates = self._failures = 0
        self._estimate_seconds = 0.0
        self._failing = False

    @property
    def capture_up(self) -> bool:
        return self._capture_problem is None

    def set_capture_problem(self, problem: str | None) -> None:
        """None says that capture is up."""
        self._capture_problem = problem

    def note_frames(self) -> None:
        self._last_frame_time = time.time()

    def publish(self, count: Callable[[], Snapshot]) -> None:
        """Runs one estimate and shows its result. One that fails is counted, and the next is awaited."""
        started = time.monotonic()
        try:
            snapshot = count()
        except Exception:
            if not self._failing:
                log.exception("an estimate failed; further failures in a row are only counted")
            snapshot = None
        with self._lock:
            self._estimates += 1
            self._estimate_seconds += time.monotonic() - started
            self._failing = snapshot is None
            if snapshot is None:
                self._failures += 1
            else:
                self._latest, self._latest_at = snapshot, time.monotonic()
                self._last_estimate_time = time.time()
                self._remember(snapshot)

    def status(self) -> Status:
        with self._lock:
            capture_problem = self._capture_problem
            problem = capture_problem or self._estimate_problem()
            return Status(
                snapshot=None if problem else self._latest,
                problem=problem,
                capture_up=capture_problem is None,
                tally=copy.deepcopy(self.tally),
                last_frame_time=self._last_frame_time,
                last_estimate_time=self._last_estimate_time,
                estimates=self._estimates,
                estimate_failures=self._failures,
                estimate_seconds=self._estimate_seconds,
            )

    def history(self) -> list[Snapshot]:
        """The last 24 hours, oldest first and at most one a minute, without `devices_above`."""
        with self._lock:
            return list(self._history)

    def _estimate_problem(self) -> str | None:
        if self._latest is None:
            return "estimates are failing; see the log" if self._failing else "waiting for the first estimate"
        if time.monotonic() - self._latest_at > self.stale_after_seconds:
            return "the last estimate is stale" + ("; see the log" if self._failing else "")
        return None

    def _remember(self, snapshot: Snapshot) -> None:
        history, step = self._history, snapshot.time // _HISTORY_STEP_SECONDS
        while history and history[-1].time // _HISTORY_STEP_SECONDS >= step:
            history.pop()
        while history and history[0].time <= snapshot.time - _HISTORY_SECONDS:
            history.popleft()
        history.append(replace(snapshot, devices_above={}))
