"""Ticks on the machine's own clock, for the sources that are live."""

import threading
import time
from collections.abc import Sequence

from sniffd.daemon.room import Room
from sniffd.daemon.systemd import Heartbeat

_EARLY_WAKE_SECONDS = 0.01  # a wait can end slightly early, which must not give the same tick twice
_SLOWEST_ESTIMATE_SECONDS = 30


class Clock:
    """Counts the rooms at each multiple of their interval in Unix time, `delay_seconds` after it."""

    def __init__(self, rooms: Sequence[Room], delay_seconds: float = 0) -> None:
        self._counters, self._delay = [room.counter for room in rooms], delay_seconds
        self.heartbeat = Heartbeat(self._counters[0].stale_after_seconds + _SLOWEST_ESTIMATE_SECONDS)

    def run(self, stop: threading.Event) -> None:
        interval = self._counters[0].settings.window.interval_seconds
        offset = self._delay - _EARLY_WAKE_SECONDS
        while not stop.wait((offset - time.time()) % interval + _EARLY_WAKE_SECONDS):
            end = time.monotonic() - self._delay
            unix_time = round((time.time() - self._delay) / interval) * interval
            # Every window is copied before any is counted, so that all end at the same moment.
            for counter, pending in [(each, each.prepare_tick(end, unix_time)) for each in self._counters]:
                if pending is None or stop.is_set() or counter.count(pending):
                    self.heartbeat.beat()
