"""Divides the channels among the adapters that are working."""

import threading
from collections.abc import Sequence


class ChannelAllocator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reachable: dict[int, Sequence[int]] = {}

    def allocate(self, adapter: int, frequencies_mhz: Sequence[int]) -> list[int]:
        """Records the channels that an adapter can reach now, and returns those that it should hop over."""
        with self._lock:
            self._reachable[adapter] = frequencies_mhz
            reachable = sorted(self._reachable.items())
        candidates: dict[int, list[int]] = {}
        for number, frequencies in reachable:
            for frequency in frequencies:
                candidates.setdefault(frequency, []).append(number)
        allocated: dict[int, list[int]] = {number: [] for number, _ in reachable}
        # The channels with the fewest candidates go first, each to the adapter that has the fewest so far.
        for frequency in sorted(candidates, key=lambda frequency: len(candidates[frequency])):
            min((allocated[number] for number in candidates[frequency]), key=len).append(frequency)
        return allocated[adapter]
