"""Gathers probe requests into bursts: frames of one address, less than 1 s apart, for at most 5 s."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from sniffd.capture.frames.records import Probe, Signature
from sniffd.counting.window.tokens import Tokenizer

BURST_GAP_SECONDS = 1.0
MAX_BURST_SECONDS = 5.0  # without this limit, the burst of a device that never pauses would never end
MAX_PENDING_BURSTS = 20_000  # open, or finished and not yet taken

LOCAL_BIT = 0x02


class Burst(NamedTuple):
    """All that is kept of the frames. It holds tokens, never an address or an SSID.

    Each annotation is the field's type code for both `struct` and numpy. The window's table and the
    messages between machines follow from them, so a change here needs a new version of that format.
    """

    start: Annotated[float, "d"]  # seconds: monotonic in live capture, Unix time in a replay
    end: Annotated[float, "d"]
    frames: Annotated[int, "I"]
    address: Annotated[int, "Q"]  # the token of the sender's address
    former_address: Annotated[int, "Q"]  # its token under the previous key, or 0
    local: Annotated[bool, "?"]  # the address is marked as locally administered, as most random ones are
    ssid: Annotated[int, "Q"]  # the token of the first network asked for by name, or 0
    sequence: Annotated[int, "H"]  # the sequence number of the first frame
    rssi_dbm: Annotated[float, "f"]  # the mean signal, or NaN without a reading
    shortest_ifat: Annotated[float, "f"]  # the least time between two frames, in seconds; NaN for one frame
    signature: Annotated[Signature, "12I"]  # of the first frame


# A burst with this in place of a signature stands for a station's data frames.
STATION = Signature._make([0xFFFFFFFF] * len(Signature._fields))
BURST_TYPE_CODES = {name: kind.__metadata__[0] for name, kind in Burst.__annotations__.items()}


@dataclass(slots=True)
class _OpenBurst:
    """A burst as it was at its first frame, and what has changed since."""

    opened: Burst
    end: float
    frames: int = 0
    ssid: int = 0
    readings: int = 0
    rssi_sum: int = 0
    shortest_ifat: float = math.nan

    def summary(self) -> Burst:
        rssi_dbm = self.rssi_sum / self.readings if self.readings else math.nan
        start, _, _, address, former, local, _, sequence, _, _, signature = self.opened
        sender = address, former, local, self.ssid, sequence
        return Burst(start, self.end, self.frames, *sender, rssi_dbm, self.shortest_ifat, signature)


class BurstBuilder:
    """Takes one sensor's probe requests, in order of time."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._open: dict[int, _OpenBurst] = {}
        self._finished: list[Burst] = []
        self._renewed_ssids: dict[int, int] = {}

    @property
    def full(self) -> bool:
        """Whether the caller must call `take_finished` now, to keep memory bounded."""
        return len(self._open) + len(self._finished) >= MAX_PENDING_BURSTS

    def add(self, probe: Probe) -> None:
        time, address, sequence, rssi_dbm, _, ssid, signature, _ = probe
        token = self._tokenizer.token(address)
        burst = self._open.get(token)
        if not burst and (burst := self._open.pop(self._tokenizer.former_token(address), None)):
            self._open[token] = burst  # it began before the key was replaced
        too_long = burst and time - burst.opened.start > MAX_BURST_SECONDS
        if not burst or too_long or time - burst.end >= BURST_GAP_SECONDS:
            if burst:
                self._finished.append(burst.summary())
            former, local = self._tokenizer.former_token(address), bool(address[0] & LOCAL_BIT)
            opened = Burst(time, time, 1, token, former, local, 0, sequence, math.nan, math.nan, signature)
            burst = self._open[token] = _OpenBurst(opened, time)
        elif time > burst.end:
            if not time - burst.end > burst.shortest_ifat:  # also true while it is NaN
                burst.shortest_ifat = time - burst.end
            burst.end = time
        burst.frames += 1
        if rssi_dbm is not None:
            burst.readings += 1
            burst.rssi_sum += rssi_dbm
        if ssid and not burst.ssid:
            burst.ssid = self._tokenizer.token(ssid)
            if former := self._tokenizer.former_token(ssid):
                self._renewed_ssids[former] = burst.ssid

    def take_renewed_ssids(self) -> dict[int, int]:
        """After a key rotation: the former token and the new one of each network lately asked for."""
        renewed, self._renewed_ssids = self._renewed_ssids, {}
        return renewed

    def take_finished(self, now: float) -> list[Burst]:
        """Removes and returns the bursts that have ended. In a flood it ends some early, to make room."""
        finished, self._finished = self._finished, []
        still_open: dict[int, _OpenBurst] = {}
        for token, burst in self._open.items():
            if now - burst.end >= BURST_GAP_SECONDS or len(still_open) >= MAX_PENDING_BURSTS // 2:
                finished.append(burst.summary())
            else:
                still_open[token] = burst
        self._open = still_open
        return finished

    def unfinished(self) -> list[Burst]:
        """The bursts that are still open, as far as they have come."""
        return [burst.summary() for burst in self._open.values()]
