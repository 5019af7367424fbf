"""Adds up the station counts that access points give in their beacons (the BSS Load element)."""

from typing import NamedTuple

from sniffd.capture.frames.records import Beacon
from sniffd.counting.stations.data_frames import MAX_ACCESS_POINTS
from sniffd.counting.window.tokens import Tokenizer

_SAME_TIMER_SECONDS = 0.2  # one radio's networks may be offset by a beacon interval
_MIN_TIMER_SECONDS = 10  # anonymisers zero the timer


class _Network(NamedTuple):
    last: float
    confirmed: bool  # a single beacon may be a bit error
    rssi_dbm: int | None
    frequency_mhz: int | None
    stations: int
    started: float | None  # when its timer was 0
    address_stem: int  # the token of the part of the address that one radio's networks share

    def shares_radio_with(self, other: "_Network") -> bool:
        if self.frequency_mhz != other.frequency_mhz:
            return False
        same_timer = (
            self.started is not None
            and other.started is not None
            and abs(self.started - other.started) < _SAME_TIMER_SECONDS
        )
        return self.address_stem == other.address_stem or (same_timer and self.stations == other.stations)


class AccessPoints:
    def __init__(self, tokenizer: Tokenizer, window_seconds: float) -> None:
        self._tokenizer, self._window_seconds = tokenizer, window_seconds
        self._networks: dict[int, _Network] = {}

    def add(self, beacon: Beacon) -> None:
        time, address, rssi_dbm, frequency_mhz, timer_seconds, stations = beacon
        if stations is None:
            return
        token = self._tokenizer.token(address)
        known = (
            token in self._networks
            or self._networks.pop(self._tokenizer.former_token(address), None) is not None
        )
        if known or len(self._networks) < MAX_ACCESS_POINTS:
            stem = self._tokenizer.token(address[1:5] + bytes([address[5] >> 4]))
            started = time - timer_seconds if timer_seconds > _MIN_TIMER_SECONDS else None
            self._networks[token] = _Network(time, known, rssi_dbm, frequency_mhz, stations, started, stem)

    def expire(self, now: float) -> None:
        self._networks = {
            token: one for token, one in self._networks.items() if one.last > now - self._window_seconds
        }

    def stations(self, now: float, min_rssi_dbm: int) -> int | None:
        """Of the radios in range, each with the largest count of its networks. None if none gives one."""
        self.expire(now)
        radios: list[_Network] = []
        for network in sorted(self._networks.values(), key=lambda network: -network.stations):
            in_range = network.rssi_dbm is None or network.rssi_dbm >= min_rssi_dbm
            if network.confirmed and in_range and not any(map(network.shares_radio_with, radios)):
                radios.append(network)
        return sum(radio.stations for radio in radios) if radios else None
