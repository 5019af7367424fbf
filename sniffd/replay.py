"""Runs recorded frames through the pipeline, on their own time."""

import heapq
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from sniffd.frames.records import Frame, Probe
from sniffd.pipeline import Pipeline, Tick, decode_or_tally
from sniffd.settings import Settings
from sniffd.tick import Snapshot, Tally

log = logging.getLogger(__name__)

REORDER_SECONDS = 2.0
MAX_REORDERED_PROBES = 50_000
SILENCE_SECONDS = 3600

# For each sniffer, its captures.
Recordings = Sequence[Sequence[Iterable[Frame]]]


def replay(recordings: Recordings, settings: Settings, tally: Tally | None = None) -> Iterator[Snapshot]:
    return (pipeline.count(tick) for pipeline, tick in replay_ticks(recordings, settings, tally or Tally()))


def replay_ticks(
    recordings: Recordings,
    settings: Settings,
    tally: Tally,
    before_probe: Callable[[float], None] | None = None,
) -> Iterator[tuple[Pipeline, Tick]]:
    """Each tick, with the pipeline that can count it. `before_probe` is told each time, to set a pace."""
    interval = settings.window.interval_seconds
    pipeline: Pipeline | None = None
    latest, due = math.inf, 0
    for time, sniffer, probe in _merged(recordings, tally):
        if pipeline is None or time < latest:
            if pipeline is not None:
                log.warning("the capture's clock steps back %.0f s; starting a new window", latest - time)
                yield pipeline, pipeline.tick(due, due)
            pipeline = Pipeline(settings, tally, sniffers=len(recordings))
            pipeline.set_listening(True, time)
            due = math.ceil(time / interval) * interval
        while due < time:
            yield pipeline, pipeline.tick(due, due)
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
        yield pipeline, pipeline.tick(due, due)


def _merged(recordings: Recordings, tally: Tally) -> Iterator[tuple[float, int, Probe]]:
    streams = [
        _in_order(frames, sniffer, tally)
        for sniffer, captures in enumerate(recordings)
        for frames in captures
    ]
    return heapq.merge(*streams, key=lambda entry: entry[0])


def _in_order(frames: Iterable[Frame], sniffer: int, tally: Tally) -> Iterator[tuple[float, int, Probe]]:
    """Sorts away small disorder. Time goes backwards in the result only where the capture steps back."""
    waiting: list[tuple[float, int, Probe]] = []
    newest = released = -math.inf
    for number, frame in enumerate(frames):
        probe = decode_or_tally(frame, tally)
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
