"""A room's head counts, and the calibration that follows from them."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sniffd.calibration.acceptance import Verdict
from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.limit_advice import LimitAdvice, advice_on
from sniffd.calibration.pooling import borrow
from sniffd.calibration.setup import Setup
from sniffd.calibration.signal_limit import ByLimit, choose_limit
from sniffd.core.errors import HistoryError
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.head_counts import Assessment, assess, assess_beside
from sniffd.history.signal_limit import CLOSED_STEP_SECONDS, heard_when_closed, observations
from sniffd.history.store import Store
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)


class Calibrator:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self.head_counts: Sequence[EnteredCount] = []
        self.setup, self._setup_assumed = Setup.of(settings), False
        self._from_settings = carry_over(settings)
        self.assessment = self._own_assessment = self._assess([])
        self._lenders: Sequence[Verdict] = []
        self._lock = threading.Lock()
        self._when_closed: tuple[object, ByLimit] = None, {}  # with what it rests on
        self._read_head_counts()

    @property
    def verdict(self) -> Verdict:
        return self.assessment.verdict

    @property
    def calibration(self) -> Calibration | None:
        fit = self.verdict.fit
        return fit.calibration if fit else self._from_settings.calibration

    @property
    def warnings(self) -> list[str]:
        return [*filter(None, [self._from_settings.warning]), *self.assessment.warnings]

    def held(self) -> HeldCalibration | None:
        if (calibration := self.calibration) is None:
            return None
        return HeldCalibration.of(calibration, self._settings, self.verdict.mean_error)

    def change_settings(self, settings: Settings) -> None:
        with self._lock:
            before, self._settings = self._settings, settings
            if settings.filter != before.filter:
                self.setup = Setup.of(settings)
                self._own_assessment = self._assess(self.head_counts)
                self._borrow()

    def after_saving(self) -> None:
        if not self._setup_assumed:
            with suppress(HistoryError), self._store.writing() as history:
                history.head_counts.assume_setup(self.setup)
                self._setup_assumed = True
        self._read_head_counts()

    @contextmanager
    def changing_head_counts(self) -> Iterator[History]:
        """The history's file. The room is calibrated anew after the block."""
        with self._lock, self._store.writing() as history:
            yield history
        self._read_head_counts()

    def advise_limit(self, now: int) -> LimitAdvice:
        """What the head counts and the closed hours say. Nothing is changed."""
        settings, setup = self._settings, self.setup
        if self._store.path and self._when_closed[0] != (
            basis := (now // CLOSED_STEP_SECONDS, settings.room)
        ):
            with suppress(HistoryError), self._store.reading() as history:
                self._when_closed = basis, heard_when_closed(history, settings.room, setup, now)
        observed, limit_dbm = observations(self.head_counts, setup), settings.filter.min_rssi_dbm
        return advice_on(choose_limit(observed, limit_dbm, self._when_closed[1]), limit_dbm)

    def borrow_from(self, rooms: Sequence["Calibrator"]) -> None:
        """Of a hub's rooms, those lend their head counts that have a fit of their own, for a like window."""
        alike = (room for room in rooms if room is not self and not self.setup.changes_since(room.setup))
        lenders = [verdict for room in alike if (verdict := room._own_assessment.verdict).fit]
        with self._lock:
            if list(map(id, lenders)) != list(map(id, self._lenders)):
                self._lenders = lenders
                self._borrow()

    def _borrow(self) -> None:
        own, others = self._own_assessment, [verdict.data for verdict in self._lenders if verdict.data]
        self.assessment = own._replace(
            verdict=borrow(own.verdict, others, self._settings.filter.min_rssi_dbm)
        )

    def _read_head_counts(self) -> None:
        """While the file cannot be read, they stay as they were. Saving reports that fault."""
        if self._store.path is None:
            return
        with self._lock, suppress(HistoryError):
            with self._store.reading() as history:
                entries = history.head_counts.entries()
            if entries != self.head_counts:
                former, self.head_counts = self.assessment, entries
                self._own_assessment = self._assess(entries)
                self._borrow()
                if (self.verdict.fit or former.verdict.fit) and self.verdict.text != former.verdict.text:
                    log.info("%s: %s", self._store.path, self.verdict.text)
                for warning in self.assessment.warnings:
                    if warning not in former.warnings:
                        log.warning("%s: %s", self._store.path, warning)

    def _assess(self, entries: Sequence[EnteredCount]) -> Assessment:
        """The fit is not stored. It is made anew from the head counts at each start, and at each change."""
        try:
            if calibration := self._from_settings.calibration:
                return assess_beside(calibration, entries, self._settings, self.setup)
            return assess(entries, self._settings, self.setup)
        except Exception:  # the count of devices must go on
            log.exception("the fit of a calibration failed")
            return Assessment(Verdict("The fit of a calibration failed; see the log."))
