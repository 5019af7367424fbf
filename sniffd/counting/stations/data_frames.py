"""Finds the stations among the senders of data frames, and sums up each one's frames as bursts."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from sniffd.capture.frames.records import StationFrame
from sniffd.counting.window.bursts import LOCAL_BIT, STATION, Burst
from sniffd.counting.window.tokens import Tokenizer

MAX_STATIONS = 4000  # for each sensor
MAX_CANDIDATES, MAX_ACCESS_POINTS = 10_000, 2000
_MAX_REPORT_SECONDS = 30
# Damage turns a talkative station's address into one that is a bit or a byte away, and may do so again and
# again. Where no FCS shows it, such an address must send more often than damage would explain.
_TALKATIVE_FRAMES, _SUSPECT_FRAMES = 20, 4
_FRAMES_PER_BIT_ERROR, _FRAMES_PER_BYTE_ERROR = 20, 1000


@dataclass(slots=True)
class _Sender:
    last: float
    frames: int = 0
    resembles: "_Resemblance | None" = None
    stems: tuple[int, ...] = ()  # once it is talkative: the tokens of its address less each byte in turn
    former_token: int = 0
    local: bool = False
    reported_at: float = -math.inf
    unreported: int = 0
    readings: int = 0
    rssi_sum: int = 0

    def burst(self, token: int) -> Burst:
        rssi_dbm = self.rssi_sum / self.readings if self.readings else math.nan
        sender = token, self.former_token, self.local, 0, 0
        return Burst(self.last, self.last, self.unreported, *sender, rssi_dbm, math.nan, STATION)


@dataclass(slots=True)
class _Links:
    """A Wi-Fi 7 station. The frames of all its links count under the address with which it joined."""

    token: int
    last: float


class _Resemblance(NamedTuple):
    station: _Sender
    frames_then: int  # the station's, when the resemblance was noticed
    frames_per_error: int


class Stations:
    """Takes one sensor's frames, in order of time. An address is a station from its second frame on."""

    def __init__(self, tokenizer: Tokenizer, window_seconds: float) -> None:
        self._tokenizer, self._window_seconds = tokenizer, window_seconds
        self._report_seconds = min(window_seconds / 10, _MAX_REPORT_SECONDS)
        # By token, with the longest silent first.
        self._stations: OrderedDict[int, _Sender] = OrderedDict()
        self._candidates: OrderedDict[int, _Sender] = OrderedDict()
        self._access_points: OrderedDict[int, _Sender] = OrderedDict()
        self._talkative_by_stem: dict[int, _Sender] = {}
        self._links: dict[int, _Links] = {}  # by the token of each link

    def add(self, frame: StationFrame) -> bool:
        """False if a limit was reached, and this sender or an earlier one is left out."""
        time, address, access_point, rssi_dbm, other_links = frame
        token, kept = self._tokenizer.token(address), True
        if other_links:
            if len(self._links) < MAX_CANDIDATES:
                tokens = token, *map(self._tokenizer.token, other_links)
                self._links |= dict.fromkeys(tokens, _Links(token, time))
            return True
        if links := self._links.get(token):
            token, links.last = links.token, time
        if sender := self._stations.get(token):
            self._stations.move_to_end(token)
            if sender.frames % _TALKATIVE_FRAMES == 0:
                sender.stems = sender.stems or self._stems(address)
                self._talkative_by_stem.update(dict.fromkeys(sender.stems, sender))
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
                _, gone = senders.popitem(last=False)
                for stem in gone.stems:
                    if self._talkative_by_stem.get(stem) is gone:
                        del self._talkative_by_stem[stem]
        self._links = {
            token: each for token, each in self._links.items() if each.last > now - self._window_seconds
        }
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
            sender.local = bool(frame.address[0] & LOCAL_BIT)
            self._stations[token] = sender
            return sender, True
        self._candidates[token] = sender
        if len(self._candidates) > MAX_CANDIDATES:
            self._candidates.popitem(last=False)
            return sender, False
        return sender, not (sender.frames and full)

    def _is_station(self, sender: _Sender, address: bytes) -> bool:
        sender.resembles = sender.resembles or self._find_resemblance(address)
        if sender.resembles is None:
            return True
        other, frames_then, frames_per_error = sender.resembles
        return sender.frames >= _SUSPECT_FRAMES + (other.frames - frames_then) / frames_per_error

    def _find_resemblance(self, address: bytes) -> _Resemblance | None:
        number, token = int.from_bytes(address), self._tokenizer.token
        a_bit_away = (self._stations.get(token((number ^ 1 << bit).to_bytes(6))) for bit in range(48))
        a_byte_away = map(self._talkative_by_stem.get, self._stems(address))
        for alike, frames_per_error in (
            (a_bit_away, _FRAMES_PER_BIT_ERROR),
            (a_byte_away, _FRAMES_PER_BYTE_ERROR),
        ):
            busiest = max(filter(None, alike), key=lambda station: station.frames, default=None)
            if busiest and busiest.frames >= _TALKATIVE_FRAMES:
                return _Resemblance(busiest, busiest.frames, frames_per_error)
        return None

    def _stems(self, address: bytes) -> tuple[int, ...]:
        return tuple(self._tokenizer.token(b"%d:" % at + address[:at] + address[at + 1 :]) for at in range(6))
