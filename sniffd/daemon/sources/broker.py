"""`sniffd fuse`: many rooms, each fed by the messages of its sensors."""

import logging
import time
from collections.abc import Callable
from functools import partial

from sniffd.core.errors import UserError
from sniffd.daemon.chores import Chore
from sniffd.daemon.site import Site
from sniffd.daemon.sources import Source
from sniffd.daemon.sources.clock import Clock
from sniffd.daemon.sources.feed import SETTLE_SECONDS, SensorFeed
from sniffd.hub.accounts import BrokerAccounts
from sniffd.hub.messages import bursts_topic
from sniffd.hub.metrics import SensorsCollector
from sniffd.hub.notes import note_topic
from sniffd.outputs.mqtt.broker import Broker, admin_login
from sniffd.settings import Settings
from sniffd.settings.fusion import read_site_secret

log = logging.getLogger(__name__)

_POOLING_SECONDS = 10


class Hub:
    """Outlasts the daemon's restarts, so that adding one room does not empty the windows of the others."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._feeds: dict[str, SensorFeed] = {}

    def source(self) -> Source:
        settings, by_room = self._site.settings, self._site.by_room()
        if not (by_room or self._site.folder):  # with a state folder, the page adds them
            raise UserError("no room is named; pass --rooms, or set fusion.rooms")
        secret, admin = read_site_secret(settings.fusion), admin_login(settings.mqtt)
        (roster := self._site.roster).load(time.time())
        feeds = self._feeds = {name: self._feed(name, own, secret) for name, own in by_room.items()}
        self._broker = Broker(
            admin or settings.mqtt,
            {bursts_topic(name, "+"): feed.receive for name, feed in feeds.items()}
            | {note_topic(name, "+"): partial(self._receive_note, feed) for name, feed in feeds.items()},
        )
        save_if_due = partial(_or_warn, lambda: roster.save_if_due(time.monotonic()))
        chores = [Chore(1, [save_if_due], at_stop=[partial(_or_warn, roster.save)])]
        if admin:
            chores.append(Chore(0.25, [BrokerAccounts(self._broker, roster, settings.mqtt.username).update]))
        if not (rooms := [feed.room for feed in feeds.values()]):
            return Source([], {}, chores=chores, broker=self._broker)
        clock = Clock(rooms, SETTLE_SECONDS)
        collector = SensorsCollector({name: feed.sensors for name, feed in feeds.items()})
        calibrators = [room.calibrator for room in rooms]
        chores += [
            Chore(_POOLING_SECONDS, [partial(each.start_from, calibrators) for each in calibrators]),
            Chore(1, [feed.fill_gaps for feed in feeds.values() if feed.room.store.path]),
        ]
        return Source(
            rooms,
            workers={"estimation": clock.run},
            heartbeats={"estimation": clock.heartbeat},
            chores=chores,
            collectors=[collector],
            broker=self._broker,
            # A room that is kept must not be counted by the old thread and the new one at once.
            slow_to_stop=["estimation"],
        )

    def _feed(self, name: str, settings: Settings, secret: bytes) -> SensorFeed:
        feed = self._feeds.get(name)
        if feed and feed.room in self._site.rooms and feed.can_take(settings, secret):
            feed.room.change_settings(settings)
            return feed
        return SensorFeed(name, settings, secret, lambda: self._broker.connected, roster=self._site.roster)

    def _receive_note(self, feed: SensorFeed, topic: str, message: bytes) -> None:
        if reply := feed.receive_note(topic, message):
            self._broker.publish(*reply)


def _or_warn(save: Callable[[], None]) -> None:
    try:
        save()
    except UserError as error:
        log.warning("the list of sensors is not saved: %s", error)
