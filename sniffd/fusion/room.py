"""One room's pipeline, fed by the messages of its sniffers."""

import logging
import math
import threading
from collections.abc import Callable
from functools import partial

from sniffd.daemon.status_store import Board
from sniffd.fusion.messages import BATCH_SECONDS, MessageError, open_message
from sniffd.fusion.registry import OTHERS, Heard, Roster
from sniffd.fusion.sniffer_state import PROBLEMS, Moment, SnifferHealth
from sniffd.pipeline import Pipeline
from sniffd.settings import Settings
from sniffd.tick import Snapshot, Status

log = logging.getLogger(__name__)

# The time that a burst takes to finish, join a batch and arrive. A window is counted this long after it ends.
SETTLE_SECONDS = 4.0


class FusedRoom:
    """The broker's thread calls `receive`, the estimation thread `tick`, and the outputs the rest."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        secret: bytes,
        is_connected: Callable[[], bool],
        clock: Callable[[], Moment],
    ) -> None:
        self.name, self.settings = name, settings
        self.board = Board(settings.window.interval_seconds)
        self._secret, self._is_connected, self._clock = secret, is_connected, clock
        self._lock = threading.Lock()
        self._pipeline = Pipeline(settings, self.board.tally, sniffers=0)
        self._roster = Roster(settings.window.length_seconds + SETTLE_SECONDS)
        self._heard_until = -math.inf
        self._logged: dict[str, str | None] = {}

    def receive(self, topic: str, message: bytes) -> None:
        now, sniffer = self._clock(), topic.rpartition("/")[2]
        with self._lock:
            try:
                heard = self._roster.accept(sniffer, open_message(message, topic, self._secret), now)
            except MessageError as error:
                self._roster.refuse(sniffer, error.reason, now.monotonic)
            else:
                if heard:
                    self._ingest(heard, now.monotonic)

    def tick(self, end: float, label: int) -> Callable[[], Snapshot] | None:
        """Copies the window that ended at `end`, and returns what counts it: None if nobody listened."""
        self._review()
        with self._lock:
            self._pipeline.ingest_bursts([], end, 0)  # lets old bursts go, even if no new ones come
            tick = self._pipeline.tick(end, label)
        listened = self.board.capture_up and tick.window.listened_seconds > 0
        return partial(self._pipeline.count, tick) if listened else None

    def status(self) -> Status:
        self._review()
        return self.board.status()

    def sniffers(self) -> dict[str, SnifferHealth]:
        with self._lock:
            return self._roster.health(self._clock().monotonic)

    def sniffer_problems(self) -> dict[str, str | None]:
        """In plain words, or None."""
        sniffers = self.sniffers().items()
        return {
            name: health.problem and PROBLEMS[health.problem] for name, health in sniffers if name != OTHERS
        }

    def _ingest(self, heard: Heard, now: float) -> None:
        if heard.since > self._heard_until + 2 * BATCH_SECONDS:
            self._pipeline.set_listening(False, self._heard_until)
        self._pipeline.set_listening(True, max(heard.since, self._heard_until))
        self._heard_until = max(self._heard_until, heard.until)
        if heard.bursts:
            self.board.tally.probes += sum(burst.frames for burst in heard.bursts)
            self.board.note_frames()
            self._pipeline.ingest_bursts(heard.bursts, now - SETTLE_SECONDS, heard.sniffer)

    def _review(self) -> None:
        """Silence sends no message, so it is looked for whenever the state is wanted."""
        problems = self.sniffer_problems()
        with self._lock:
            if self._roster.any_up(self._clock().monotonic):
                self.board.set_capture_problem(None)
            else:
                self._pipeline.set_listening(False, self._heard_until)
                self.board.set_capture_problem(self._why_deaf(bool(problems)))
            changes, self._logged = problems.items() - self._logged.items(), problems
        for name, problem in sorted(changes):
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "room %s, sniffer %s: %s", self.name, name, problem or "heard")

    def _why_deaf(self, sniffers_known: bool) -> str:
        if not self._is_connected():
            return "the MQTT broker cannot be reached; see the log"
        if sniffers_known:
            return "none of the room's sniffers can be used"
        return f'no sniffer has been heard; check that they run with fusion.room = "{self.name}"'
