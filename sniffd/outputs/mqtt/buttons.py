"""Home Assistant's buttons for "The room is empty now" and its undoing, and the sensor with their outcome."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback
from sniffd.outputs.status import BackgroundChange
from sniffd.settings.mqtt import BrokerSettings

# The payload of each button, and its name.
BUTTONS = {"learn": "The room is empty now", "undo": "Undo the room is empty"}
_MAX_WAITING_PRESSES = 4


class Actions(NamedTuple):
    learn: Callable[[], BackgroundChange]
    undo: Callable[[], BackgroundChange]


def may_press(settings: BrokerSettings) -> bool:
    """As with a head count, a change needs credentials unless it comes from this machine."""
    return bool(settings.username) or is_loopback(settings.host or "")


class Buttons:
    """One room's. A press may write to the disk, so the broker's thread only notes it."""

    def __init__(self, actions: Actions) -> None:
        self.outcome = "Not pressed since the start."
        self._actions = {name.encode(): action for name, action in actions._asdict().items()}
        self._presses: deque[Callable[[], BackgroundChange]] = deque(maxlen=_MAX_WAITING_PRESSES)

    def receive(self, _topic: str, payload: bytes) -> None:
        if action := self._actions.get(payload):
            self._presses.append(action)

    def carry_out(self) -> None:
        for _ in range(len(self._presses)):
            try:
                self.outcome = self._presses.popleft()().text
            except UserError as error:
                self.outcome = f"That did not work: {error}."
