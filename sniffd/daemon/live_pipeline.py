"""The pipeline on the machine's own clock, shared between capture and estimation."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

from sniffd.daemon.status_store import Board
from sniffd.frames.records import Frame
from sniffd.pipeline import Pipeline, decode_or_tally
from sniffd.tick import Snapshot

_FLUSH_SECONDS = 1.0
_IN_FLIGHT_SECONDS = 0.3  # frames this recent may still be in the kernel's ring


class Sensor:
    """Capture threads call `ingest`, `lost` and `report`; the estimation thread calls `estimate`."""

    def __init__(self, pipeline: Pipeline, board: Board) -> None:
        self._pipeline = pipeline
        self._board = board
        self._lock = threading.Lock()
        self._flushed_at = time.monotonic()

    def ingest(self, frames: Sequence[Frame]) -> None:
        """Takes frames on monotonic time. Call it with none when all is quiet, so that bursts finish."""
        with self._lock:
            for frame in frames:
                if probe := decode_or_tally(frame, self._board.tally):
                    self._pipeline.ingest(probe)
            if (now := time.monotonic()) - self._flushed_at >= _FLUSH_SECONDS:
                self._flushed_at = now
                self._pipeline.flush(now - _IN_FLIGHT_SECONDS)
        if frames:
            self._board.note_frames()

    def lost(self, frames: int) -> None:
        with self._lock:
            self._pipeline.note_kernel_drops(frames, time.monotonic())

    def report(self, read_problem: Callable[[], str | None], since: float) -> None:
        """Asks why capture is down, if it is. It asks under the lock, so that the latest answer wins."""
        with self._lock:
            problem = read_problem()
            self._pipeline.set_listening(problem is None, since)
            self._board.set_capture_problem(problem)

    def estimate(self, label: int, on_progress: Callable[[], None]) -> None:
        """An estimate that fails is no progress. Having nothing to estimate is."""

        def count() -> Snapshot:
            with self._lock:
                tick = self._pipeline.tick(time.monotonic(), label)
            snapshot = self._pipeline.count(tick)
            on_progress()
            return snapshot

        if self._board.capture_up:
            self._board.publish(count)
        else:
            self.ingest([])  # what was heard before the outage still has to expire
            on_progress()


def tick_labels(interval_seconds: int, stop: threading.Event) -> Iterator[int]:
    """Waits for each multiple of the interval in Unix time. The wait itself ignores steps of the clock."""
    while not stop.wait(_seconds_to_next_tick(interval_seconds)):
        yield round(time.time() / interval_seconds) * interval_seconds


def _seconds_to_next_tick(interval_seconds: int) -> float:
    remaining = -time.time() % interval_seconds
    # A wait can end a hair early, which must not give the same tick twice.
    return remaining + interval_seconds if remaining < 0.01 else remaining
