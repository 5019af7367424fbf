"""Keeps a running room's history, and calibrates the room from the head counts in it."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

from sniffd.daemon.status_store import StatusStore
from sniffd.history.calibrating import fit_entries
from sniffd.history.head_counts import HeadCountLog, Verdict
from sniffd.history.recorder import Recorder
from sniffd.history.rows import EnteredCount
from sniffd.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_SETTINGS_WIN = Verdict(
    "The calibration in the settings is in use. To fit one from these head counts in its place, remove the "
    "section `[calibration]` and restart sniffd."
)


class RoomHistory:
    """The fit is not stored. It is made anew from the head counts at each start, and at each change."""

    def __init__(self, path: Path, settings: Settings, store: StatusStore, live: bool = True) -> None:
        self._settings, self._store = settings, store
        self.recorder = Recorder(path, settings, live)
        self.head_counts = HeadCountLog(path, self._calibrate)
        store.on_tick = self.recorder.add

    def serve(self, stop: threading.Event) -> None:
        self.recorder.save()
        while not stop.wait(_POLL_SECONDS):
            if self.recorder.due:
                self.recorder.save()
                self.head_counts.reload()
        self.recorder.save()

    def _calibrate(self, entries: Sequence[EnteredCount]) -> Verdict:
        if self._settings.calibration:
            return _SETTINGS_WIN
        try:
            fit, verdict = fit_entries(entries, self._settings.filter.min_rssi_dbm)
        except Exception:  # the count of devices must go on
            log.exception("the fit of a calibration failed")
            fit, verdict = None, Verdict("The fit of a calibration failed; see the log.")
        if fit or self._store.fit:
            log.info("%s: %s", self.recorder.path, verdict.text)
        self._store.fit = fit
        return verdict
