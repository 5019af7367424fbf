"""`sniffd fuse`: many rooms, each fed by the messages of its sniffers."""

import logging
import math
import time
from collections.abc import Callable, Collection
from functools import partial

from sniffd.core.errors import UserError
from sniffd.counting.pipeline import Pipeline
from sniffd.counting.window.bursts import STATION
from sniffd.daemon.chores import Chore
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.daemon.sources import Source
from sniffd.daemon.sources.clock import Clock
from sniffd.hub.messages import BATCH_SECONDS, MessageError, bursts_topic, open_message
from sniffd.hub.metrics import SniffersCollector
from sniffd.hub.registry import OTHER_NAMES, AcceptedBatch, SnifferRegistry
from sniffd.hub.roster import Roster, roster_topic
from sniffd.hub.sniffer_state import PROBLEMS, SILENT_SECONDS, ClockReading, SnifferHealth
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.status import Reception
from sniffd.settings import Settings
from sniffd.settings.fusion import read_site_secret

log = logging.getLogger(__name__)

# The time that a burst takes to finish, join a batch and arrive. A window is counted this long after it ends.
SETTLE_SECONDS = 4.0
_POOLING_SECONDS = 10


class Fuser:
    """Outlasts the daemon's restarts, so that adding one room does not empty the windows of the others."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._feeds: dict[str, SnifferFeed] = {}

    def source(self) -> Source:
        settings, by_room = self._site.settings, self._site.by_room()
        if not (by_room or self._site.folder):  # with a state folder, the page adds them
            raise UserError("no room is named; pass --rooms, or set fusion.rooms")
        secret = read_site_secret(settings.fusion)
        feeds = self._feeds = {name: self._feed(name, own, secret) for name, own in by_room.items()}
        self._broker = Broker(
            settings.mqtt,
            {bursts_topic(name, "+"): feed.receive for name, feed in feeds.items()}
            | {roster_topic(name, "+"): feed.receive_roster for name, feed in feeds.items()},
        )
        if not (rooms := [feed.room for feed in feeds.values()]):
            return Source([], {}, broker=self._broker)
        clock = Clock(rooms, SETTLE_SECONDS)
        collector = SniffersCollector({name: feed.sniffers for name, feed in feeds.items()})
        calibrators = [room.calibrator for room in rooms]
        return Source(
            rooms,
            workers={"estimation": clock.run},
            heartbeats={"estimation": clock.heartbeat},
            chores=[Chore(_POOLING_SECONDS, [partial(each.start_from, calibrators) for each in calibrators])],
            collectors=[collector],
            broker=self._broker,
            # A room that is kept must not be counted by the old thread and the new one at once.
            slow_to_stop=["estimation"],
        )

    def _feed(self, name: str, settings: Settings, secret: bytes) -> "SnifferFeed":
        feed = self._feeds.get(name)
        if feed and feed.room in self._site.rooms and feed.can_take(settings, secret):
            feed.room.change_settings(settings)
            return feed
        return SnifferFeed(name, settings, secret, lambda: self._broker.connected)


class SnifferFeed:
    """Feeds one room. That room's lock also guards what is known of its sniffers."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        secret: bytes,
        is_connected: Callable[[], bool],
        clock: Callable[[], ClockReading] = lambda: ClockReading(time.monotonic(), time.time()),
    ) -> None:
        self.room = Room(settings, "sniffers", self._reception, settings.history.file, name)
        self._secret, self._is_connected, self._clock = secret, is_connected, clock
        self._registry = SnifferRegistry(settings.window.length_seconds + SETTLE_SECONDS)
        self._roster = Roster(secret)
        self._heard_until = self._disconnected_at = -math.inf
        self._logged: dict[str, str | None] = {}

    def can_take(self, settings: Settings, secret: bytes) -> bool:
        """Whether it can go on counting with these, in place of a new feed with an empty window."""

        def at_start_only(each: Settings) -> object:
            counting = {"window", "filter", "model", "calibration", "history"}
            return each.model_dump(include=counting, exclude={"filter": {"min_rssi_dbm"}})

        return secret == self._secret and at_start_only(settings) == at_start_only(self.room.settings)

    def receive(self, topic: str, message: bytes) -> None:
        now, sniffer = self._clock(), topic.rpartition("/")[2]
        with self.room.counter.feeding() as pipeline:
            try:
                if accepted := self._registry.accept(
                    sniffer, open_message(message, topic, self._secret), now
                ):
                    self._ingest(pipeline, accepted, now.monotonic)
            except MessageError as error:
                self._registry.refuse(sniffer, error.reason, now.monotonic)

    def receive_roster(self, topic: str, message: bytes) -> None:
        with self.room.counter.feeding():
            self._roster.receive(topic, message, now := self._clock())
            if not message:
                self._registry.retire(topic.rpartition("/")[2], now.monotonic)

    def sniffers(self) -> dict[str, SnifferHealth]:
        """Silence is not a sniffer's fault while the broker is away, or until it could reconnect."""
        with self.room.counter.feeding():
            now = self._clock()
            if not self._is_connected():
                self._disconnected_at = now.monotonic
            broker_away = now.monotonic - self._disconnected_at < SILENT_SECONDS
            expected = self._roster.expected(now)
            sniffers = {name: SnifferHealth(last_message_time=expected[name]) for name in expected}
            sniffers |= self._registry.health(now.monotonic)
        for health in sniffers.values():
            if broker_away and health.problem == "silent":
                health.problem = "broker_away"
        return dict(sorted(sniffers.items()))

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
            pipeline.ingest_bursts(accepted.bursts, now - SETTLE_SECONDS, accepted.sniffer)

    def _reception(self) -> Reception:
        """A sniffer that falls silent causes no event, so all are checked whenever this is read."""
        sniffers = {name: health for name, health in self.sniffers().items() if name != OTHER_NAMES}
        problems = {name: health.problem and PROBLEMS[health.problem] for name, health in sniffers.items()}
        with self.room.counter.feeding() as pipeline:
            if not (any_up := self._registry.any_up(self._clock().monotonic)):
                pipeline.set_listening(False, self._heard_until)
            changes, self._logged = problems.items() - self._logged.items(), problems
        for name, problem in sorted(changes):
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "room %s, sensor %s: %s", self.room.name, name, problem or "heard")
        # Anyone at the broker can make a name up, so only sniffers that were once accepted are missed.
        missing = any(health.last_message_time and not health.up for health in sniffers.values())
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
