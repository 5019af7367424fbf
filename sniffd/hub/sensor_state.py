"""One sensor as the hub knows it: refuses its repeated or late batches, and converts their times."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sniffd.counting.window.bursts import Burst
from sniffd.hub.messages import Batch, MessageError, Refusal

MAX_CLOCK_ERROR_SECONDS = 10
MAX_DELAY_SECONDS = 10
SILENT_SECONDS = 10
_HANDOVER_SECONDS = 3  # after this silence, a new session is a restart and not a second sensor
_MAX_SESSIONS = 32
_MAX_DRIFT = 1e-3  # seconds a second, between two monotonic clocks

PROBLEMS = {
    "silent": "nothing is heard from it; check that it runs and reaches the broker",
    "broker_away": "the hub cannot reach the MQTT broker, so it cannot hear it; check the broker",
    "capture_down": "its radio is down, deaf or garbled; its own page says what to do",
    Refusal.LATE: f"its messages take over {MAX_DELAY_SECONDS} s to arrive; check the network and the broker",
    Refusal.WRONG_CLOCK: f"its clock and the hub's are over {MAX_CLOCK_ERROR_SECONDS} s apart; check NTP",
    Refusal.WRONG_SECRET: "its secret is refused by the hub; join it again, or check fusion.secret_file",
    Refusal.UNKNOWN_VERSION: "its messages have another format; run the same sniffd on both",
    Refusal.NAME_CLASH: "two sensors have this name, and only one is used; give each its own mqtt.name",
    Refusal.TOO_MANY_SNIFFERS: "the room has all the sensors that it can take",
}


class ClockReading(NamedTuple):
    """Now, by both of the hub's clocks."""

    monotonic: float
    unix: float


@dataclass
class SensorHealth:
    up: bool = False  # its bursts are being counted
    problem: str | None = "silent"  # a key of PROBLEMS
    clock_offset_seconds: float | None = None  # how far its clock is ahead of the hub's
    delay_seconds: float | None = None
    last_message_time: float | None = None  # of the last accepted, in Unix seconds
    messages: int = 0
    dropped: Counter[Refusal] = field(default_factory=Counter)
    restarts: int = 0
    version: str | None = None  # of a sensor in the roster


class SensorState:
    def __init__(self) -> None:
        self.number: int | None = None  # in the room's pipeline, once a batch has been accepted
        self.seen_at = self.accepted_at = -math.inf
        self.unbroken_since = math.inf  # no batch has been lost since then
        self.sent_at = -math.inf  # when the last accepted batch left, by the hub's monotonic clock
        self._session: int | None = None
        self._sequences: dict[int, int] = {}  # the last accepted of each recent session
        self._least_transit = math.inf  # see _transit_and_delay
        self._capture_up = False
        self._fault: Refusal | None = None
        self._fault_at = -math.inf
        self._health = SensorHealth()

    def accept(self, batch: Batch, now: ClockReading) -> list[Burst]:
        """The batch's bursts, on the hub's monotonic clock. Raises MessageError."""
        last = self._sequences.get(batch.session, -1)
        if batch.sequence <= last:
            raise MessageError(Refusal.DUPLICATE if batch.sequence == last else Refusal.REPLAYED)
        same_session = batch.session == self._session
        least_transit, delay = self._transit_and_delay(batch, now, same_session)
        clock_offset = batch.unix_time + delay - now.unix
        name_in_use = not same_session and now.monotonic - self.accepted_at < _HANDOVER_SECONDS
        if not name_in_use:
            self._health.delay_seconds, self._health.clock_offset_seconds = delay, clock_offset
        if delay > MAX_DELAY_SECONDS:
            raise MessageError(Refusal.LATE)
        # This also refuses replayed messages from a session that the hub does not remember.
        if abs(clock_offset) > MAX_CLOCK_ERROR_SECONDS:
            raise MessageError(Refusal.WRONG_CLOCK)
        if name_in_use:
            raise MessageError(Refusal.NAME_CLASH)

        self.sent_at = now.monotonic - delay
        if not (same_session and batch.sequence == last + 1 and self._capture_up):
            self.unbroken_since = self.sent_at
        if not same_session:
            self._start_session(batch.session)
        self._sequences[batch.session] = batch.sequence
        self._least_transit, self._capture_up = least_transit, batch.capture_up
        self.seen_at = self.accepted_at = now.monotonic
        self._health.last_message_time = now.unix
        self._health.messages += 1

        # Earlier bursts fall outside the time listened, and may be keyed by a clock that was wrong.
        shift = self.sent_at - batch.monotonic_time
        return [
            burst._replace(start=burst.start + shift, end=burst.end + shift)
            for burst in batch.bursts
            if burst.start + shift >= self.unbroken_since
        ]

    def refuse(self, reason: Refusal, now: float) -> None:
        self.seen_at = now
        self._health.messages += 1
        self._health.dropped[reason] += 1
        if reason in PROBLEMS:
            self._fault, self._fault_at = reason, now

    def is_up(self, now: float) -> bool:
        return self._capture_up and now - self.accepted_at < SILENT_SECONDS

    def problem(self, now: float) -> str | None:
        """Anyone at the broker can send rubbish in a sensor's name, so good batches outweigh bad ones."""
        fault = self._fault if now - self._fault_at < SILENT_SECONDS else None
        if now - self.accepted_at >= SILENT_SECONDS:
            return fault or "silent"
        if fault is Refusal.NAME_CLASH:
            return fault
        return None if self._capture_up else "capture_down"

    def health(self, now: float) -> SensorHealth:
        return replace(
            self._health, up=self.is_up(now), problem=self.problem(now), dropped=self._health.dropped.copy()
        )

    def _transit_and_delay(self, batch: Batch, now: ClockReading, same_session: bool) -> tuple[float, float]:
        """The least transit so far, and by how many seconds this batch's is longer.

        Transit is the time of arrival less the time of sending. It includes the unknown offset between the
        two monotonic clocks, so only differences in it mean anything.
        """
        transit = now.monotonic - batch.monotonic_time
        if not same_session:
            return transit, 0.0
        least_transit = min(transit, self._least_transit + _MAX_DRIFT * (now.monotonic - self.accepted_at))
        # A real delay shows in monotonic and in Unix time; a step of the clock, or a suspend, in only one.
        return least_transit, min(transit - least_transit, abs(now.unix - batch.unix_time))

    def _start_session(self, session: int) -> None:
        self._health.restarts += self._session is not None
        self._session, self._fault = session, None
        if len(self._sequences) >= _MAX_SESSIONS:
            del self._sequences[next(iter(self._sequences))]
