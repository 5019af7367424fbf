"""The sensors of one room. Anyone at the broker can make a name up, so the number of names is limited."""

from collections.abc import Collection
from typing import NamedTuple

from sniffd.counting.window.bursts import Burst
from sniffd.hub.messages import Batch, MessageError, Refusal
from sniffd.hub.sensor_state import ClockReading, SensorHealth, SensorState
from sniffd.settings.fusion import MAX_SNIFFERS
from sniffd.settings.mqtt import NAME_PATTERN

MAX_UNVERIFIED = 16  # names under which no batch was ever accepted
UNVERIFIED_SECONDS = 600
OTHER_NAMES = ""  # stands for the names that are invalid or past the limit


class AcceptedBatch(NamedTuple):
    sensor: int
    bursts: list[Burst]
    since: float  # the sensor has listened without a break from then
    until: float
    capture_up: bool
    data_frames: bool
    replaced: str | None  # a long silent sensor whose number it took


class SensorRegistry:
    def __init__(self, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._states = {OTHER_NAMES: SensorState()}

    def accept(self, name: str, batch: Batch, now: ClockReading) -> AcceptedBatch:
        """What an authentic batch adds to the room. Raises MessageError."""
        if not NAME_PATTERN.fullmatch(name):
            raise MessageError(Refusal.MALFORMED)
        state = self._find_or_add(name, now.monotonic) or SensorState()
        number, replaced = self._free_number(now.monotonic) if state.number is None else (state.number, None)
        bursts = state.accept(batch, now)
        if replaced:
            del self._states[replaced]
        state.number, self._states[name] = number, state
        since, until = state.unbroken_since, state.sent_at
        return AcceptedBatch(number, bursts, since, until, batch.capture_up, batch.data_frames, replaced)

    def refuse(self, name: str, reason: Refusal, now: float) -> None:
        (self._find_or_add(name, now) or self._states[OTHER_NAMES]).refuse(reason, now)

    def any_up(self, now: float) -> bool:
        return any(state.is_up(now) for state in self._states.values())

    def health(self, now: float, members: Collection[str]) -> dict[str, SensorHealth]:
        """A retired sensor is left out, but keeps its number and what refuses a replay of its messages."""
        self._forget_unverified(now)
        return {
            name: state.health(now)
            for name, state in self._states.items()
            if name in members or state.number is None
        }

    def _find_or_add(self, name: str, now: float) -> SensorState | None:
        if name in self._states or not NAME_PATTERN.fullmatch(name):
            return self._states.get(name)
        self._forget_unverified(now)
        has_room = len(self._unverified()) < MAX_UNVERIFIED
        return self._states.setdefault(name, SensorState()) if has_room else None

    def _unverified(self) -> list[str]:
        return [name for name, state in self._states.items() if state.number is None and name != OTHER_NAMES]

    def _forget_unverified(self, now: float) -> None:
        for name in self._unverified():
            if now - self._states[name].seen_at > UNVERIFIED_SECONDS:
                del self._states[name]

    def _free_number(self, now: float) -> tuple[int, str | None]:
        """An unused number, or else the number and name of a sensor with nothing left in the window."""
        names = {state.number: name for name, state in self._states.items() if state.number is not None}
        if len(names) < MAX_SNIFFERS:
            return len(names), None
        for number, name in names.items():
            if now - self._states[name].accepted_at > self._window_seconds:
                return number, name
        raise MessageError(Refusal.TOO_MANY_SNIFFERS)
