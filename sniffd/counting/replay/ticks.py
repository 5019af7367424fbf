"""Runs recorded frames through the pipeline, on their own time."""

import logging
import math
from collections.abc import Callable, Iterator
from functools import partial

from sniffd.capture.frames.records import Heard
from sniffd.core.tick import FrameTotals, Tick
from sniffd.counting.background.profiles import Background
from sniffd.counting.pipeline import PendingTick, Pipeline
from sniffd.counting.replay.merging import Mark, Recordings, merge
from sniffd.counting.replay.workers import Workers
from sniffd.counting.window_count import count_windows
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)

SILENCE_SECONDS = 3600


def replay(
    recordings: Recordings,
    settings: Settings,
    workers: int = 1,
    background: Background | None = None,
    calibration: Calibration | None = None,
) -> Iterator[Tick]:
    with Workers(workers) as pool:
        for _, tick in counted_ticks(recordings, settings, pool, background, calibration):
            yield tick


def counted_ticks(
    recordings: Recordings,
    settings: Settings,
    workers: Workers,
    background: Background | None = None,
    calibration: Calibration | None = None,
) -> Iterator[tuple[PendingTick, Tick]]:
    """Each tick, after the window that it counts."""
    totals = FrameTotals()
    start_pipeline = partial(Pipeline, settings, totals, background=background or Background())
    jobs = (
        ((pipeline, pending, prepared := pipeline.prepare_window(pending)), prepared)
        for pipeline, pending in pending_ticks(recordings, settings, totals, start_pipeline=start_pipeline)
    )
    for (pipeline, pending, window), count in workers.map(count_windows, jobs, lambda each: len(each.bursts)):
        yield pending, pipeline.finish(pending, window, count, calibration)


def pending_ticks(
    recordings: Recordings,
    settings: Settings,
    totals: FrameTotals,
    before_frame: Callable[[float, Heard], None] | None = None,
    start_pipeline: Callable[[int], Pipeline] | None = None,
) -> Iterator[tuple[Pipeline, PendingTick]]:
    """Each tick, with the pipeline that can count it. `before_frame` lets a caller slow it down."""
    interval = settings.window.interval_seconds
    captures = _OpenCaptures(len(recordings), settings.window.length_seconds)
    pipeline: Pipeline | None = None
    latest, due = math.inf, 0

    def tick(pipeline: Pipeline) -> tuple[Pipeline, PendingTick]:
        return pipeline, pipeline.prepare_tick(due, due, captures.sensor_missing(due))

    for time, sensor, _, heard in merge(recordings, settings.capture.data_frames):
        if isinstance(heard, Mark):
            captures.note(heard, time, sensor, pipeline)
            continue
        if pipeline is None or time < latest:
            if pipeline is not None:
                log.warning("the capture's clock steps back %.0f s; starting a new window", latest - time)
                pipeline.set_listening(False, latest)
                yield tick(pipeline)
            pipeline = (start_pipeline or partial(Pipeline, settings, totals))(len(recordings))
            pipeline.set_listening(True, time)
            due = math.ceil(time / interval) * interval
        while due < time:
            yield tick(pipeline)
            due += interval
            if due - latest > SILENCE_SECONDS and due < time:
                # This may be a step of the clock, or captures that were joined, so the window starts anew.
                pipeline.set_listening(False, due - interval)
                pipeline.set_listening(True, time)
                due = math.ceil(time / interval) * interval
        if before_frame:
            before_frame(time, heard)
        pipeline.ingest(heard, sensor)
        latest = time
    if pipeline is not None:
        pipeline.set_listening(False, captures.last_closed_at)
        yield tick(pipeline)
    if not (totals.probes or totals.data_frames):
        log.warning("no probe requests found, so there is nothing to count")


class _OpenCaptures:
    """Which sensors are recording. A gap between two captures that is shorter than the window is none."""

    def __init__(self, sensors: int, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._open = [0] * sensors
        self._closed_at = [math.inf] * sensors

    @property
    def last_closed_at(self) -> float:
        return max(self._closed_at)

    def note(self, mark: Mark, time: float, sensor: int, pipeline: Pipeline | None) -> None:
        if mark is Mark.OPENED:
            if pipeline is None:
                self._closed_at = [time] * len(self._open)
            elif not any(self._open) and time - self.last_closed_at > self._window_seconds:
                pipeline.set_listening(False, self.last_closed_at)
                pipeline.set_listening(True, time)
                # As at the start, the other sensors get a window to follow.
                self._closed_at = [time] * len(self._open)
            self._open[sensor] += 1
        elif mark is Mark.CLOSED:
            self._open[sensor] -= 1
            self._closed_at[sensor] = time
        elif pipeline is not None:
            pipeline.note_interleaved()

    def sensor_missing(self, now: float) -> bool:
        return any(
            not captures and now - closed_at > self._window_seconds
            for captures, closed_at in zip(self._open, self._closed_at, strict=True)
        )
