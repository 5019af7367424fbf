"""Shares the channels out among the adapters that hear."""

import threading
from collections.abc import Sequence


class Shares:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offers: dict[int, Sequence[int]] = {}

    def offer(self, adapter: int, frequencies_mhz: Sequence[int]) -> list[int]:
        """Takes the channels that an adapter can cover now, and gives those that it should."""
        with self._lock:
            self._offers[adapter] = frequencies_mhz
            offers = dict(sorted(self._offers.items()))
        takers: dict[int, list[int]] = {}
        for taker, offer in offers.items():
            for frequency in offer:
                takers.setdefault(frequency, []).append(taker)
        shares: dict[int, list[int]] = {taker: [] for taker in offers}
        for frequency in sorted(takers, key=lambda frequency: len(takers[frequency])):
            min((shares[taker] for taker in takers[frequency]), key=len).append(frequency)
        return shares[adapter]
