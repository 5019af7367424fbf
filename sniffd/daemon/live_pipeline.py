"""The pipeline on the machine's own clock, shared between capture and estimation."""

import threading
import time
from collections.abc import Callable, Sequence

from sniffd.daemon.status_store import StatusStore
from sniffd.frames.records import Heard
from sniffd.pipeline import Pipeline
from sniffd.tick import Tick

_FLUSH_SECONDS = 1.0
_IN_FLIGHT_SECONDS = 0.3  # frames this recent may still be in the kernel's ring


class LivePipeline:
    """Capture threads call `ingest`, `note_drops` and `report`; the estimation thread calls `estimate`."""

    def __init__(self, pipeline: Pipeline, store: StatusStore) -> None:
        self._pipeline = pipeline
        self._store = store
        self._lock = threading.Lock()
        self._flushed_at = time.monotonic()

    def ingest(self, frames: Sequence[Heard], traffic: Sequence[Heard] = ()) -> None:
        """Takes frames on monotonic time. Call it with none when all is quiet, so that bursts finish."""
        with self._lock:
            for frame in (*frames, *traffic):
                self._pipeline.ingest(frame)
            if (now := time.monotonic()) - self._flushed_at >= _FLUSH_SECONDS:
                self._flushed_at = now
                self._pipeline.flush(now - _IN_FLIGHT_SECONDS)
        if frames:
            self._store.note_frames()

    def note_drops(self, frames: int, data_frames: int) -> None:
        with self._lock:
            self._pipeline.totals.data_frames_lost += data_frames
            self._pipeline.note_kernel_drops(frames, time.monotonic())

    def report(self, read_problem: Callable[[], str | None], since: float) -> None:
        """Records whether capture is down. Reading under the lock keeps an older answer from winning."""
        with self._lock:
            problem = read_problem()
            self._pipeline.set_listening(problem is None, since)
            self._store.set_capture_problem(problem)

    def estimate(self, unix_time: int, radio_missing: bool, on_progress: Callable[[], None]) -> None:
        """Publishes one tick. Calls `on_progress`, for the watchdog, unless the estimate fails."""

        def count() -> Tick:
            with self._lock:
                pending = self._pipeline.prepare_tick(time.monotonic(), unix_time, radio_missing)
            tick = self._pipeline.count(pending, self._store.fit)
            on_progress()
            return tick

        if self._store.capture_up:
            self._store.publish(count)
        else:
            self.ingest([])  # what was heard before the outage still has to expire
            with self._lock:
                self._pipeline.expire(time.monotonic())
            on_progress()
