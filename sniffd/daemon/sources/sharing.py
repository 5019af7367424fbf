"""Makes a radio one of a room's sniffers, which also sends what it hears to the fuser."""

import logging
import threading
import time
from dataclasses import replace
from functools import partial

from sniffd.core.reasons import why_lost
from sniffd.daemon.sources import Source
from sniffd.daemon.supervisor import Worker
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import BATCH_SECONDS, bursts_topic
from sniffd.hub.roster import roster_topic, stay_on_roster
from sniffd.hub.sender import BurstSender
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings.fusion import read_site_secret

log = logging.getLogger(__name__)


def shared(radio: Source, room_name: str) -> Source:
    [room] = radio.rooms
    settings, name = room.settings, room.settings.mqtt.name
    secret, broker = read_site_secret(settings.fusion), Broker(settings.mqtt)
    sender = BurstSender(broker.publish, bursts_topic(room_name, name), secret, settings.capture.data_frames)
    room.start_pipeline(1, tokenizer=RoomTokenizer(secret, room_name), on_bursts=sender.queue)
    log.info("sharing with the room %s, as the sniffer %s", room_name, name)

    def send(stop: threading.Event) -> None:
        while not stop.wait(BATCH_SECONDS):
            status = room.status()
            sender.send(status.capture_up and not why_lost(status.warnings), time.monotonic(), time.time())

    sign_in = partial(stay_on_roster, broker, roster_topic(room_name, name), secret)
    workers: dict[str, Worker] = {**radio.workers, "sharing": send, "roster": sign_in}
    return replace(radio, workers=workers, collectors=[*radio.collectors, sender], broker=broker)
