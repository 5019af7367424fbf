"""Finds the stations among the senders of data frames, and sums up each one's frames as bursts."""

import math
from collections import OrderedDict
from dataclasses import dataclass

from sniffd.counting.bursts import STATION, Burst
from sniffd.counting.tokens import Tokenizer
from sniffd.frames.records import StationFrame

MAX_STATIONS = 4000  # for each sniffer
MAX_CANDIDATES, MAX_ACCESS_POINTS = 10_000, 2000
_MAX_REPORT_SECONDS = 30
# A bit error turns a talkative station's address into one that is a bit away, and may do so again and again.
_TALKATIVE_FRAMES, _FRAMES_PER_ERROR, _SUSPECT_FRAMES = 20, 20, 4


@dataclass(slots=True)
class _Sender:
    last: float
    frames: int = 0
    resembles: "tuple[_Sender, int] | None" = (
        None  # a talkative station, and its frames when that was noticed
    )
    former_token: int = 0
    reported_at: float = -math.inf
    unreported: int = 0
    readings: int = 0
    rssi_sum: int = 0

    def burst(self, token: int) -> Burst:
        rssi_dbm = self.rssi_sum / self.readings if self.readings else math.nan
        return Burst(
            self.last, self.last, self.unreported, token, self.former_token, False, 0, 0, rssi_dbm, STATION
        )


class Stations:
    """Takes one sniffer's frames, in order of time. An address is a station from its second frame on."""

    def __init__(self, tokenizer: Tokenizer, window_seconds: float) -> None:
        self._tokenizer, self._window_seconds = tokenizer, window_seconds
        self._report_seconds = min(window_seconds / 10, _MAX_REPORT_SECONDS)
        # By token, with the longest silent first.
        self._stations: OrderedDict[int, _Sender] = OrderedDict()
        self._candidates: OrderedDict[int, _Sender] = OrderedDict()
        self._access_points: OrderedDict[int, _Sender] = OrderedDict()

    def add(self, frame: StationFrame) -> bool:
        """False if a limit was reached, and this sender or an earlier one is left out."""
        time, address, access_point, rssi_dbm = frame
        token, kept = self._tokenizer.token(address), True
        if sender := self._stations.get(token):
            self._stations.move_to_end(token)
        else:
            sender, kept = self._consider(token, frame)
        sender.last = time
        sender.frames += 1
        sender.unreported += 1
        if rssi_dbm is not None:
            sender.readings += 1
            sender.rssi_sum += rssi_dbm
        if sender.frames == 2:
            self.note_access_point(access_point, time)
        return kept

    def note_access_point(self, address: bytes, now: float) -> None:
        """A repeater sends to another access point too, but it is no station."""
        self._access_points[token := self._tokenizer.token(address)] = _Sender(now)
        self._access_points.move_to_end(token)
        if len(self._access_points) > MAX_ACCESS_POINTS:
            self._access_points.popitem(last=False)

    def take_finished(self, now: float) -> list[Burst]:
        """A burst for each station that is new, or has not been reported for a while."""
        for senders in (self._stations, self._candidates, self._access_points):
            while senders and next(iter(senders.values())).last <= now - self._window_seconds:
                senders.popitem(last=False)
        due = [
            (token, one) for token, one in self._unreported() if now - one.reported_at >= self._report_seconds
        ]
        bursts = [sender.burst(token) for token, sender in due]
        for _, sender in due:
            sender.reported_at, sender.unreported, sender.readings, sender.rssi_sum = now, 0, 0, 0
        return bursts

    def unfinished(self) -> list[Burst]:
        return [sender.burst(token) for token, sender in self._unreported()]

    def _unreported(self) -> list[tuple[int, _Sender]]:
        return [
            (token, one)
            for token, one in self._stations.items()
            if one.unreported and token not in self._access_points
        ]

    def _consider(self, token: int, frame: StationFrame) -> tuple[_Sender, bool]:
        sender = self._candidates.pop(token, None) or _Sender(frame.time)
        full = len(self._stations) >= MAX_STATIONS
        if sender.frames and not full and self._is_station(sender, frame.address):
            sender.former_token, sender.resembles = self._tokenizer.former_token(frame.address), None
            self._stations[token] = sender
            return sender, True
        self._candidates[token] = sender
        if len(self._candidates) > MAX_CANDIDATES:
            self._candidates.popitem(last=False)
            return sender, False
        return sender, not (sender.frames and full)

    def _is_station(self, sender: _Sender, address: bytes) -> bool:
        if sender.resembles is None:
            number = int.from_bytes(address)
            alike = (
                self._stations.get(self._tokenizer.token((number ^ 1 << bit).to_bytes(6)))
                for bit in range(48)
            )
            loudest = max(filter(None, alike), key=lambda station: station.frames, default=None)
            if loudest is None or loudest.frames < _TALKATIVE_FRAMES:
                return True
            sender.resembles = loudest, loudest.frames
        other, frames_then = sender.resembles
        return sender.frames >= _SUSPECT_FRAMES + (other.frames - frames_then) / _FRAMES_PER_ERROR
