"""A room's fixed equipment: what users teach it, and keeping that in the history."""

import logging
import threading
from contextlib import suppress

from sniffd.core.errors import HistoryError, UserError
from sniffd.counting.background.profiles import Background
from sniffd.daemon.room.counter import Counter
from sniffd.history.background import StoredBackground
from sniffd.history.store import Store
from sniffd.outputs.status import BackgroundChange

log = logging.getLogger(__name__)


class Equipment:
    def __init__(self, background: Background, counter: Counter, store: Store, name: str) -> None:
        self._stored = StoredBackground(background)
        self._counter, self._store, self._name = counter, store, name
        self._saving = threading.Lock()
        with suppress(HistoryError), store.reading() as history:  # else the first save that works does it
            self._stored.load(history)

    def learn(self) -> BackgroundChange:
        """A user says that the room is empty. It shows from the next tick on."""
        if not self._counter.settings.filter.learn_equipment:
            raise UserError("filter.learn_equipment is off; turn it on, and restart sniffd")
        if problem := self._counter.read().problem:
            raise UserError(f"there is no count to learn from: {problem}")
        devices = self._counter.learn_background()
        learned = f"Learned {_fixed_devices(devices)}, left out from the next count on."
        return self._changed(devices, learned if devices else "Found no new fixed devices.")

    def undo(self) -> BackgroundChange:
        """Forgets what users have taught, unless it has since proved to be equipment."""
        devices = self._stored.background.forget_taught()
        forgot = f"Forgot {_fixed_devices(devices)} that the button had taught."
        return self._changed(devices, forgot if devices else "There is nothing to undo.")

    def save(self) -> None:
        """Saving the ticks reports a fault of the file, and the next save tries again."""
        with self._saving, suppress(HistoryError), self._store.writing() as history:
            self._stored.save(history)

    def _changed(self, devices: int, text: str) -> BackgroundChange:
        if devices:
            log.info("%s%s", self._name and f"room {self._name}: ", text)
            self.save()
        return BackgroundChange(devices, text)


def _fixed_devices(count: int) -> str:
    return f"{count} fixed device{'s' * (count != 1)}"
