"""Puts one capture's frames in order of time. After this, time goes back only where its clock really did."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from sniffd.capture.frames.records import Heard, Probe

REORDER_SECONDS = 2.0
MAX_REORDERED_PROBES = 50_000
# No frame on the other side can vouch for a capture's first or last. This far from the rest, it is misdated.
LONE_FRAME_SECONDS = 3000
_LOOK_AHEAD = 5  # frames; a run of up to two misdated ones is outvoted by them


def in_order(frames: Iterable[Heard]) -> Iterator[tuple[float, Heard]]:
    """Each frame, with a time to merge it by. Those up to 2 s out of order are sorted."""
    waiting: list[tuple[float, int, Heard]] = []
    newest = released = -math.inf
    for number, frame in enumerate(_redated(frames)):
        time = frame.time
        if time < newest - REORDER_SECONDS:
            yield from ((time, frame) for time, _, frame in sorted(waiting))
            waiting.clear()
            newest = released = -math.inf
        if time > newest:
            newest = time
        # Only an overfull buffer can have released a later frame already.
        heapq.heappush(waiting, (time if time > released else released, number, frame))
        while waiting[0][0] < newest - REORDER_SECONDS or len(waiting) > MAX_REORDERED_PROBES:
            released, _, oldest = heapq.heappop(waiting)
            yield released, oldest
    yield from ((time, frame) for time, _, frame in sorted(waiting))


def _redated(frames: Iterable[Heard]) -> Iterator[Heard]:
    """A frame whose time is out of line with those on both sides of it takes a neighbour's time."""
    held: deque[Heard] = deque()
    newest, number = -math.inf, 0

    def release() -> Heard:
        nonlocal newest
        frame = held.popleft()
        following = [each.time for each in held]
        if following and -math.inf < newest <= frame.time <= min(following):
            newest = frame.time
            return frame
        is_lone = number > _LOOK_AHEAD and _is_lone_end(frame.time, newest, following)
        if is_lone or _is_misdated(frame.time, newest, following):
            return frame._replace(time=_neighbours_time(frame, newest, held))
        newest = max(frame.time, newest) if frame.time >= newest - REORDER_SECONDS else frame.time
        return frame

    for number, frame in enumerate(frames, 1):  # noqa: B007 (`release` reads it)
        if not held and abs(frame.time - newest) <= REORDER_SECONDS:
            if frame.time > newest:
                newest = frame.time
            yield frame
            continue
        held.append(frame)
        while held and (len(held) > _LOOK_AHEAD or abs(held[0].time - newest) <= REORDER_SECONDS):
            yield release()
    while held:
        yield release()


def _is_lone_end(time: float, before: float, following: Sequence[float]) -> bool:
    if before == -math.inf:
        return min(following, default=time) - time > LONE_FRAME_SECONDS
    return not following and time - before > LONE_FRAME_SECONDS


def _is_misdated(time: float, before: float, following: Sequence[float]) -> bool:
    if time < before - REORDER_SECONDS:
        return not following or max(following) >= before - REORDER_SECONDS
    passed_over = sum(before - REORDER_SECONDS <= each < time - REORDER_SECONDS for each in following)
    return passed_over > len(following) / 2


def _neighbours_time(frame: Heard, before: float, following: Sequence[Heard]) -> float:
    """That of the next frame if it is of the same burst, or if nothing came before."""
    later = [each for each in following if each.time >= before]
    if not later:
        return before
    after = min(later, key=lambda each: each.time)
    same_sender = isinstance(frame, Probe) and isinstance(after, Probe) and frame.address == after.address
    return after.time if same_sender or before == -math.inf else before
