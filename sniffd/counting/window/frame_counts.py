"""How many of the window's frames were readable, and what was wrong with the others."""

from collections import deque
from dataclasses import dataclass, fields
from operator import attrgetter

from sniffd.capture.frames.records import POSITIVE_SIGNAL, SNAPPED, Probe


@dataclass(slots=True)
class FrameCounts:
    readable: int = 0
    unreadable: int = 0
    snapped: int = 0  # of the readable ones
    positive_signal: int = 0  # likewise
    stations_left_out: int = 0
    interleaved: int = 0  # times that a replay went back to an earlier file for a frame on the same channel

    def add(self, probe: Probe) -> None:
        self.readable += 1
        if probe.flaws:
            self.snapped += bool(probe.flaws & SNAPPED)
            self.positive_signal += bool(probe.flaws & POSITIVE_SIGNAL)


_as_tuple = attrgetter(*(field.name for field in fields(FrameCounts)))


class RecentFrames:
    """Callers add to `total`. It is noted at each tick, so the window is rounded up to whole intervals."""

    def __init__(self, length_seconds: float) -> None:
        self.total = FrameCounts()
        self._length_seconds = length_seconds
        self._noted = deque([(-float("inf"), _as_tuple(self.total))])

    def in_window(self, now: float) -> FrameCounts:
        self._noted.append((now, total := _as_tuple(self.total)))
        while self._noted[1][0] <= now - self._length_seconds:
            self._noted.popleft()
        return FrameCounts(*(count - before for count, before in zip(total, self._noted[0][1], strict=True)))
