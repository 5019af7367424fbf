"""When a running daemon's ticks are due."""

import threading
import time
from collections.abc import Iterator

_EARLY_WAKE_SECONDS = 0.01  # a wait can end slightly early, which must not give the same tick twice


def tick_times(interval_seconds: int, stop: threading.Event, delay_seconds: float = 0) -> Iterator[int]:
    """Yields each multiple of the interval in Unix time, `delay_seconds` after it, until `stop` is set."""
    offset = delay_seconds - _EARLY_WAKE_SECONDS
    while not stop.wait((offset - time.time()) % interval_seconds + _EARLY_WAKE_SECONDS):
        yield round((time.time() - delay_seconds) / interval_seconds) * interval_seconds
