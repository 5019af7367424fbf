"""Keeps a room's forecast current."""

import logging
from collections.abc import Callable

from sniffd.core.errors import HistoryError
from sniffd.core.forecast import Forecast
from sniffd.core.tick import Unit
from sniffd.history.file import History
from sniffd.history.store import Store
from sniffd.reports.forecast.forecaster import Forecaster, TooLittleHistoryError
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings.counting import Calibration
from sniffd.settings.room import RoomSettings

log = logging.getLogger(__name__)

_EVERY_SECONDS = 300


class Forecasts:
    """One chore updates it, so it needs no lock."""

    def __init__(self, store: Store, counts: Callable[[History], RoomCounts]) -> None:
        self.latest: tuple[Forecast | None, str | None] = None, None  # or why there is none
        self._store, self._counts = store, counts
        self._forecaster = Forecaster()
        self._basis: object = None

    def update(self, now: int, calibration: Calibration | None, room: RoomSettings) -> None:
        """Makes one every five minutes of the room's clock, and for a new calibration or new hours."""
        if (basis := (now // _EVERY_SECONDS, calibration, room)) != self._basis:
            self._basis, self.latest = basis, self._forecast(now, "people" if calibration else "devices")

    def _forecast(self, now: int, unit: Unit) -> tuple[Forecast | None, str | None]:
        try:
            with self._store.reading() as history:
                return self._forecaster.forecast(self._counts(history), now, unit), None
        except TooLittleHistoryError as error:
            return None, str(error)
        except HistoryError:  # saving reports the cause
            return None, "a forecast needs the history, which cannot be read"
        except Exception:  # the count must go on
            log.exception("a forecast failed")
            return None, "the forecast failed; see the log"
