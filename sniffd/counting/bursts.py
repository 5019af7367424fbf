"""Gathers probe requests into bursts: the frames of one address that are less than a second apart."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sniffd.counting.tokens import Pseudonyms
from sniffd.frames.records import Probe, Signature

BURST_GAP_SECONDS = 1.0
MAX_BURST_SECONDS = 5.0  # or a device that never pauses would never reach the window
MAX_OPEN_BURSTS = 20_000

_LOCAL_BIT = 0x02


class Burst(NamedTuple):
    """All that is kept of the frames. It holds tokens, never an address or an SSID."""

    start: float
    end: float
    frames: int
    address: int
    former_address: int  # the token under the previous key, or 0
    local: bool  # the address says that it is made up; one that does not may be made up too
    ssid: int  # the token of the first network asked for by name, or 0
    sequence: int  # of the first frame
    rssi_dbm: float  # the mean, or NaN without a reading
    signature: Signature

    @property
    def ifat_seconds(self) -> float:
        """The mean inter-frame arrival time, or NaN for a single frame."""
        return (self.end - self.start) / (self.frames - 1) if self.frames > 1 else math.nan


@dataclass(slots=True)
class _OpenBurst:
    start: float
    end: float
    address: int
    former_address: int
    local: bool
    sequence: int
    signature: Signature
    frames: int = 0
    ssid: int = 0
    readings: int = 0
    rssi_sum: int = 0

    def summary(self) -> Burst:
        rssi_dbm = self.rssi_sum / self.readings if self.readings else math.nan
        return Burst(
            self.start, self.end, self.frames, self.address, self.former_address,
            self.local, self.ssid, self.sequence, rssi_dbm, self.signature,
        )  # fmt: skip


class BurstBuilder:
    def __init__(self, pseudonyms: Pseudonyms) -> None:
        self._pseudonyms = pseudonyms
        self._open: dict[int, _OpenBurst] = {}
        self._finished: list[Burst] = []

    @property
    def full(self) -> bool:
        """Whether `take_finished` is due, to keep memory bounded."""
        return len(self._open) + len(self._finished) >= MAX_OPEN_BURSTS

    def add(self, probe: Probe) -> None:
        time, address, sequence, rssi_dbm, _, ssid, signature = probe
        token = self._pseudonyms.token(address)
        burst = self._open.get(token)
        if burst is None or time - burst.end >= BURST_GAP_SECONDS or time - burst.start > MAX_BURST_SECONDS:
            if burst is not None:
                self._finished.append(burst.summary())
            former, local = self._pseudonyms.former_token(address), bool(address[0] & _LOCAL_BIT)
            burst = self._open[token] = _OpenBurst(time, time, token, former, local, sequence, signature)
        elif time > burst.end:
            burst.end = time
        burst.frames += 1
        if rssi_dbm is not None:
            burst.readings += 1
            burst.rssi_sum += rssi_dbm
        if ssid and not burst.ssid:
            burst.ssid = self._pseudonyms.token(ssid)

    def take_finished(self, now: float) -> list[Burst]:
        """Removes and returns the bursts that no frame after `now` can extend."""
        finished, self._finished = self._finished, []
        still_open: dict[int, _OpenBurst] = {}
        for token, burst in self._open.items():
            if now - burst.end >= BURST_GAP_SECONDS or len(still_open) >= MAX_OPEN_BURSTS // 2:
                finished.append(burst.summary())
            else:
                still_open[token] = burst
        self._open = still_open
        return finished

    def unfinished(self) -> list[Burst]:
        """What `take_finished` left behind, as it stands."""
        return [burst.summary() for burst in self._open.values()]
