"""Makes a source one of a room's sensors, which also sends what it hears to the hub."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sniffd.core.own_address import EVERY_ADDRESS, host_and_port, is_loopback
from sniffd.core.reasons import ADVICE, Reason, why_lost
from sniffd.core.version import __version__
from sniffd.daemon.chores import Chore, Step
from sniffd.daemon.room import Room
from sniffd.daemon.sources import Source
from sniffd.hub.gaps import past_counts
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import BATCH_SECONDS, bursts_topic
from sniffd.hub.notes import NOTE_SECONDS, Note, Past, Reply, note_topic, open_json, reply_topic, seal_json
from sniffd.hub.roster import Description
from sniffd.hub.sender import BurstSender
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings import Settings
from sniffd.settings.fusion import read_site_secret

log = logging.getLogger(__name__)


class Sharing:
    """The source gives `tokenizer` and `sender.queue` to a pipeline that runs on the monotonic clock."""

    def __init__(
        self, room: Room, broker: Broker | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        settings = room.settings
        self._room, self._clock, self._names = room, clock, (str(settings.fusion.room), settings.mqtt.name)
        self._secret, self._broker = read_site_secret(settings.fusion), broker or Broker(settings.mqtt)
        self.tokenizer = RoomTokenizer(self._secret, self._names[0], clock)
        self.sender = BurstSender(
            self._broker.publish, bursts_topic(*self._names), self._secret, settings.capture.data_frames
        )
        self._wanted: list[int] = []
        self._noted_on, self._noted_at = 0, -math.inf
        self._broker.listen(reply_topic(*self._names), self._receive_reply)
        log.info("sharing with the room %s, as the sensor %s", *self._names)

    def added_to(self, source: Source, before_sending: Sequence[Step] = ()) -> Source:
        chores = [
            Chore(BATCH_SECONDS, [*before_sending, self._send_bursts, self.send_note_if_due]),
            Chore(BATCH_SECONDS, [self.send_past_if_wanted]),  # apart, since it waits for the disk
        ]
        return replace(
            source, chores=chores, collectors=[*source.collectors, self.sender], broker=self._broker
        )

    def send_note_if_due(self) -> None:
        connection, now = self._broker.connections, self._clock()
        is_due = connection != self._noted_on or abs(now - self._noted_at) >= NOTE_SECONDS
        if self._broker.connected and is_due:
            self._noted_on, self._noted_at = connection, now
            self._send_note()

    def send_past_if_wanted(self) -> None:
        wanted, self._wanted = self._wanted, []
        if wanted:
            self._send_note(self._room.store.read_what_is_left(lambda history: past_counts(history, wanted)))

    def _send_note(self, past: Past | None = None) -> None:
        note = Note(time=self._clock(), description=self._describe(), past=past)
        _send(note, self._room.settings, self._broker, self._secret)

    def _send_bursts(self) -> None:
        status = self._room.status()
        self.sender.send(status.capture_up and not why_lost(status.warnings), time.monotonic(), self._clock())

    def _receive_reply(self, topic: str, message: bytes) -> None:
        if reply := open_json(Reply, message, topic, self._secret):
            self.tokenizer.given_keys = {day: bytes.fromhex(key) for day, key in reply.token_keys.items()}
            self._wanted = reply.wanted

    def _describe(self) -> Description:
        status = self._room.status()
        reception = status.reception
        faults = [
            reception.problem,
            *reception.adapters.values(),
            *(str(ADVICE[reason]) for reason in status.warnings if reason != Reason.PARTIAL_WINDOW),
            status.history and status.history.problem,
        ]
        return Description(
            version=__version__,
            adapters=[name or "automatic" for name in reception.adapters][:16] or [status.source],
            faults=[fault[:1000] for fault in dict.fromkeys(faults) if fault][:32],
            page=self._page(status.settings),
        )

    def _page(self, settings: Settings) -> str | None:
        """None if only this machine can open it, and the hub is another."""
        host, port = settings.http.address
        host = self._broker.own_address if host in EVERY_ADDRESS else host
        if not host or "%" in host or (is_loopback(host) and not is_loopback(str(settings.mqtt.host))):
            return None
        return f"http{'s' * bool(settings.http.cert_file)}://{host_and_port(host, port)}/"


def announce_leaving(settings: Settings, broker: Broker) -> None:
    """The hub then retires this sensor, in place of missing it."""
    note = Note(time=time.time(), description=Description(version=__version__), leaving=True)
    _send(note, settings, broker, read_site_secret(settings.fusion))


def _send(note: Note, settings: Settings, broker: Broker, secret: bytes) -> None:
    topic = note_topic(str(settings.fusion.room), settings.mqtt.name)
    broker.publish(topic, seal_json(note, topic, secret))
