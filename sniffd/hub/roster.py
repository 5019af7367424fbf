"""Which sniffers a room should have. The broker remembers that, so a restarted fuser can miss a dead one.

Each sniffer leaves a retained message there: an empty batch, which only holders of the secret can make.
"""

import math
import time
from contextlib import suppress

from sniffd.hub.messages import Batch, MessageError, open_message, pack_batch, seal_message
from sniffd.hub.sniffer_state import SILENT_SECONDS, ClockReading
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings.fusion import MAX_SNIFFERS
from sniffd.settings.mqtt import NAME_PATTERN

EXPECTED_SECONDS = 7 * 86_400
_RENEW_SECONDS = 3600


def roster_topic(room: str, sniffer: str) -> str:
    return f"sniffd/roster/{room}/{sniffer}"


def roster_message(topic: str, secret: bytes, unix_time: float) -> bytes:
    return seal_message(pack_batch(Batch(0, 0, unix_time, 0, False, False, [])), topic, secret)


class RosterEntry:
    """A sensor's own. It is sent at each new connection, and every hour."""

    def __init__(self, broker: Broker, topic: str, secret: bytes) -> None:
        self._broker, self._topic, self._secret = broker, topic, secret
        self._sent_on, self._sent_time = 0, -math.inf

    def renew_if_due(self) -> None:
        broker, connection, now = self._broker, self._broker.connections, time.time()
        due = broker.connected and (
            connection != self._sent_on or abs(now - self._sent_time) >= _RENEW_SECONDS
        )
        if due and broker.publish(self._topic, roster_message(self._topic, self._secret, now), retain=True):
            self._sent_on, self._sent_time = connection, now


class Roster:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._entries: dict[str, ClockReading] = {}  # when each message arrived, and when it was made

    def receive(self, topic: str, message: bytes, now: ClockReading) -> None:
        """An empty message is how MQTT deletes a retained one."""
        name = topic.rpartition("/")[2]
        if not message:
            self._entries.pop(name, None)
        elif NAME_PATTERN.fullmatch(name) and (name in self._entries or len(self._entries) < MAX_SNIFFERS):
            with suppress(MessageError):
                made = open_message(message, topic, self._secret).unix_time
                if now.unix - made < EXPECTED_SECONDS:
                    self._entries[name] = ClockReading(now.monotonic, made)

    def expected(self, now: ClockReading) -> dict[str, float]:
        """Each sniffer that has had time to be heard, with the Unix time at which it last signed in."""
        return {
            name: made
            for name, (arrived, made) in self._entries.items()
            if now.monotonic - arrived >= SILENT_SECONDS and now.unix - made < EXPECTED_SECONDS
        }
