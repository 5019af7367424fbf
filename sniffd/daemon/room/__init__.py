"""One room. A source feeds its counter, and outputs read its status.

Each part keeps its own state, and hands out records that do not change. While a part holds a lock it calls
no other part but the store, which calls none, so there is no order of locks to keep.
"""

import copy
import time
from collections.abc import Callable
from pathlib import Path

from sniffd.counting.background.profiles import Background
from sniffd.daemon.room.calibrator import Calibrator
from sniffd.daemon.room.counter import Counter
from sniffd.daemon.room.equipment import Equipment
from sniffd.daemon.room.forecasts import Forecasts
from sniffd.history.file import History
from sniffd.history.store import Store
from sniffd.outputs.status import HistoryHealth, Reception, SourceKind, Status
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings import Settings
from sniffd.settings.rooms import room_title


class Room:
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
        self.live = source in ("radio", "sniffers")
        background = Background()
        self.store = Store(history, self.live, name)
        self.calibrator = Calibrator(settings, self.store)
        self.counter = Counter(
            settings,
            read_reception,
            lambda: self.calibrator.calibration,
            self.store.add,
            background,
            name,
            speed,
        )
        self.equipment = Equipment(background, self.counter, self.store, name)
        self.forecasts = Forecasts(self.store, self.counts)

    def change_settings(self, settings: Settings) -> None:
        """Applies `room` and the signal limit, and counts the latest window again. The rest is only kept."""
        limit = {"min_rssi_dbm": settings.filter.min_rssi_dbm}
        in_effect = self.counter.settings.changed(filter=limit).model_copy(update={"room": settings.room})
        self.settings = settings
        self.calibrator.change_settings(in_effect)
        self.counter.change_settings(in_effect)
        self.store.save_soon()

    def status(self) -> Status:
        """A copy, which later work does not change. It never waits for a count."""
        reading, store, calibrator = self.counter.read(), self.store, self.calibrator
        history = HistoryHealth(store.problem, store.dropped, len(calibrator.head_counts))
        latest, problem = reading.latest, reading.problem
        forecast, forecast_problem = self.forecasts.latest
        return Status(
            name=self.name,
            source=self.source,
            settings=self.settings,
            now=latest.time if latest and not (self.live and problem) else int(time.time()),
            tick=None if problem else latest,
            problem=problem,
            warnings=reading.warnings,
            reception=reading.reception,
            totals=copy.deepcopy(self.counter.totals),
            last_frame_time=self.counter.last_frame_time,
            estimates=reading.estimates,
            history=history if store.path else None,
            calibrated=calibrator.calibration is not None,
            head_count_record=calibrator.standing.assessment.record,
            last_head_count_time=max((each.tick.time for each in calibrator.head_counts[-1:]), default=None),
            forecast=forecast,
            forecast_problem=forecast_problem,
            calibration_warnings=calibrator.warnings,
        )

    def save(self) -> None:
        """Also takes up the head counts of a file that was put in the history's place."""
        self.store.save_or_report(self.counter.settings, self.calibrator.held())
        self.equipment.save()
        self.calibrator.after_saving()

    def save_if_due(self) -> None:
        if latest := self.counter.read().latest:
            self.calibrator.take_full_window(latest)
        if self.store.due:
            self.save()

    def update_forecast(self) -> None:
        if self.live or self.counter.read().latest:  # a recording has no clock before its first tick
            self.forecasts.update(self.status().now, self.calibrator.calibration, self.settings.room)

    def counts(self, history: History) -> RoomCounts:
        """`history` is from the store. The present settings and calibration count, saved or not."""
        name = room_title(self.name, self.settings) + " (simulated)" * (self.source == "simulation")
        calendar = self.store.calendar(history, self.settings.room)
        return RoomCounts(name, history, calendar, self.calibrator.held())
