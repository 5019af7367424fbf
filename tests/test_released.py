"""What a release offered or wrote still works. tests/stored/README.md describes the samples."""

import base64
import json
import math
import shutil
import struct
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from sniffd.daemon.sources.feed import SensorFeed
from sniffd.history.file import open_history
from sniffd.hub.keys import RoomTokenizer, derive_key
from sniffd.hub.messages import bursts_topic, open_message, seal_message
from sniffd.hub.sensor_state import ClockReading
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.home_assistant import HomeAssistant
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.settings.mqtt import MqttSettings
from tests.support.collectors import ROOM, SAMPLES, STATUS
from tests.support.mosquitto import Subscriber, needs_mosquitto, publishing
from tests.support.observations import said
from tests.support.program import STORED, eventually, running, sniffd
from tests.support.ticks import read

SETTINGS_FILE = STORED / "settings-0.1.0.toml"
FUSION = json.loads((STORED / "fusion-v1.json").read_text())
SECRET, TOPIC = FUSION["secret"].encode(), FUSION["topic"]


def flattened(value, path=()):
    """Each value of a nested dictionary, by the keys that lead to it."""
    if not isinstance(value, dict):
        return {path: value}
    return {at: leaf for key in value for at, leaf in flattened(value[key], (*path, key)).items()}


def missing(stored, current):
    """The stored values that are gone or changed. New keys are allowed."""
    now = flattened(current)
    return {at: value for at, value in flattened(stored).items() if at not in now or now[at] != value}


def test_every_setting_is_read():
    stored = tomllib.loads(SETTINGS_FILE.read_text())
    assert missing(stored, load_settings(SETTINGS_FILE).model_dump(mode="json")) == {}


def test_every_setting_is_read_from_its_variable(monkeypatch):
    stored = tomllib.loads(SETTINGS_FILE.read_text())
    for (section, key), value in flattened(stored).items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        monkeypatch.setenv(f"SNIFFD_{section}_{key}".upper(), text)
    assert missing(stored, load_settings().model_dump(mode="json")) == {}


def test_a_calibration_of_format_1_keeps_its_meaning():
    settings = load_settings(STORED / "calibration-v1.toml")
    assert settings.filter.min_rssi_dbm == -65
    assert said(settings.calibration, 16) == (8, 6.5, 9.5)
    assert [said(settings.calibration, count)[0] for count in (10, 64)] == [4.5, 32]


def test_a_calibration_of_format_4_keeps_its_meaning():
    calibration = load_settings(STORED / "calibration-v4.toml").calibration
    assert said(calibration, 16, calibration.counted_at) == (8, 5.5, 10.5)
    assert round(said(calibration, 16, calibration.counted_at + 365 * 86_400).high, 2) == 11.47


def test_a_history_of_format_1_opens_whole(tmp_path):
    path = shutil.copy(STORED / "history-v1.db", tmp_path)
    with open_history(Path(path), write=True) as history:
        history.check()
        room, ticks, entries = (
            history.room(),
            history.ticks(0, 1 << 32),
            history.head_counts.entries(),
        )
    assert room.model_dump(exclude_defaults=True) == {
        "name": "Café 6",
        "capacity": 24,
        "timezone": "Europe/Prague",
        "opening_hours": ("Mon-Fri 08:00-18:00",),
    }
    assert [(entry.id, entry.people, entry.tick) for entry in entries] == [
        (1, 3, ticks[30]),
        (2, 17, ticks[-1]),
    ]
    assert (len(ticks), ticks[0].warnings, ticks[0].people, ticks[0].occupied) == (
        240,
        ["partial_window"],
        None,
        False,
    )
    assert ticks[-1][:11] == (1_800_007_170, 30, True, 23.9, 22.9, 24.9, 11.95, 10.95, 12.95, 2, 7.25)
    series = ticks[-1].devices_above, ticks[-1].joined_above, ticks[-1].probing_above
    assert [(each[-128], each[-50]) for each in series] == [(28, 20), (9, 1), (4, 0)]
    rows = sniffd("report", path, "--by", "hour", "--format", "csv").stdout.splitlines()
    assert rows[3] == (
        "Café 6,2027-01-15T10:00:00+01:00,17.95,23.9,2027-01-15T10:59:30+01:00,"
        "8.97,11.95,2027-01-15T10:59:30+01:00,0.748,0.996,1.0,1.0,0.0,0.0,devices,,17.95"
    )


def test_every_series_keeps_its_type_and_labels():
    def spelled(label, value):
        return f'{label}="{value}"' if label in ("reason", "fault", "remedy", "min_rssi_dbm") else label

    served = {
        f"{kind} {sample.name}{{{','.join(spelled(*label) for label in sorted(sample.labels.items()))}}}"
        for kind, sample in SAMPLES
    }
    assert set((STORED / "metrics-0.1.0.txt").read_text().splitlines()) - served == set()


def test_the_status_keeps_its_keys():
    stored = json.loads((STORED / "status-v1.json").read_text())
    current = read(ROOM, "/status.json")
    assert current["format_version"] == stored["format_version"]
    assert flattened(stored).keys() - flattened(current).keys() == set()
    assert stored["health"][0].keys() <= current["health"][0].keys()


@needs_mosquitto
def test_every_mqtt_topic_keeps_its_payload(mosquitto):
    stored, workers = json.loads((STORED / "mqtt-0.1.0.json").read_text()), []
    mqtt = MqttSettings(host="127.0.0.1", port=mosquitto.port, name="door")
    # In 0.1.0 a room had no name. With one, the device takes it.
    unnamed = replace(STATUS, settings=STATUS.settings.changed(room={"name": None}))
    for name in ("", "lab"):
        home_assistant = HomeAssistant(broker := Broker(mqtt), mqtt, [partial(replace, unnamed, name=name)])
        workers += [broker.serve, publishing(home_assistant)]
    with Subscriber(mosquitto.port) as home, running(*workers):
        eventually(lambda: all(map(home.latest, stored)))
        texts = {topic: home.latest(topic).decode() for topic in stored}
    current = {topic: json.loads(text) if text[0] == "{" else text for topic, text in texts.items()}
    assert missing(stored, current) == {}


def stored_messages(version):
    stored = json.loads((STORED / f"fusion-v{version}.json").read_text())["messages"]
    return [(each["unix_time"], base64.b64decode(each["base64"])) for each in stored]


def in_todays_format(version):
    """A batch has gained a byte, which says that data frames are read, and a burst its shortest IFAT."""
    for now, message in stored_messages(version):
        plain = ChaCha20Poly1305(derive_key(SECRET, TOPIC)).decrypt(message[5:17], message[17:], message[:17])
        bursts = (plain[at : at + 99] for at in range(33, len(plain), 99))
        body = b"".join(burst[:51] + struct.pack("!f", math.nan) + burst[51:] for burst in bursts)
        yield now, seal_message(plain[:33] + bytes([version == 2]) + body, TOPIC, SECRET)


def fused(messages):
    """The sniffer's health after these messages, and the room's tick."""
    feed = SensorFeed("lab", Settings(), SECRET, lambda: True, lambda: ClockReading(now, now))
    for now, message in messages:  # noqa: B007 (the feed's clock reads it)
        feed.receive(TOPIC, message)
    if pending := feed.room.counter.prepare_tick(now, round(now)):
        feed.room.counter.count(pending)
    return feed.sensors()["door"], feed.room.status().tick


@pytest.mark.parametrize("version", [1, 2])
def test_the_fuser_names_a_sniffer_of_an_earlier_format(version):
    door, tick = fused(stored_messages(version))
    assert (door.up, door.problem, tick) == (False, "unknown_version", None)


def test_the_fuser_counts_the_bursts_of_format_1():
    assert bursts_topic("lab", "door") == TOPIC
    door, tick = fused(in_todays_format(1))
    assert (door.up, door.messages, door.dropped) == (True, 6, {})
    assert (tick.addresses, tick.signatures, tick.frames) == (3, 3, 3 * tick.bursts)
    assert tick.devices == pytest.approx(3, abs=0.5)


def test_the_fuser_counts_the_bursts_of_format_2():
    _, tick = fused(in_todays_format(2))
    assert (tick.joined_devices, tick.addresses) == (2, 1)


def test_a_new_sniffer_makes_the_same_tokens_as_one_of_format_1():
    bursts = [burst for _, each in in_todays_format(1) for burst in open_message(each, TOPIC, SECRET).bursts]
    keys = RoomTokenizer(SECRET, "lab", lambda: stored_messages(1)[0][0])
    assert {burst.address: burst.rssi_dbm for burst in bursts} == {
        keys.token(bytes([2, 0, 0, 0, 0, phone])): rssi for phone, rssi in ((1, -45), (2, -50), (3, -55))
    }
