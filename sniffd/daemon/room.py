"""One room: its pipeline, latest tick, history and calibration. A source feeds it, and outputs read it."""

import copy
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sniffd.calibration.acceptance import Verdict
from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.limit_advice import LimitAdvice, advice_on
from sniffd.calibration.pooling import borrow
from sniffd.calibration.setup import Setup
from sniffd.calibration.signal_limit import ByLimit, choose_limit
from sniffd.core.errors import HistoryError, UserError
from sniffd.core.forecast import Forecast
from sniffd.core.reasons import ADVICE, Reason, why_lost
from sniffd.core.tick import FrameTotals, Tick, Unit
from sniffd.counting.pipeline import PendingTick, Pipeline
from sniffd.history.background import StoredBackground
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.head_counts import Assessment, assess, assess_beside
from sniffd.history.signal_limit import CLOSED_STEP_SECONDS, heard_when_closed, observations
from sniffd.history.store import Store
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.outputs.status import (
    BackgroundChange,
    EstimateTotals,
    HistoryHealth,
    Reception,
    SourceKind,
    Status,
)
from sniffd.reports.forecast.forecaster import Forecaster, TooLittleHistoryError
from sniffd.reports.past import Past
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)

_STALE_AFTER_INTERVALS = 3
_MIN_STALE_SECONDS = 10
_FORECAST_EVERY_SECONDS = 300


class Room:
    """One thread calls `prepare_tick` and `count`. Any thread may call the rest.

    Of those, only `change_settings` waits for a count.
    """

    def __init__(
        self,
        settings: Settings,
        source: SourceKind,
        read_reception: Callable[[], Reception],
        history: Path | None = None,
        name: str = "",
        speed: float = 1,
    ) -> None:
        """The reception is asked for at each reading, since a thread that hangs cannot report that."""
        self.settings, self.source, self.name = settings, source, name
        self._in_effect = settings  # without those changes that need a new start
        self.totals = FrameTotals()
        self.live = source in ("radio", "sniffers")
        self.store = Store(history, self.live, name)
        self.head_counts: Sequence[EnteredCount] = []
        self.setup, self._setup_assumed = Setup.of(settings), False
        self._from_settings = carry_over(settings)
        self.assessment = self._own_assessment = self._assess([])
        self._lenders: Sequence[Verdict] = []
        interval = settings.window.interval_seconds / min(speed, 1)
        self.stale_after_seconds = max(_STALE_AFTER_INTERVALS * interval, _MIN_STALE_SECONDS)
        self._read_reception = read_reception
        self._feeding, self._calibrating = threading.Lock(), threading.Lock()
        self._saving_background, self._counting = threading.Lock(), threading.Lock()
        self._counted: PendingTick | None = None  # the latest tick's window, to count again at a new limit
        self._latest: Tick | None = None
        self._published_at = 0.0
        self._last_frame_time: float | None = None
        self._estimates = EstimateTotals()
        self._failing = False
        self._forecaster = Forecaster()
        self._forecast: Forecast | None = None
        self._forecast_problem: str | None = None
        self._forecast_basis: object = None
        self._when_closed: tuple[object, ByLimit] = None, {}  # with what it rests on
        self._read_head_counts()
        self._stored_background = StoredBackground()
        with suppress(HistoryError), self.store.reading() as stored:  # else the first save that works does it
            self._stored_background.load(stored)

    @property
    def verdict(self) -> Verdict:
        return self.assessment.verdict

    @property
    def calibration(self) -> Calibration | None:
        fit = self.verdict.fit
        return fit.calibration if fit else self._from_settings.calibration

    def start_pipeline(self, sniffers: int, **options: Any) -> Pipeline:
        """A source calls this first, and again if its clock steps back. The options are Pipeline's."""
        background = self._stored_background.background
        with self._counting:
            pipeline = Pipeline(self._in_effect, self.totals, sniffers, background=background, **options)
            self._pipeline, self._counted = pipeline, None
        return pipeline

    def change_settings(self, settings: Settings) -> None:
        """Applies `room` and the signal limit, and counts the latest window again. The rest is only kept."""
        limit = {"min_rssi_dbm": settings.filter.min_rssi_dbm}
        in_effect = self._in_effect.changed(filter=limit).model_copy(update={"room": settings.room})
        with self._counting:
            before, self._in_effect, self.settings = self._in_effect, in_effect, settings
            if in_effect == before:
                return
            if pipeline := getattr(self, "_pipeline", None):  # a recording starts it with its first frame
                pipeline.change_settings(in_effect)
            if in_effect.filter != before.filter:
                with self._calibrating:
                    self.setup = Setup.of(in_effect)
                    self._own_assessment = self._assess(self.head_counts)
                    self._borrow()
            if pipeline and (pending := self._counted):
                # The store keeps the tick as it was first counted, under the settings of that time.
                self._latest = pipeline.count(pending, self.calibration)

    @contextmanager
    def feeding(self) -> Iterator[Pipeline]:
        """The pipeline, for one thread at a time."""
        with self._feeding:
            yield self._pipeline

    def note_frames(self) -> None:
        self._last_frame_time = time.time()

    def prepare_tick(self, now: float, unix_time: int) -> PendingTick | None:
        """Copies the window that ends at `now`; None if nothing listens. Old tokens expire either way."""
        reception = self._read_reception()
        with self._counting, self.feeding() as pipeline:
            self._counted = None
            pipeline.expire(now)
            pending = pipeline.prepare_tick(now, unix_time, reception.radio_missing)
        return pending if pending.window.listened_seconds and not reception.problem else None

    def count(self, pending: PendingTick) -> bool:
        """Returns whether the estimate succeeded. One that fails does not stop the daemon."""
        started = time.monotonic()
        try:
            with self._counting:
                self._counted = None
                self.publish(self._pipeline.count(pending, self.calibration))
                self._counted = pending
        except Exception:
            if not self._failing:
                log.exception("an estimate failed; further failures in a row are only counted")
            self._failing = True
            self._estimates.failed += 1
        self._estimates.attempted += 1
        self._estimates.seconds += time.monotonic() - started
        return not self._failing

    def publish(self, tick: Tick) -> None:
        known = [Reason.PARTIAL_WINDOW, *(self._latest.warnings if self._latest else ())]
        for reason in tick.warnings:
            if reason not in known:
                log.warning("%s%s: %s", self.name and f"room {self.name}: ", reason, ADVICE[reason])
        self.store.add(tick, self._in_effect)
        self._published_at, self._estimates.last_time = time.monotonic(), time.time()
        self._latest, self._failing = tick, False

    def status(self) -> Status:
        """A copy, which later work does not change."""
        reception, latest, store = self._read_reception(), self._latest, self.store
        problem = reception.problem or self._estimate_problem(latest)
        warnings = latest.warnings if latest and not problem else []
        if lost := why_lost(warnings):
            problem = str(lost)
        history = HistoryHealth(store.problem, store.dropped, len(self.head_counts))
        return Status(
            name=self.name,
            source=self.source,
            settings=self.settings,
            now=latest.time if latest and not (self.live and problem) else int(time.time()),
            tick=None if problem else latest,
            problem=problem,
            warnings=warnings,
            reception=reception,
            totals=copy.deepcopy(self.totals),
            last_frame_time=self._last_frame_time,
            estimates=copy.copy(self._estimates),
            history=history if store.path else None,
            calibrated=self.calibration is not None,
            calibration_error=self.verdict.mean_error,
            forecast=self._forecast,
            forecast_problem=self._forecast_problem,
            calibration_warnings=[*filter(None, [self._from_settings.warning]), *self.assessment.warnings],
        )

    def save(self) -> None:
        """Also takes up the head counts of a file that was put in the history's place."""
        self.store.save_or_report(self._in_effect, self._held_calibration())
        if not self._setup_assumed:
            with suppress(HistoryError), self.store.writing() as history:
                history.head_counts.assume_setup(self.setup)
                self._setup_assumed = True
        self._save_background()
        self._read_head_counts()

    def learn_background(self) -> BackgroundChange:
        """A user says that the room is empty. It shows from the next tick on."""
        if not self.settings.filter.learn_equipment:
            raise UserError("filter.learn_equipment is off; turn it on, and restart sniffd")
        if problem := self.status().problem:
            raise UserError(f"there is no count to learn from: {problem}")
        devices = self._pipeline.learn_background()
        learned = f"Learned {_fixed_devices(devices)}, left out from the next count on."
        return self._background_changed(devices, learned if devices else "Found no new fixed devices.")

    def undo_background(self) -> BackgroundChange:
        """Forgets what users have taught, unless it has since proved to be equipment."""
        devices = self._stored_background.background.forget_taught()
        forgot = f"Forgot {_fixed_devices(devices)} that the button had taught."
        return self._background_changed(devices, forgot if devices else "There is nothing to undo.")

    def _background_changed(self, devices: int, text: str) -> BackgroundChange:
        if devices:
            log.info("%s%s", self.name and f"room {self.name}: ", text)
            self._save_background()
        return BackgroundChange(devices, text)

    def _save_background(self) -> None:
        """Saving the ticks reports a fault of the file, and the next save tries again."""
        with self._saving_background, suppress(HistoryError), self.store.writing() as history:
            self._stored_background.save(history)

    def update_forecast(self) -> None:
        """Makes one every five minutes of the room's clock, and for a new calibration. For one thread."""
        now, calibration = self.status().now, self.calibration
        basis = now // _FORECAST_EVERY_SECONDS, calibration
        if basis == self._forecast_basis or not (self.live or self._latest):
            return
        self._forecast_basis, forecast, problem = basis, None, None
        try:
            with self.store.reading() as history:
                unit: Unit = "people" if calibration else "devices"
                forecast = self._forecaster.forecast(self.past(history), now, unit)
        except TooLittleHistoryError as error:
            problem = str(error)
        except HistoryError:  # saving reports the cause
            problem = "a forecast needs the history, which cannot be read"
        except Exception:  # the count must go on
            log.exception("a forecast failed")
            problem = "the forecast failed; see the log"
        self._forecast, self._forecast_problem = forecast, problem

    def past(self, history: History) -> Past:
        """`history` is from the store. The present settings and calibration count, saved or not."""
        status = self.status()
        timeline = self.store.described(history, self.settings.room, [status.now])
        name = status.title + (" (simulated)" if self.source == "simulation" else "")
        return Past(name, history, timeline, self._held_calibration())

    def _held_calibration(self) -> HeldCalibration | None:
        if (calibration := self.calibration) is None:
            return None
        return HeldCalibration.of(calibration, self._in_effect, self.verdict.mean_error)

    @contextmanager
    def changing_head_counts(self) -> Iterator[History]:
        """The history's file. The room is calibrated anew after the block."""
        with self._calibrating, self.store.writing() as history:
            yield history
        self._read_head_counts()

    def advise_limit(self) -> LimitAdvice:
        """What the head counts and the closed hours say. Nothing is changed."""
        now, settings, setup = self.status().now, self._in_effect, self.setup
        if self.store.path and self._when_closed[0] != (basis := (now // CLOSED_STEP_SECONDS, settings.room)):
            with suppress(HistoryError), self.store.reading() as history:
                self._when_closed = basis, heard_when_closed(history, settings.room, setup, now)
        observed, limit_dbm = observations(self.head_counts, setup), settings.filter.min_rssi_dbm
        return advice_on(choose_limit(observed, limit_dbm, self._when_closed[1]), limit_dbm)

    def borrow_from(self, rooms: Sequence["Room"]) -> None:
        """Of a hub's rooms, those lend their head counts that have a fit of their own, for a like window."""
        alike = (room for room in rooms if room is not self and not self.setup.changes_since(room.setup))
        lenders = [verdict for room in alike if (verdict := room._own_assessment.verdict).fit]
        with self._calibrating:
            if list(map(id, lenders)) != list(map(id, self._lenders)):
                self._lenders = lenders
                self._borrow()

    def _borrow(self) -> None:
        own, others = self._own_assessment, [verdict.data for verdict in self._lenders if verdict.data]
        self.assessment = own._replace(verdict=borrow(own.verdict, others, self.settings.filter.min_rssi_dbm))

    def _read_head_counts(self) -> None:
        """While the file cannot be read, they stay as they were. Saving reports that fault."""
        if self.store.path is None:
            return
        with self._calibrating, suppress(HistoryError):
            with self.store.reading() as history:
                entries = history.head_counts.entries()
            if entries != self.head_counts:
                former, self.head_counts = self.assessment, entries
                self._own_assessment = self._assess(entries)
                self._borrow()
                if (self.verdict.fit or former.verdict.fit) and self.verdict.text != former.verdict.text:
                    log.info("%s: %s", self.store.path, self.verdict.text)
                for warning in self.assessment.warnings:
                    if warning not in former.warnings:
                        log.warning("%s: %s", self.store.path, warning)

    def _assess(self, entries: Sequence[EnteredCount]) -> Assessment:
        """The fit is not stored. It is made anew from the head counts at each start, and at each change."""
        try:
            if calibration := self._from_settings.calibration:
                return assess_beside(calibration, entries, self._in_effect, self.setup)
            return assess(entries, self._in_effect, self.setup)
        except Exception:  # the count of devices must go on
            log.exception("the fit of a calibration failed")
            return Assessment(Verdict("The fit of a calibration failed; see the log."))

    def _estimate_problem(self, latest: Tick | None) -> str | None:
        if latest is None:
            return "estimates are failing; see the log" if self._failing else "waiting for the first estimate"
        if time.monotonic() - self._published_at > self.stale_after_seconds:
            return "the last estimate is stale" + ("; see the log" if self._failing else "")
        return None


def _fixed_devices(count: int) -> str:
    return f"{count} fixed device{'s' * (count != 1)}"
