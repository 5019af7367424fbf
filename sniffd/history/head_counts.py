"""The head counts that are entered on a room's page."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.errors import UserError
from sniffd.history.file import HistoryError, open_history
from sniffd.history.rows import EnteredCount, StoredTick

MAX_HEAD_COUNTS = 500
MAX_PEOPLE = 100_000


class Verdict(NamedTuple):
    """What came of the head counts."""

    text: str
    needed: int = 0  # more head counts, before there can be a fit
    mean_error: float | None = None  # in people, cross-validated; None unless a fit is in use


class HeadCountLog(Collector):
    def __init__(self, path: Path, on_change: Callable[[Sequence[EnteredCount]], Verdict]) -> None:
        self.entries: Sequence[EnteredCount] = []
        self.verdict = on_change([])
        self._path, self._on_change = path, on_change
        self._lock = threading.Lock()
        self.reload()

    def reload(self) -> None:
        """While the file cannot be read, the entries stay as they were. The recorder reports that fault."""
        with self._lock, suppress(HistoryError):
            with open_history(self._path) as history:
                entries = history.head_counts()
            if entries != self.entries:
                self.verdict, self.entries = self._on_change(entries), entries

    def add(self, people: int, tick: StoredTick) -> None:
        with self._lock, open_history(self._path, write=True) as history:
            if len(history.head_counts()) >= MAX_HEAD_COUNTS:
                raise UserError(f"there are {MAX_HEAD_COUNTS} head counts, which is the most; remove some")
            history.add_head_count(people, tick)
        self.reload()

    def remove(self, ids: Iterable[int]) -> None:
        with self._lock, open_history(self._path, write=True) as history:
            history.remove_head_counts(ids)
        self.reload()

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("sniffd_head_counts", "Head counts entered on the page.", len(self.entries))
        if (mean_error := self.verdict.mean_error) is not None:
            meaning = "Mean error of the daemon's own calibration, cross-validated."
            yield GaugeMetricFamily("sniffd_calibration_error_people", meaning, mean_error)
