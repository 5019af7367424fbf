"""One room's pipeline, fed by the messages of its sniffers."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from sniffd.counting.bursts import STATION
from sniffd.daemon.status_store import StatusStore
from sniffd.fusion.messages import BATCH_SECONDS, MessageError, open_message
from sniffd.fusion.registry import OTHER_NAMES, AcceptedBatch, SnifferRegistry
from sniffd.fusion.roster import Roster
from sniffd.fusion.sniffer_state import PROBLEMS, SILENT_SECONDS, ClockReading, SnifferHealth
from sniffd.pipeline import Pipeline
from sniffd.settings import Settings
from sniffd.tick import Status, Tick

log = logging.getLogger(__name__)

# The time that a burst takes to finish, join a batch and arrive. A window is counted this long after it ends.
SETTLE_SECONDS = 4.0


class FusedRoom:
    """The broker's thread calls `receive`, the estimation thread `prepare_tick`, the outputs the rest."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        secret: bytes,
        is_connected: Callable[[], bool],
        clock: Callable[[], ClockReading],
    ) -> None:
        self.name, self.settings = name, settings
        self.store = StatusStore(settings.window.interval_seconds, name=name)
        self._secret, self._is_connected, self._clock = secret, is_connected, clock
        self._lock = threading.Lock()
        self._pipeline = Pipeline(settings, self.store.totals, sniffers=0)
        self._registry = SnifferRegistry(settings.window.length_seconds + SETTLE_SECONDS)
        self._roster = Roster(secret)
        self._heard_until = self._disconnected_at = -math.inf
        self._logged: dict[str, str | None] = {}

    def receive(self, topic: str, message: bytes) -> None:
        now, sniffer = self._clock(), topic.rpartition("/")[2]
        with self._lock:
            try:
                accepted = self._registry.accept(sniffer, open_message(message, topic, self._secret), now)
            except MessageError as error:
                self._registry.refuse(sniffer, error.reason, now.monotonic)
            else:
                if accepted:
                    self._ingest(accepted, now.monotonic)

    def receive_roster(self, topic: str, message: bytes) -> None:
        with self._lock:
            self._roster.receive(topic, message, self._clock())

    def prepare_tick(self, end: float, unix_time: int) -> Callable[[], Tick] | None:
        """Copies the window that ended at `end`, and returns what counts it; None if no sniffer listened."""
        self._check_sniffers()
        # Anyone at the broker can make a name up, so only sniffers that were once accepted are missed.
        missing = any(health.last_message_time and not health.up for health in self.sniffers().values())
        with self._lock:
            self._pipeline.ingest_bursts([], end, 0)  # old bursts must expire even if no new ones come
            self._pipeline.expire(end)
            pending = self._pipeline.prepare_tick(end, unix_time, missing)
        listened = self.store.capture_up and pending.window.listened_seconds > 0
        return partial(self._pipeline.count, pending, self.store.fit) if listened else None

    def status(self) -> Status:
        self._check_sniffers()
        return self.store.status()

    def sniffers(self) -> dict[str, SnifferHealth]:
        """Silence is not a sniffer's fault while the broker is away, or until it could reconnect."""
        with self._lock:
            now = self._clock().monotonic
            if not self._is_connected():
                self._disconnected_at = now
            broker_away = now - self._disconnected_at < SILENT_SECONDS
            unheard = {
                name: SnifferHealth(False, "silent", None, None, signed_in, 0, Counter(), 0)
                for name, signed_in in self._roster.expected(self._clock()).items()
            }
            return {
                name: replace(health, problem="broker_away")
                if broker_away and health.problem == "silent"
                else health
                for name, health in sorted((unheard | self._registry.health(now)).items())
            }

    def sniffer_problems(self) -> dict[str, str | None]:
        """For each sniffer, its problem in plain words, or None."""
        problems = {name: health.problem for name, health in self.sniffers().items() if name != OTHER_NAMES}
        return {name: problem and PROBLEMS[problem] for name, problem in problems.items()}

    def _ingest(self, accepted: AcceptedBatch, now: float) -> None:
        if accepted.since > self._heard_until + 2 * BATCH_SECONDS:
            self._pipeline.set_listening(False, self._heard_until)
        self._pipeline.set_listening(True, max(accepted.since, self._heard_until))
        self._heard_until = max(self._heard_until, accepted.until)
        if accepted.data_frames:
            self._pipeline.note_data_frames_read(now)
        if accepted.bursts:
            data_frames = sum(burst.frames for burst in accepted.bursts if burst.signature == STATION)
            self.store.totals.data_frames += data_frames
            if probes := sum(burst.frames for burst in accepted.bursts) - data_frames:
                self.store.totals.probes += probes
                self.store.note_frames()
            self._pipeline.ingest_bursts(accepted.bursts, now - SETTLE_SECONDS, accepted.sniffer)

    def _check_sniffers(self) -> None:
        """A sniffer that falls silent causes no event, so all are checked whenever the status is read."""
        problems = self.sniffer_problems()
        with self._lock:
            if self._registry.any_up(self._clock().monotonic):
                self.store.set_capture_problem(None)
            else:
                self._pipeline.set_listening(False, self._heard_until)
                self.store.set_capture_problem(self._why_no_count(problems.values()))
            changes, self._logged = problems.items() - self._logged.items(), problems
        for name, problem in sorted(changes):
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "room %s, sniffer %s: %s", self.name, name, problem or "heard")

    def _why_no_count(self, problems: Collection[str | None]) -> str:
        if not self._is_connected() or PROBLEMS["broker_away"] in problems:
            return "the MQTT broker cannot be reached; see the log"
        if problems:
            return "none of the room's sniffers can be used"
        return f'no sniffer has been heard; check that they run with fusion.room = "{self.name}"'
