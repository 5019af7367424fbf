"""Feeds one of a hub's rooms with the messages of its sensors, and replies to their notes."""

import logging
import math
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from sniffd.core.errors import HistoryError, UserError
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.window.bursts import STATION
from sniffd.daemon.room import Room
from sniffd.hub.gaps import Gaps
from sniffd.hub.keys import token_keys_around
from sniffd.hub.messages import BATCH_SECONDS, MessageError, Refusal, open_message
from sniffd.hub.notes import NOTE_SECONDS, Note, Reply, open_json, reply_topic, seal_json
from sniffd.hub.registry import OTHER_NAMES, AcceptedBatch, SensorRegistry
from sniffd.hub.roster import Roster
from sniffd.hub.sensor_state import (
    MAX_CLOCK_ERROR_SECONDS,
    PROBLEMS,
    SILENT_SECONDS,
    ClockReading,
    SensorHealth,
)
from sniffd.outputs.status import Reception
from sniffd.settings import Settings

log = logging.getLogger(__name__)

# The time that a burst takes to finish, join a batch and arrive. A window is counted this long after it ends.
SETTLE_SECONDS = 4.0


class SensorFeed:
    """The room's feeding lock also guards what is known of its sensors."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        site_secret: bytes,
        is_connected: Callable[[], bool],
        clock: Callable[[], ClockReading] = lambda: ClockReading(time.monotonic(), time.time()),
        roster: Roster | None = None,
    ) -> None:
        room = self.room = Room(settings, "sniffers", self._reception, settings.history.file, name)
        self._site_secret, self._is_connected, self._clock = site_secret, is_connected, clock
        self._registry = SensorRegistry(settings.window.length_seconds + SETTLE_SECONDS)
        self._roster = roster or Roster()
        self._gaps = Gaps(room.store, lambda: room.counter.settings)
        self._noted_at: dict[str, float] = {}
        self._started_at: float | None = None
        self._heard_until = self._disconnected_at = -math.inf
        self._logged: dict[str, str | None] = {}

    def can_take(self, settings: Settings, site_secret: bytes) -> bool:
        """Whether it can go on counting with these, in place of a new feed with an empty window."""

        def at_start_only(each: Settings) -> object:
            counting = {"window", "filter", "model", "calibration", "history"}
            return each.model_dump(include=counting, exclude={"filter": {"min_rssi_dbm"}})

        is_alike = at_start_only(settings) == at_start_only(self.room.settings)
        return is_alike and site_secret == self._site_secret

    def receive(self, topic: str, message: bytes) -> None:
        now, sensor = self._clock(), topic.rpartition("/")[2]
        with self.room.counter.feeding() as pipeline:
            try:
                if not (secret := self._secret_of(sensor)):
                    raise MessageError(Refusal.WRONG_SECRET)
                accepted = self._registry.accept(sensor, open_message(message, topic, secret), now)
            except MessageError as error:
                self._registry.refuse(sensor, error.reason, now.monotonic)
                return
            if accepted.capture_up:
                self._ingest(pipeline, accepted, now.monotonic)
        self._roster.note_heard(self.room.name, sensor, now.unix)
        if accepted.replaced:
            self._forget(accepted.replaced)

    def receive_note(self, topic: str, message: bytes) -> tuple[str, bytes] | None:
        """Gives the reply's topic and message."""
        now, room, sensor = self._clock(), self.room.name, topic.rpartition("/")[2]
        if not message:  # this is how a sensor of 0.3.0 leaves
            self._forget(sensor)
        if not (secret := self._secret_of(sensor)) or not (note := open_json(Note, message, topic, secret)):
            return None
        is_fresh = abs(note.time - now.unix) <= MAX_CLOCK_ERROR_SECONDS
        if not is_fresh or sensor not in self._roster.members(room):
            return None
        if note.leaving:
            with suppress(UserError):  # it then shows as silent, and the owner can retire it
                self._roster.retire(room, sensor, now.unix)
            return None
        self._roster.note_heard(room, sensor, now.unix, note.description)
        self._noted_at[sensor] = now.monotonic
        keys = {day: key.hex() for day, key in token_keys_around(self._site_secret, room, now.unix).items()}
        reply = Reply(token_keys=keys, wanted=self._gaps.exchange(sensor, note.past))
        return (back := reply_topic(room, sensor)), seal_json(reply, back, secret)

    def fill_gaps(self) -> None:
        now, members = self._clock(), self._roster.members(self.room.name)
        since = {
            name: member.since
            for name, member in members.items()
            if now.monotonic - self._noted_at.get(name, -math.inf) < 3 * NOTE_SECONDS
        }
        with suppress(HistoryError):  # the store reports it, and the gap is asked for again
            self._gaps.fill(since, len(since) == len(members), now.unix)

    def sensors(self) -> dict[str, SensorHealth]:
        """Those of the roster, and any other name whose messages are refused."""
        members = self._roster.members(self.room.name)
        with self.room.counter.feeding():
            now = self._clock()
            self._started_at = self._started_at or now.monotonic
            if not self._is_connected():
                self._disconnected_at = now.monotonic
            sensors = self._registry.health(now.monotonic, members)
        for name, member in members.items():
            has_had_time = (
                min(now.monotonic - self._started_at, abs(now.unix - member.since)) >= SILENT_SECONDS
            )
            if has_had_time or name in sensors:
                health = sensors.setdefault(name, SensorHealth())
                health.last_message_time = health.last_message_time or member.last_heard
                health.version = member.description.version
        # Silence is not a sensor's fault while the broker is away, or until it could reconnect.
        for health in sensors.values():
            if health.problem == "silent" and now.monotonic - self._disconnected_at < SILENT_SECONDS:
                health.problem = "broker_away"
        return dict(sorted(sensors.items()))

    def _secret_of(self, sensor: str) -> bytes | None:
        """Nobody can use the site's secret to speak for a sensor that has a key of its own."""
        keys = self._roster.keys
        if key := keys.find(self.room.name, sensor):
            return key.secret.encode()
        return self._site_secret if keys.takes_site_secret else None

    def _forget(self, sensor: str) -> None:
        """For a cause that anyone at the broker could make up, so it never takes a key away."""
        if not self._roster.keys.find(self.room.name, sensor):
            self._roster.retire(self.room.name, sensor, self._clock().unix)

    def _ingest(self, pipeline: Pipeline, accepted: AcceptedBatch, now: float) -> None:
        if accepted.since > self._heard_until + 2 * BATCH_SECONDS:
            pipeline.set_listening(False, self._heard_until)
        pipeline.set_listening(True, max(accepted.since, self._heard_until))
        self._heard_until = max(self._heard_until, accepted.until)
        if accepted.data_frames:
            pipeline.note_data_frames_read(now)
        if accepted.bursts:
            data_frames = sum(burst.frames for burst in accepted.bursts if burst.signature == STATION)
            pipeline.totals.data_frames += data_frames
            if probes := sum(burst.frames for burst in accepted.bursts) - data_frames:
                pipeline.totals.probes += probes
                self.room.counter.note_frames()
            pipeline.ingest_bursts(accepted.bursts, now - SETTLE_SECONDS, accepted.sensor)

    def _reception(self) -> Reception:
        """A sensor that falls silent causes no event, so all are checked whenever this is read."""
        sensors = {name: health for name, health in self.sensors().items() if name != OTHER_NAMES}
        problems = {name: health.problem and PROBLEMS[health.problem] for name, health in sensors.items()}
        with self.room.counter.feeding() as pipeline:
            if not (any_up := self._registry.any_up(self._clock().monotonic)):
                pipeline.set_listening(False, self._heard_until)
            changes, self._logged = problems.items() - self._logged.items(), problems
        for name, problem in sorted(changes):
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "room %s, sensor %s: %s", self.room.name, name, problem or "heard")
        # Anyone at the broker can make a name up, so only sensors that were once accepted are missed.
        missing = any(health.last_message_time and not health.up for health in sensors.values())
        problem = None if any_up else self._why_no_count(problems.values())
        return Reception(problem, sniffers=problems, radio_missing=missing)

    def _why_no_count(self, problems: Collection[str | None]) -> str:
        if not self._is_connected() or PROBLEMS["broker_away"] in problems:
            return "the MQTT broker cannot be reached; see the log"
        if problems:
            return "none of the room's sensors can be used"
        if self.room.settings.state.folder:
            return "no sensor has been heard; get a code for one under Rooms and sensors"
        return f'no sensor has been heard; check that they run with fusion.room = "{self.room.name}"'
