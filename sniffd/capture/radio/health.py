"""How the adapters are doing: the log lines and the metrics."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.capture.radio.faults import Fault, RadioError
from sniffd.capture.radio.remedies import Remedy
from sniffd.core.metrics import labelled_metric
from sniffd.core.tick import STARTING

log = logging.getLogger(__name__)

STALLED_SECONDS = 10
STALLED = "capture has stalled; check the machine's load, and restart sniffd if it lasts"


class RadioHealth(Collector):
    """Shared by the adapters' threads. Adapters are numbered from 0, in the order of the settings."""

    def __init__(self, adapters: int, frequencies_mhz: Iterable[int]) -> None:
        self.reported: list[str | None] = [STARTING] * adapters
        self.read_at = [math.inf] * adapters  # when its thread last asked it for frames, in monotonic time
        self.on_one_channel = [False] * adapters
        self._lock = threading.Lock()
        self._faults = dict.fromkeys(Fault, 0)
        self._remedies = dict.fromkeys(Remedy, 0)
        self._listened = dict.fromkeys(frequencies_mhz, 0.0)

    @property
    def problems(self) -> list[str | None]:
        """A thread that hangs cannot report that, so it is worked out whenever someone asks."""
        now = time.monotonic()
        return [
            problem or (STALLED if now - read_at > STALLED_SECONDS else None)
            for problem, read_at in zip(self.reported, self.read_at, strict=True)
        ]

    @property
    def problem(self) -> str | None:
        """None while any adapter hears."""
        problems = self.problems
        return ". ".join(dict.fromkeys(filter(None, problems))) if all(problems) else None

    def note_fault(self, error: RadioError) -> None:
        log.warning("%s", error)
        with self._lock:
            self._faults[error.fault] += 1

    def note_remedy(self, remedy: Remedy) -> None:
        with self._lock:
            self._remedies[remedy] += 1

    def note_listening(self, frequency_mhz: int, seconds: float) -> None:
        with self._lock:
            # A new mapping, because a scrape may be reading the old one.
            self._listened = self._listened | {frequency_mhz: self._listened.get(frequency_mhz, 0) + seconds}

    def collect(self) -> Iterator[Metric]:
        adapters, up, not_hopping = len(self.problems), self.problems.count(None), sum(self.on_one_channel)
        yield GaugeMetricFamily("sniffd_radio_adapters", "Adapters that the settings ask for.", adapters)
        yield GaugeMetricFamily("sniffd_radio_adapters_up", "Adapters that are open and not deaf.", up)
        yield GaugeMetricFamily(
            "sniffd_radio_adapters_on_one_channel", "Adapters that gave up hopping.", not_hopping
        )
        for name, meaning, label, totals in (
            ("faults", "Faults, one for each episode.", "fault", self._faults),
            ("remedies", "Steps tried on a deaf adapter.", "remedy", self._remedies),
            ("listening_seconds", "Time spent on each channel.", "frequency_mhz", self._listened),
        ):
            yield labelled_metric(f"sniffd_radio_{name}_total", meaning, [label], totals)
