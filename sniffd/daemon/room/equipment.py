"""A room's fixed equipment: what users teach it, and keeping that in the history."""

import logging
import math
import threading
from contextlib import suppress

from sniffd.core.errors import HistoryError, UserError
from sniffd.counting.background.profiles import Background, Profile, in_range
from sniffd.daemon.room.counter import Counter
from sniffd.history.background import StoredBackground
from sniffd.history.store import Store
from sniffd.outputs.status import BackgroundChange

log = logging.getLogger(__name__)

_DOUBLE_TAP_SECONDS = 60


class Equipment:
    def __init__(self, background: Background, counter: Counter, store: Store, name: str) -> None:
        self._stored = StoredBackground(background)
        self._counter, self._store, self._name = counter, store, name
        self._saving = threading.Lock()
        self._last_taught: list[Profile] = []
        self._last_taught_at = -math.inf
        with suppress(HistoryError), store.reading() as history:  # else the first save that works does it
            self._stored.load(history)

    def learn(self) -> BackgroundChange:
        """A user says that the room is empty. A second press within a minute is part of the first."""
        if not self._counter.settings.filter.learn_equipment:
            raise UserError("filter.learn_equipment is off; turn it on, and restart sniffd")
        reading = self._counter.read()
        if reading.problem or not reading.latest:
            raise UserError(f"there is no count to learn from: {reading.problem}")
        if abs(reading.latest.time - self._last_taught_at) > _DOUBLE_TAP_SECONDS:
            self._last_taught, self._last_taught_at = [], reading.latest.time
        self._last_taught += self._counter.learn_background()
        return self._changed(self._last_taught, "Learned {}, now left out.", "Found no new fixed devices.")

    def undo(self, only_last: bool = False) -> BackgroundChange:
        """Forgets what users have taught, unless it has since proved to be equipment."""
        forgotten = self._stored.background.forget_taught(self._last_taught if only_last else None)
        self._last_taught, self._last_taught_at = [], -math.inf
        self._counter.take_back_empty()
        return self._changed(forgotten, "Forgot {} that had been taught.", "There is nothing to undo.")

    def save(self) -> None:
        """Saving the ticks reports a fault of the file, and the next save tries again."""
        with self._saving, suppress(HistoryError), self._store.writing() as history:
            self._stored.save(history)

    def _changed(self, profiles: list[Profile], done: str, nothing_done: str) -> BackgroundChange:
        self._counter.count_again()
        if profiles:
            self.save()
        if not (devices := in_range(profiles, self._counter.settings.filter.min_rssi_dbm)):
            return BackgroundChange(0, nothing_done)
        text = done.format(f"{devices} fixed device{'s' * (devices != 1)}")
        log.info("%s%s", self._name and f"room {self._name}: ", text)
        return BackgroundChange(devices, text)
