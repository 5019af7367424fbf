"""Runs recorded frames through the pipeline, on their own time."""

import heapq
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from sniffd.frames.decode import decode_or_drop
from sniffd.frames.records import Frame, Probe
from sniffd.pipeline import PendingTick, Pipeline
from sniffd.settings import Settings
from sniffd.tick import FrameTotals, Tick

log = logging.getLogger(__name__)

REORDER_SECONDS = 2.0
MAX_REORDERED_PROBES = 50_000
SILENCE_SECONDS = 3600

# For each sniffer, its captures.
Recordings = Sequence[Sequence[Iterable[Frame]]]


def replay(recordings: Recordings, settings: Settings, totals: FrameTotals | None = None) -> Iterator[Tick]:
    for pipeline, pending in pending_ticks(recordings, settings, totals or FrameTotals()):
        yield pipeline.count(pending)


def pending_ticks(
    recordings: Recordings,
    settings: Settings,
    totals: FrameTotals,
    before_probe: Callable[[float], None] | None = None,
) -> Iterator[tuple[Pipeline, PendingTick]]:
    """Each tick, with the pipeline that can count it. `before_probe` lets a caller slow it down."""
    interval = settings.window.interval_seconds
    pipeline: Pipeline | None = None
    latest, due = math.inf, 0
    for time, sniffer, probe in _merged(recordings, totals):
        if pipeline is None or time < latest:
            if pipeline is not None:
                log.warning("the capture's clock steps back %.0f s; starting a new window", latest - time)
                yield pipeline, pipeline.prepare_tick(due, due)
            pipeline = Pipeline(settings, totals, sniffers=len(recordings))
            pipeline.set_listening(True, time)
            due = math.ceil(time / interval) * interval
        while due < time:
            yield pipeline, pipeline.prepare_tick(due, due)
            due += interval
            if due - latest > SILENCE_SECONDS:
                due = max(due, math.ceil(time / interval) * interval)
        if before_probe:
            before_probe(time)
        pipeline.ingest(probe, sniffer)
        latest = time
    if pipeline is None:
        log.warning("no probe requests found, so there is nothing to count")
    else:
        yield pipeline, pipeline.prepare_tick(due, due)


def _merged(recordings: Recordings, totals: FrameTotals) -> Iterator[tuple[float, int, Probe]]:
    streams = [
        _in_order(frames, sniffer, totals)
        for sniffer, captures in enumerate(recordings)
        for frames in captures
    ]
    return heapq.merge(*streams, key=lambda entry: entry[0])


def _in_order(
    frames: Iterable[Frame], sniffer: int, totals: FrameTotals
) -> Iterator[tuple[float, int, Probe]]:
    """Sorts frames that are up to 2 s out of order. Time goes back only where the capture's clock does."""
    waiting: list[tuple[float, int, Probe]] = []
    newest = released = -math.inf
    for number, frame in enumerate(frames):
        probe = decode_or_drop(frame, totals)
        if probe is None:
            continue
        time = probe.time
        if time < newest - REORDER_SECONDS:
            yield from ((time, sniffer, probe) for time, _, probe in sorted(waiting))
            waiting.clear()
            newest = released = -math.inf
        if time > newest:
            newest = time
        # Only an overfull buffer can have released a later frame already.
        heapq.heappush(waiting, (time if time > released else released, number, probe))
        while waiting[0][0] < newest - REORDER_SECONDS or len(waiting) > MAX_REORDERED_PROBES:
            released, _, oldest = heapq.heappop(waiting)
            yield released, sniffer, oldest
    yield from ((time, sniffer, probe) for time, _, probe in sorted(waiting))
