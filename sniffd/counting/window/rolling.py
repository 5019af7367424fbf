"""The rolling window of bursts, bounded by age and by size."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sniffd.counting.groups import Floats, Groups
from sniffd.counting.window.bursts import BURST_TYPE_CODES, Burst

MAX_WINDOW_BURSTS = 100_000

# One row for each burst, with the fields of Burst and the number of the sensor that heard it.
# `compress` and `take` copy whole rows, and so are much quicker than indexing, which copies field by field.
BurstTable = NDArray[np.void]
_ROW = np.dtype([*BURST_TYPE_CODES.items(), ("sensor", "B")])


def tabulate(bursts: Sequence[Burst], sensor: int = 0) -> BurstTable:
    return np.array([(*burst, sensor) for burst in bursts], dtype=_ROW)


def empty_table(rows: int) -> BurstTable:
    return np.zeros(rows, _ROW)


def concatenate(tables: Sequence[NDArray[np.void]]) -> NDArray[np.void]:
    """As np.concatenate, which spends most of its time on comparing the tables' fields."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), tables[0].dtype)


def sensors_in(bursts: BurstTable) -> list[int]:
    return [int(sensor) for sensor in np.bincount(bursts["sensor"]).nonzero()[0]]


def strongest_mean_dbm(bursts: BurstTable, senders: Groups) -> Floats:
    """Each sender's mean signal at the sensor that hears it best, or NaN."""
    means = [
        senders.mean(np.where(bursts["sensor"] == each, bursts["rssi_dbm"], np.nan))
        for each in sensors_in(bursts)
    ]
    return np.asarray(np.fmax.reduce(means) if means else [], np.float64)


def ifat_seconds(bursts: BurstTable) -> Floats:
    """Each burst's mean inter-frame arrival time, or NaN for a burst of one frame."""
    intervals = bursts["frames"] - 1.0
    return np.asarray((bursts["end"] - bursts["start"]) / np.where(intervals, intervals, np.nan))


@dataclass(frozen=True)
class WindowView:
    """A copy of the window at one moment, which can be counted while the window moves on."""

    now: float
    bursts: BurstTable
    listened_seconds: float  # less than the window's length after a start, an outage or a flood
    degraded: bool  # frames of this window were dropped, by the kernel or to keep to the size limit
    seconds_since_listening: float = 0.0
    listened_fraction: float = 1.0


class Window:
    def __init__(self, length_seconds: float) -> None:
        self._length_seconds = length_seconds
        self._tables: deque[BurstTable] = deque()
        self._size = 0
        self._listening: deque[tuple[float, float]] = deque(maxlen=1024)  # (start, stop)
        self._evicted_until = self._kernel_drop_at = -math.inf

    def set_listening(self, listening: bool, now: float) -> None:
        """Notes when capture starts and stops, so that time without capture is not taken for a quiet room."""
        was_listening = bool(self._listening) and self._listening[-1][1] == math.inf
        if listening and not was_listening:
            self._listening.append((now, math.inf))
        elif was_listening and not listening:
            self._listening[-1] = (self._listening[-1][0], now)

    def note_kernel_drop(self, now: float) -> None:
        self._kernel_drop_at = now

    def add(self, bursts: Sequence[Burst], now: float, sensor: int = 0) -> int:
        """Past the size limit the oldest bursts are evicted. Returns how many unexpired frames they held."""
        if bursts:
            self._tables.append(tabulate(bursts, sensor))
            self._size += len(bursts)
        return self._trim(now)

    def renew_ssids(self, tokens: Mapping[int, int]) -> None:
        """Gives the bursts from before a key rotation the new tokens, so that one network stays one."""
        for table in self._tables if tokens else ():
            if table["former_address"].all():
                break  # these bursts, and the later ones, are under the new key
            table["ssid"] = [tokens.get(token, token) for token in table["ssid"].tolist()]

    def view(self, now: float, unfinished: Mapping[int, Sequence[Burst]] | None = None) -> WindowView:
        """The bursts that reach into the window, with those that each sensor has not yet finished."""
        extra = [tabulate(bursts, sensor) for sensor, bursts in (unfinished or {0: []}).items()]
        bursts = concatenate([*self._tables, *extra])
        since = max(now - self._length_seconds, self._evicted_until)
        listened = sum(max(0.0, min(stop, now) - max(start, since)) for start, stop in self._listening)
        recent = (bursts["end"] > now - self._length_seconds) & (bursts["start"] <= now)
        degraded = max(self._evicted_until, self._kernel_drop_at) > now - self._length_seconds
        listened_until = max((stop for start, stop in self._listening if start <= now), default=now)
        return WindowView(
            now,
            bursts.compress(recent),
            listened,
            degraded,
            max(now - listened_until, 0),
            listened / self._length_seconds,
        )

    def _trim(self, now: float) -> int:
        since, evicted_frames = now - self._length_seconds, 0
        while self._tables and self._tables[0]["end"].max() <= since:
            self._size -= len(self._tables.popleft())
        while (excess := self._size - MAX_WINDOW_BURSTS) > 0:
            oldest = self._tables.popleft()
            if excess < len(oldest):
                self._tables.appendleft(oldest[excess:])
            evicted = oldest[:excess]
            self._size -= len(evicted)
            evicted_frames += int(evicted["frames"][evicted["end"] > since].sum())
            self._evicted_until = max(self._evicted_until, float(evicted["end"].max()))
        return evicted_frames
