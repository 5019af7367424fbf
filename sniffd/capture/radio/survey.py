"""Finds the channels of the strong access points, where their stations are. It keeps no address."""

import math
from collections.abc import Collection, Iterable

from sniffd.capture.frames.records import Beacon

SURVEY_SECONDS = 900
MAX_FOLLOWED = 3  # each further channel takes time from the others
STRONG_DBM = -75


class Survey:
    """Every quarter of an hour, each of an adapter's channels is visited once."""

    def __init__(self) -> None:
        self._due = -math.inf
        self._unvisited: list[int] = []
        self._heard: dict[int, int] = {}  # the strongest beacon on each channel, since the last survey began
        self.strongest_dbm: dict[int, int] = {}  # the same, as the last whole survey found it
        self.running = False

    def hear(self, beacons: Iterable[Beacon]) -> None:
        for beacon in beacons:
            if mhz := beacon.frequency_mhz:
                dbm = STRONG_DBM if beacon.rssi_dbm is None else beacon.rssi_dbm
                self._heard[mhz] = max(dbm, self._heard.get(mhz, dbm))

    def next_visit(self, frequencies_mhz: Collection[int], now: float) -> int | None:
        """None between surveys."""
        if now >= self._due:
            self._due, self._unvisited, self._heard = now + SURVEY_SECONDS, sorted(frequencies_mhz), {}
            self.running = True
        if self._unvisited:
            return self._unvisited.pop(0)
        if self.running:
            self.running = False
            self.strongest_dbm = {mhz: dbm for mhz, dbm in self._heard.items() if mhz in frequencies_mhz}
        return None

    def followed(self) -> list[int]:
        strong = [mhz for mhz, dbm in self.strongest_dbm.items() if dbm >= STRONG_DBM]
        return sorted(strong, key=lambda mhz: -self.strongest_dbm[mhz])[:MAX_FOLLOWED]
