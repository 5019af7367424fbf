"""`sniffd replay --listen` and `sniffd demo`: one room, whose frames are played against the clock."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from sniffd.capture.frames.records import Heard, Probe
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.replay.merging import Recordings
from sniffd.counting.replay.ticks import pending_ticks
from sniffd.daemon.room import Room
from sniffd.daemon.sources import Source
from sniffd.outputs.status import Reception
from sniffd.settings import Settings

log = logging.getLogger(__name__)

_MAX_LAG_SECONDS = 3


class _StoppedError(Exception):
    pass


class _HubFeed:
    """Sends a recording's frames as if they were heard now, since a hub counts only the present."""

    def __init__(self, room: Room) -> None:
        from sniffd.daemon.sources.sharing import Sharing  # its cryptography takes 6 MiB

        self.sharing, self._lock = Sharing(room), threading.Lock()
        self._pipeline = Pipeline(
            room.settings, FrameTotals(), 1, self.sharing.tokenizer, self.sharing.sender.queue
        )

    def hear(self, heard: Heard, now: float) -> None:
        with self._lock:
            self._pipeline.ingest(heard._replace(time=now))

    def flush(self) -> None:
        with self._lock:
            self._pipeline.flush(time.monotonic())


class _Pace:
    """Holds the caller back until the wall clock has caught up with the capture's."""

    def __init__(self, room: Room, speed: float, stop: threading.Event, hub: _HubFeed | None) -> None:
        self._room, self._speed, self._stop, self._hub = room, speed, stop, hub
        self._position: float | None = None
        self._due = time.monotonic()

    def reach(self, capture_time: float, heard: Heard | None = None) -> None:
        if self._position is not None:
            # A step back counts as one second, so that looping a very short capture does not spin.
            step = capture_time - self._position
            gap = min(step, self._room.settings.window.interval_seconds) if step >= 0 else 1
            self._due += gap / self._speed
        self._position = capture_time
        delay = self._due - time.monotonic()
        if self._room.source == "simulation":  # its clock never passes the real one
            delay = max(delay, capture_time - time.time())
        if self._stop.wait(delay) if delay > 0.01 else self._stop.is_set():
            raise _StoppedError
        if heard and self._hub:
            if self._due < time.monotonic() - _MAX_LAG_SECONDS:  # as after a pipe has waited for its writer
                self._due = time.monotonic()
            self._hub.hear(heard, self._due)
        if isinstance(heard, Probe):
            self._room.counter.note_frames()


def recording_source(
    settings: Settings,
    kind: Literal["recording", "simulation"],
    open_recordings: Callable[[], Recordings],
    speed: float,
    history: Path | None,
    loop: bool = False,
    name: str = "",
) -> Source:
    """Gives the same ticks as a replay that is not paced."""
    reception = Reception()
    room = Room(settings, kind, lambda: reception, history, name, speed)
    hub = _HubFeed(room) if settings.fusion.room and not name else None

    def play(stop: threading.Event) -> None:
        nonlocal reception
        pace, totals = _Pace(room, speed, stop, hub), room.counter.totals
        try:
            while True:
                ticks = pending_ticks(
                    open_recordings(), settings, totals, pace.reach, room.counter.start_pipeline
                )
                for _, pending in ticks:
                    pace.reach(pending.time)
                    room.counter.count(pending)
                if not (loop and (totals.probes or totals.data_frames)):
                    break
        except _StoppedError:
            return
        log.info("the replay has ended; its last count is served until it goes stale, and Ctrl-C stops")
        if not stop.wait(room.counter.stale_after_seconds):
            reception = Reception("the replay has ended")
            stop.wait()

    source = Source([room], {"replay": play})
    return hub.sharing.added_to(source, before_sending=[hub.flush]) if hub else source
