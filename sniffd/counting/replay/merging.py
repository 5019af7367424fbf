"""Merges all captures into one stream, in order of time, that also tells where each begins and ends."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain, filterfalse, islice
from operator import itemgetter

from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Frame, Heard, Probe
from sniffd.counting.replay.order import LONE_FRAME_SECONDS, MAX_REORDERED_PROBES, in_order

# For each sensor, its captures.
Recordings = Sequence[Sequence[Iterable[Frame]]]
# A capture with other frames this often, such as beacons, is of an empty room, and not of a deaf sensor.
_QUIET_SECONDS = 600


class Mark(Enum):
    OPENED = auto()  # at a capture's first frame of any kind
    CLOSED = auto()  # at its last
    INTERLEAVED = auto()  # the next frame is from a capture that another had taken over from, on that channel


# (time, sensor, number of its capture, what happened)
Event = tuple[float, int, int, Heard | Mark]


def merge(recordings: Recordings, data_frames: bool) -> Iterator[Event]:
    by_sensor = [
        _of_sensor(
            [_of_capture(frames, sensor, number, data_frames) for number, frames in enumerate(captures)]
        )
        for sensor, captures in enumerate(recordings)
    ]
    return heapq.merge(*by_sensor, key=itemgetter(0))


def _of_capture(frames: Iterable[Frame], sensor: int, capture: int, data_frames: bool) -> Iterator[Event]:
    frames = iter(frames)
    first, last = list(islice(frames, 2)), deque[Frame](maxlen=2)
    if not first:
        return
    opened = _end_time(first[0].time, first[-1].time)
    # `append` returns None, so every frame passes. A generator here would slow a whole channel by a tenth.
    watched = filterfalse(last.append, chain(first, frames))
    time = None
    for later, heard in in_order(decode_all(watched, data_frames=data_frames, quiet_seconds=_QUIET_SECONDS)):
        if time is None:
            yield min(opened, later), sensor, capture, Mark.OPENED
        yield (time := later), sensor, capture, heard
    if time is None:
        yield (time := opened), sensor, capture, Mark.OPENED
    yield max(time, _end_time(last[-1].time, last[0].time)), sensor, capture, Mark.CLOSED


def _end_time(outermost: float, next_inwards: float) -> float:
    return next_inwards if abs(outermost - next_inwards) > LONE_FRAME_SECONDS else outermost


def _of_sensor(captures: Sequence[Iterator[Event]]) -> Iterator[Event]:
    """Frames that two captures both hold are given once."""
    if len(captures) == 1:
        yield from captures[0]
        return
    moment = -math.inf
    first_held_by: dict[Heard, int] = {}  # the frames of that moment
    latest_on: dict[int | None, int] = {}  # by frequency
    used: set[tuple[int, int | None]] = set()
    for event in heapq.merge(*captures, key=itemgetter(0)):
        time, sensor, capture, heard = event
        if not isinstance(heard, Mark):
            if time != moment or len(first_held_by) > MAX_REORDERED_PROBES:
                moment, first_held_by = time, {}
            if first_held_by.setdefault(heard, capture) != capture:
                continue
        if isinstance(heard, Probe) and latest_on.get(frequency := heard.frequency_mhz) != capture:
            if (capture, frequency) in used:
                yield time, sensor, capture, Mark.INTERLEAVED
            used.add((capture, frequency))
            latest_on[frequency] = capture
        yield event
