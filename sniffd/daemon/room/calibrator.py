"""A room's head counts, and the calibration that follows from them."""

import logging
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from statistics import median
from typing import NamedTuple

from sniffd.calibration.assessment import FEWEST_HEAD_COUNTS, Assessment, assess
from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.model import Usual, fit
from sniffd.calibration.setup import Setup
from sniffd.core.errors import HistoryError
from sniffd.core.reasons import Reason
from sniffd.core.tick import Tick
from sniffd.history.file import History
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.head_counts import carried_over
from sniffd.history.rows import StoredTick
from sniffd.history.store import Store
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration

log = logging.getLogger(__name__)

_WINDOWS_TO_WAIT = 3  # a new owner's settings may restart sniffd, and then the window fills anew


class Standing(NamedTuple):
    """A room's head counts, and all that follows from them."""

    entries: Sequence[EnteredCount]
    assessment: Assessment
    odd: frozenset[int] = frozenset()  # ids
    set_aside: Mapping[int, str] = {}  # why, by id
    warnings: Sequence[str] = ()
    own_ratio: float | None = None  # people for each device, with no regard to a hub's other rooms


class Calibrator:
    """The fit is not stored. It is made anew from the head counts at each start, and at each change."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self.setup, self._setup_assumed = Setup.of(settings), False
        self.from_settings = carry_over(settings)
        self._usual_ratio = 1.0
        self._lock = threading.Lock()
        self.standing = self._assess([])
        self._read_head_counts()

    @property
    def head_counts(self) -> Sequence[EnteredCount]:
        return self.standing.entries

    @property
    def calibration(self) -> Calibration | None:
        return self.standing.assessment.calibration

    @property
    def warnings(self) -> list[str]:
        return [*filter(None, [self.from_settings.warning]), *self.standing.warnings]

    def held(self) -> HeldCalibration | None:
        assessment = self.standing.assessment
        if assessment.calibration is None:
            return None
        return HeldCalibration.of(assessment.calibration, self._settings, assessment.record)

    def change_settings(self, settings: Settings) -> None:
        self._settings, self.setup = settings, Setup.of(settings)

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

    def waits_for_full_window(self, entry: EnteredCount, now: int) -> bool:
        seconds = _WINDOWS_TO_WAIT * self._settings.window.length_seconds
        return Reason.PARTIAL_WINDOW in entry.tick.warnings and 0 <= now - entry.tick.time <= seconds

    def take_full_window(self, tick: Tick) -> None:
        """A head count that was entered while the window filled is set beside the first full one."""
        waiting = {each.id for each in self.standing.entries if self.waits_for_full_window(each, tick.time)}
        if not waiting or tick.lost or Reason.PARTIAL_WINDOW in tick.warnings:
            return
        # That tick's `people` already rests on the head count, so it is no check of it.
        full = StoredTick.of(tick, self._settings.window.interval_seconds)._replace(people=None)
        with suppress(HistoryError), self.changing_head_counts() as history:
            for entry in history.head_counts.entries():
                if entry.id in waiting:
                    history.head_counts.put(entry._replace(tick=full._replace(time=entry.tick.time)))

    def start_from(self, rooms: Sequence["Calibrator"]) -> None:
        """On a hub, a room is expected to have as many people for each device as the median of the others."""
        alike = (room for room in rooms if room is not self and not self.setup.changes_since(room.setup))
        ratios = [ratio for room in alike if (ratio := room.standing.own_ratio)]
        # It is rounded, or each head count in the building would have every room fitted anew.
        usual_ratio = math.exp(round(math.log(median(ratios or [1])), 1))
        with self._lock:
            if usual_ratio != self._usual_ratio:
                self._usual_ratio = usual_ratio
                self.standing = self._assess(self.standing.entries)

    def _read_head_counts(self) -> None:
        """While the file cannot be read, they stay as they were. Saving reports that fault."""
        if self._store.path is None:
            return
        with self._lock, suppress(HistoryError):
            with self._store.reading() as history:
                entries = history.head_counts.entries()
            if entries != self.standing.entries:
                former, self.standing = self.standing, self._assess(entries)
                for warning in self.standing.warnings:
                    if warning not in former.warnings:
                        log.warning("%s: %s", self._store.path, warning)

    def _assess(self, entries: Sequence[EnteredCount]) -> Standing:
        given = self.from_settings.calibration
        try:
            by_id, limit_dbm, set_aside, warnings = carried_over(entries, self._settings, self.setup)
            observations = [*by_id.values()]
            assessment = assess(observations, Usual(limit_dbm, self._usual_ratio), given)
            own = assessment.fit if len(observations) >= FEWEST_HEAD_COUNTS else None
            if own and self._usual_ratio != 1:
                own = fit(observations, Usual(limit_dbm))
        except Exception:  # the count of devices must go on
            log.exception("the fit of a calibration failed")
            return Standing(entries, Assessment(calibration=given), warnings=["The fit failed; see the log."])
        odd = frozenset(compress(by_id, assessment.fit.odd if assessment.fit else ()))
        return Standing(entries, assessment, odd, set_aside, () if given else warnings, own and own.ratio)
