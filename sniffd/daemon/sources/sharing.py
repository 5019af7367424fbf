"""Makes a radio one of a room's sniffers, which also sends what it hears to the fuser."""

import logging
import time
from dataclasses import replace

from sniffd.core.reasons import why_lost
from sniffd.daemon.chores import Chore
from sniffd.daemon.sources import Source
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import BATCH_SECONDS, bursts_topic
from sniffd.hub.roster import RosterEntry, roster_topic
from sniffd.hub.sender import BurstSender
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings.fusion import read_site_secret

log = logging.getLogger(__name__)


def shared(radio: Source, room_name: str) -> Source:
    [room] = radio.rooms
    settings, name = room.settings, room.settings.mqtt.name
    secret, broker = read_site_secret(settings.fusion), Broker(settings.mqtt)
    sender = BurstSender(broker.publish, bursts_topic(room_name, name), secret, settings.capture.data_frames)
    room.counter.start_pipeline(1, tokenizer=RoomTokenizer(secret, room_name), on_bursts=sender.queue)
    log.info("sharing with the room %s, as the sensor %s", room_name, name)

    def send() -> None:
        status = room.status()
        sender.send(status.capture_up and not why_lost(status.warnings), time.monotonic(), time.time())

    entry = RosterEntry(broker, roster_topic(room_name, name), secret)
    chore = Chore(BATCH_SECONDS, [send, entry.renew_if_due])
    return replace(radio, chores=[chore], collectors=[*radio.collectors, sender], broker=broker)
