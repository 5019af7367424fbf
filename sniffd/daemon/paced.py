"""Plays recorded or simulated frames against the clock, as if they were live."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sniffd.daemon.outputs import output_workers
from sniffd.daemon.status_store import StatusStore
from sniffd.daemon.supervisor import supervise
from sniffd.frames.records import Heard, Probe
from sniffd.replay.merging import Recordings
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


class _Pace:
    """Holds the caller back until the wall clock has caught up with the capture's."""

    def __init__(
        self, speed: float, longest_gap_seconds: float, stop: threading.Event, simulated: bool
    ) -> None:
        self._simulated = simulated
        self._speed = speed
        self._longest_gap_seconds = longest_gap_seconds
        self._stop = stop
        self._position: float | None = None
        self._due = time.monotonic()

    def reach(self, capture_time: float) -> None:
        if self._position is not None:
            # A step back counts as one second, so that looping a very short capture does not spin.
            step = capture_time - self._position
            gap = min(step, self._longest_gap_seconds) if step >= 0 else 1
            self._due += gap / self._speed
        self._position = capture_time
        delay = self._due - time.monotonic()
        if self._simulated:  # its clock never passes the real one
            delay = max(delay, capture_time - time.time())
        if self._stop.wait(delay) if delay > 0.01 else self._stop.is_set():
            raise _StoppedError


def serve_paced(
    open_recordings: Callable[[], Recordings],
    settings: Settings,
    speed: float,
    *,
    loop: bool = False,
    simulated: bool = False,
    history: Path | None = None,
) -> None:
    store = StatusStore(settings.window.interval_seconds / min(speed, 1))
    play = partial(_play, open_recordings, settings, store, speed, loop, simulated)
    outputs = output_workers(
        settings, store, source="simulation" if simulated else "recording", history=history
    )
    supervise({**outputs, "replay": play})


def _play(
    open_recordings: Callable[[], Recordings],
    settings: Settings,
    store: StatusStore,
    speed: float,
    loop: bool,
    simulated: bool,
    stop: threading.Event,
) -> None:
    """Gives the same ticks as a replay that is not paced."""
    pace = _Pace(speed, settings.window.interval_seconds, stop, simulated)

    def before_frame(capture_time: float, heard: Heard) -> None:
        pace.reach(capture_time)
        if isinstance(heard, Probe):
            store.note_frames()

    store.set_capture_problem(None)
    try:
        while True:
            for pipeline, pending in pending_ticks(open_recordings(), settings, store.totals, before_frame):
                pace.reach(pending.time)
                store.publish(partial(pipeline.count, pending, store.fit))
            if not (loop and (store.totals.probes or store.totals.data_frames)):
                break
    except _StoppedError:
        return
    log.info("the replay has ended; its last count is served until it goes stale, and Ctrl-C stops")
    if not stop.wait(store.stale_after_seconds):
        store.set_capture_problem("the replay has ended")
        stop.wait()
