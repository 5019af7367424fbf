"""A room's pipeline and its latest tick, shared by the threads that feed it and the one that counts."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from sniffd.core.reasons import ADVICE, Reason, why_lost
from sniffd.core.tick import FrameTotals, Tick
from sniffd.counting.background.profiles import Background, Profile
from sniffd.counting.pipeline import PendingTick, Pipeline
from sniffd.outputs.status import EstimateTotals, Reception
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)

_STALE_AFTER_INTERVALS = 3
_MIN_STALE_SECONDS = 10


class Reading(NamedTuple):
    latest: Tick | None
    problem: str | None  # why the latest tick is not the room's present count
    warnings: list[str]
    reception: Reception
    estimates: EstimateTotals


class Counter:
    """Feeding and counting have a lock each, so no frame waits for an estimate. Nothing holds both."""

    def __init__(
        self,
        settings: Settings,
        read_reception: Callable[[], Reception],
        read_calibration: Callable[[], Calibration | None],
        on_tick: Callable[[Tick, Settings], None],
        background: Background,
        name: str,
        speed: float,
    ) -> None:
        self.settings = settings  # without those changes that need a new start
        self.totals = FrameTotals()
        self.last_frame_time: float | None = None
        interval = settings.window.interval_seconds / min(speed, 1)
        self.stale_after_seconds = max(_STALE_AFTER_INTERVALS * interval, _MIN_STALE_SECONDS)
        self._read_reception, self._read_calibration = read_reception, read_calibration
        self._on_tick, self._background, self._name = on_tick, background, name
        self._feeding, self._counting = threading.Lock(), threading.Lock()
        self._latest: Tick | None = None
        self._published_at = 0.0
        self._estimates = EstimateTotals()
        self._failing = False
        self.start_pipeline(0)

    def start_pipeline(self, sensors: int, **options: Any) -> Pipeline:
        """For a source that decodes frames, and again if its clock steps back. The options are Pipeline's."""
        with self._counting:
            self._pipeline = Pipeline(
                self.settings, self.totals, sensors, background=self._background, **options
            )
            self._counted: PendingTick | None = None  # the latest window, to count again after a change
            return self._pipeline

    @contextmanager
    def feeding(self) -> Iterator[Pipeline]:
        """The pipeline, for one thread at a time."""
        with self._feeding:
            yield self._pipeline

    def note_frames(self) -> None:
        self.last_frame_time = time.time()

    def prepare_tick(self, now: float, unix_time: int) -> PendingTick | None:
        """Copies the window that ends at `now`; None if nothing listens. Old tokens expire either way."""
        reception = self._read_reception()
        with self._counting:
            self._counted = None
            self._pipeline.expire_estimates(now)
        with self.feeding() as pipeline:
            pipeline.expire(now)
            pending = pipeline.prepare_tick(now, unix_time, reception.radio_missing)
        return pending if pending.window.listened_seconds and not reception.problem else None

    def count(self, pending: PendingTick) -> bool:
        """Returns whether the estimate succeeded. One that fails does not stop the daemon."""
        started, calibration = time.monotonic(), self._read_calibration()
        try:
            with self._counting:
                self._counted = None
                self.publish(self._pipeline.count(pending, calibration))
                self._counted = pending
        except Exception:
            if not self._failing:
                log.exception("an estimate failed; further failures in a row are only counted")
            self._failing = True
        self._estimates = self._estimates.with_one_more(time.monotonic() - started, self._failing)
        return not self._failing

    def publish(self, tick: Tick) -> None:
        known = [Reason.PARTIAL_WINDOW, *(self._latest.warnings if self._latest else ())]
        for reason in tick.warnings:
            if reason not in known:
                log.warning("%s%s: %s", self._name and f"room {self._name}: ", reason, ADVICE[reason])
        self._on_tick(tick, self.settings)
        self._published_at = time.monotonic()
        self._estimates = replace(self._estimates, last_time=time.time())
        self._latest, self._failing = tick, False

    def change_settings(self, settings: Settings) -> None:
        """Waits for a count that is under way."""
        with self._counting:
            if settings == self.settings:
                return
            self.settings = settings
            self._pipeline.change_settings(settings)
        self.count_again()

    def count_again(self) -> None:
        """Shows a change at once. The store keeps the tick as it was first counted."""
        calibration = self._read_calibration()
        with self._counting:
            if self._counted:
                self._latest = self._pipeline.count(self._counted, calibration)

    def learn_background(self) -> list[Profile]:
        """As far as `devices` or `people` reach, whichever is farther."""
        calibration, limit_dbm = self._read_calibration(), self.settings.filter.min_rssi_dbm
        with self._counting:
            own_limit_dbm = calibration.signal_limit_dbm if calibration else None
            return self._pipeline.learn_background(min(limit_dbm, own_limit_dbm or limit_dbm))

    def take_back_empty(self) -> None:
        with self._counting:
            self._pipeline.take_back_empty()

    def read(self) -> Reading:
        reception, latest = self._read_reception(), self._latest
        problem = reception.problem or self._estimate_problem(latest)
        warnings = latest.warnings if latest and not problem else []
        if lost := why_lost(warnings):
            problem = str(lost)
        return Reading(latest, problem, warnings, reception, self._estimates)

    def _estimate_problem(self, latest: Tick | None) -> str | None:
        if latest is None:
            return "estimates are failing; see the log" if self._failing else "waiting for the first estimate"
        if time.monotonic() - self._published_at > self.stale_after_seconds:
            return "the last estimate is stale" + ("; see the log" if self._failing else "")
        return None
