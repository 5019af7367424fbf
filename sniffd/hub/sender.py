"""A sensor's part in fusion: sends its bursts to the broker, sealed, once a second."""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from sniffd.counting.window.bursts import Burst
from sniffd.hub.messages import MAX_BATCH_BURSTS, Batch, is_valid_burst, pack_batch, seal_message

MAX_WAITING_BURSTS = 20_000


class BurstSender(Collector):
    def __init__(
        self, publish: Callable[[str, bytes], bool], topic: str, secret: bytes, data_frames: bool = False
    ) -> None:
        self._data_frames = data_frames
        self._publish, self._topic, self._secret = publish, topic, secret
        self._session = secrets.randbits(64)
        self._sequence = 0
        self._lock = threading.Lock()
        self._waiting: list[Burst] = []
        self._bursts = self._dropped = 0

    def queue(self, bursts: Sequence[Burst]) -> None:
        """Capture waits for this, so the bursts are only stored here, and `send` encrypts them later."""
        with self._lock:
            kept = bursts[: MAX_WAITING_BURSTS - len(self._waiting)]
            self._waiting += kept
            self._bursts += len(bursts)
            self._dropped += len(bursts) - len(kept)

    def send(self, capture_up: bool, now: float, unix_time: float) -> None:
        with self._lock:
            due = [burst for burst in self._waiting if burst.end <= now]
            self._waiting = [burst for burst in self._waiting if burst.end > now]
        bursts, sent = [burst for burst in due if is_valid_burst(burst, now)], 0
        for first in range(0, len(bursts) or 1, MAX_BATCH_BURSTS):
            # A batch that is dropped uses up its number, which is how the hub learns of the gap.
            self._sequence += 1
            part = bursts[first : first + MAX_BATCH_BURSTS]
            batch = Batch(self._session, self._sequence, unix_time, now, capture_up, self._data_frames, part)
            if self._publish(self._topic, seal_message(pack_batch(batch), self._topic, self._secret)):
                sent += len(part)
        with self._lock:
            self._dropped += len(due) - sent

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("sniffd_shared_bursts_total", "Bursts meant for the hub.", self._bursts)
        yield CounterMetricFamily(
            "sniffd_shared_bursts_dropped_total", "Bursts that could not be sent to the hub.", self._dropped
        )
