"""The sniffers of one room. Their names come from the broker, so only so many are kept."""

from typing import NamedTuple

from sniffd.counting.bursts import Burst
from sniffd.fusion.messages import Batch, MessageError, Refusal
from sniffd.fusion.sniffer_state import Link, Moment, SnifferHealth
from sniffd.settings.mqtt import NAME_PATTERN

MAX_SNIFFERS = 16
MAX_STRANGERS = 16  # names under which no batch was ever accepted
STRANGER_SECONDS = 600
OTHERS = ""  # stands for the names that are invalid, or that there is no room for


class Heard(NamedTuple):
    sniffer: int
    bursts: list[Burst]
    since: float  # the sniffer has listened without a break from then
    until: float


class Roster:
    def __init__(self, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._links = {OTHERS: Link()}

    def accept(self, name: str, batch: Batch, now: Moment) -> Heard | None:
        """What an authentic batch adds to the room: None from a radio that is down. Raises MessageError."""
        if not NAME_PATTERN.fullmatch(name):
            raise MessageError(Refusal.MALFORMED)
        link = self._links.get(name) or self._meet(name, now.monotonic) or Link()
        number, replaced = (link.number, None) if link.number is not None else self._vacancy(now.monotonic)
        bursts = link.accept(batch, now)
        if replaced:
            del self._links[replaced]
        link.number, self._links[name] = number, link
        return Heard(number, bursts, link.unbroken_since, link.sent_at) if batch.capture_up else None

    def refuse(self, name: str, reason: Refusal, now: float) -> None:
        (self._links.get(name) or self._meet(name, now) or self._links[OTHERS]).refuse(reason, now)

    def any_up(self, now: float) -> bool:
        return any(link.is_up(now) for link in self._links.values())

    def health(self, now: float) -> dict[str, SnifferHealth]:
        self._forget_strangers(now)
        return {name: link.health(now) for name, link in sorted(self._links.items())}

    def _meet(self, name: str, now: float) -> Link | None:
        if not NAME_PATTERN.fullmatch(name):
            return None
        self._forget_strangers(now)
        return self._links.setdefault(name, Link()) if len(self._strangers()) < MAX_STRANGERS else None

    def _strangers(self) -> list[str]:
        return [name for name, link in self._links.items() if link.number is None and name != OTHERS]

    def _forget_strangers(self, now: float) -> None:
        for name in self._strangers():
            if now - self._links[name].seen_at > STRANGER_SECONDS:
                del self._links[name]

    def _vacancy(self, now: float) -> tuple[int, str | None]:
        """A free number, or else that of a sniffer with nothing left in the window, and its name."""
        members = {link.number: name for name, link in self._links.items() if link.number is not None}
        if len(members) < MAX_SNIFFERS:
            return len(members), None
        for number, name in members.items():
            if now - self._links[name].accepted_at > self._window_seconds:
                return number, name
        raise MessageError(Refusal.TOO_MANY_SNIFFERS)
