"""One of every Prometheus collector, each with all that it can serve."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from sniffd.export.metrics import RoomSettingsCollector, StatusCollector
from sniffd.fusion.metrics import RoomsCollector
from sniffd.fusion.sender import BurstSender
from sniffd.fusion.sniffer_state import SnifferHealth
from sniffd.history.head_counts import HeadCountLog, Verdict
from sniffd.history.recorder import Recorder
from sniffd.mqtt.broker import Broker
from sniffd.radio.health import RadioHealth
from sniffd.settings import Settings
from sniffd.settings.mqtt import MqttSettings
from sniffd.settings.room import RoomSettings
from tests.support.ticks import counting_store, make_tick

STORE = counting_store(make_tick(people=8))
SNIFFER = SnifferHealth(True, None, 0.1, 0.1, 1.0, messages=1, dropped=Counter(), restarts=0)
COLLECTORS = [
    StatusCollector(STORE.status),
    RoomSettingsCollector(RoomSettings(name="Lab", capacity=24, opening_hours="9-17")),
    Recorder(Path("absent.db"), Settings(), live=True),  # it is never told to save
    HeadCountLog(Path("absent.db"), lambda _: Verdict("Calibrated.", mean_error=1.5)),
    RadioHealth(1, [2412]),
    Broker(MqttSettings(host="127.0.0.1")),  # it is never told to connect
    BurstSender(lambda *_: True, "topic", b"secret"),
    RoomsCollector({"lab": SimpleNamespace(status=STORE.status, sniffers=lambda: {"door": SNIFFER})}),
]
SAMPLES = [
    (metric.type, sample)
    for collector in COLLECTORS
    for metric in collector.collect()
    for sample in metric.samples
]
