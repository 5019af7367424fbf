"""A key and an account for each sensor, with a real hub, and Mosquitto as the installer sets it up."""

import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from sniffd.daemon.site import Site
from sniffd.hub.messages import Batch, MessageError, bursts_topic, open_message, pack_batch, seal_message
from sniffd.hub.notes import Note, Reply, note_topic, open_json, reply_topic, seal_json
from sniffd.hub.roster import Description
from sniffd.outputs.mqtt.broker import OTHER_CERTIFICATE, Broker, admin_login, read_password
from sniffd.outputs.mqtt.tls import tls_context
from sniffd.settings.fusion import read_site_secret
from sniffd.settings.loading import load_settings
from sniffd.settings.page import PageSettings
from sniffd.web.staff.joining import follow_restored_hub
from sniffd.web.staff.routes import staff_routes
from tests.support.http_server import serving
from tests.support.installer import install_hub
from tests.support.mosquitto import needs_mosquitto
from tests.support.owner import Visitor
from tests.support.program import Daemon, eventually, needs, sniffd
from tests.support.ticks import counting_room

pytestmark = [needs_mosquitto, needs("hostname")]


class Connection:
    """Whoever holds an account, with a client of their own that asks for these topics."""

    def __init__(self, mqtt, *topics):
        self.messages, self.ended, subscribed = [], threading.Event(), threading.Event()
        client = self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.tls_set_context(tls_context(mqtt))
        client.username_pw_set(mqtt.username, read_password(mqtt))
        client.on_connect = lambda *_: client.subscribe([(topic, 0) for topic in topics])
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_disconnect = lambda *_: self.ended.set()
        client.connect(mqtt.host, mqtt.port)
        client.loop_start()
        assert subscribed.wait(60)

    def send(self, topic, payload):
        self.client.publish(topic, payload, qos=1).wait_for_publish(60)

    def topics(self):
        return {message.topic for message in list(self.messages)}


class Building:
    def __init__(self, folder, stack):
        self.folder, self._stack, self._sensors = folder, stack, 0
        self.config, self.mosquitto = install_hub(folder)
        self.settings = load_settings(self.config)
        PageSettings(rooms={"lab": {}, "hall": {}}).write(folder / "hub")
        stack.enter_context(self.mosquitto)
        self.hub = Daemon(["fuse", "--config", self.config], folder / "log")
        stack.callback(lambda: self.hub.stop())
        self.owner = Visitor.as_owner(self.hub, folder / "hub")
        eventually(lambda: self.hub.metrics().get("sniffd_mqtt_connected"))

    def join(self, room):
        """Through a sensor's real page. Gives its site."""
        self._sensors += 1
        site = Site.load(None, {"state.folder": self.folder / f"sensor{self._sensors}"})
        code = self.owner.ask("/hub/code", {"room": room, "address": self.hub.url})[1]["code"]
        with serving(staff_routes([counting_room()], site=site), site.folder) as server:
            assert Visitor.as_owner(server, site.folder).ask("/hub/join", {"code": code})[0] == 200
        eventually(lambda: is_let_in(site.settings.mqtt))
        return site

    def connect(self, mqtt, *topics):
        self._stack.callback((connection := Connection(mqtt, *topics or ["#"])).client.disconnect)
        return connection

    def metric(self, name, room, sensor, reason=None):
        labels = f'reason="{reason}",' * bool(reason) + f'room="{room}",sniffer="{sensor}"'
        return self.hub.metrics().get(f"sniffd_sniffer_{name}{{{labels}}}")


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    with ExitStack() as stack:
        yield Building(tmp_path_factory.mktemp("building"), stack)


@pytest.fixture
def own_building(tmp_path):
    with ExitStack() as stack:
        yield Building(tmp_path / "old", stack)


def is_let_in(mqtt):
    return Broker(mqtt).try_once(60) is None


def parts_of(site):
    settings = site.settings
    names = settings.fusion.room, settings.mqtt.name
    return SimpleNamespace(mqtt=settings.mqtt, names=names, secret=read_site_secret(settings.fusion))


def batch(names, secret):
    topic = bursts_topic(*names)
    content = Batch(1, time.monotonic_ns(), time.time(), time.monotonic(), True, False, [])
    return topic, seal_message(pack_batch(content), topic, secret)


def note(names, secret, **fields):
    topic = note_topic(*names)
    return topic, seal_json(Note(time=time.time(), description=Description(), **fields), topic, secret)


def test_a_sensor_reads_and_writes_only_its_own_topics(building):
    lab, neighbour, hall = (parts_of(building.join(room)) for room in ("lab", "lab", "hall"))
    everything = building.connect(admin_login(building.settings.mqtt))
    wanted = ["#", "sniffd/#", "$CONTROL/#", reply_topic(*hall.names), bursts_topic(*hall.names)]
    nosy = building.connect(lab.mqtt, *wanted, reply_topic(*lab.names))
    others = [bursts_topic("hall", lab.names[1]), "homeassistant/x", "sniffd/rooms/lab/background/set"]
    others += [
        of(*other.names) for of in (bursts_topic, note_topic, reply_topic) for other in (hall, neighbour)
    ]
    for topic in others:
        nosy.send(topic, b"forged")
    nosy.send(
        "$CONTROL/dynamic-security/v1",
        f'{{"commands":[{{"command":"deleteClient","username":"{hall.mqtt.username}"}}]}}',
    )
    for sensor, connection in (hall, building.connect(hall.mqtt)), (lab, nosy):
        for message in batch(sensor.names, sensor.secret), note(sensor.names, sensor.secret):
            connection.send(*message)
        eventually(lambda: reply_topic(*sensor.names) in everything.topics())  # noqa: B023
    assert eventually(nosy.topics) == {reply_topic(*lab.names)}
    assert b"forged" not in [message.payload for message in everything.messages]
    with pytest.raises(MessageError):
        open_message(batch(hall.names, hall.secret)[1], bursts_topic(*hall.names), lab.secret)
    replies = {message.topic: message.payload for message in everything.messages}
    topic = reply_topic(*hall.names)
    assert open_json(Reply, replies[topic], topic, lab.secret) is None


def test_no_other_key_speaks_for_a_sensor_even_past_the_broker(building):
    lab, hall = (parts_of(building.join(room)) for room in ("lab", "hall"))
    shared = building.connect(building.settings.mqtt)
    for secret in lab.secret, read_site_secret(building.settings.fusion):
        shared.send(*note(hall.names, secret, leaving=True))
        shared.send(note_topic(*hall.names), b"")
        shared.send(*batch(hall.names, secret))
    shared.send(
        "$CONTROL/dynamic-security/v1",
        f'{{"commands":[{{"command":"deleteClient","username":"{hall.mqtt.username}"}}]}}',
    )
    eventually(lambda: building.metric("messages_dropped_total", *hall.names, "wrong_secret") == 2)
    assert building.metric("up", *hall.names) == 0
    assert is_let_in(hall.mqtt)


def test_a_retired_sensor_is_shut_out_at_once_and_for_good_and_no_other_is(building):
    stolen, kept = (parts_of(building.join("lab")) for _ in range(2))
    thief, other = building.connect(stolen.mqtt), building.connect(kept.mqtt)
    thief.send(*batch(stolen.names, stolen.secret))
    eventually(lambda: building.metric("up", *stolen.names))
    assert building.owner.ask("/hub/retire", {"room": "lab", "sensor": stolen.names[1]})[0] == 200
    assert thief.ended.wait(60)
    assert not is_let_in(stolen.mqtt)
    assert stolen.names[1] not in building.hub.get("/metrics")[1]
    other.send(*batch(kept.names, kept.secret))
    eventually(lambda: building.metric("up", *kept.names))
    assert not other.ended.is_set()

    building.mosquitto.stop()
    building.mosquitto.start()
    eventually(lambda: is_let_in(kept.mqtt))
    assert not is_let_in(stolen.mqtt)


def test_a_sensor_that_leaves_gives_its_key_up(building):
    sensor = parts_of(building.join("lab"))
    (connection := building.connect(sensor.mqtt)).client.publish(
        *note(sensor.names, sensor.secret, leaving=True)
    )
    assert connection.ended.wait(60)
    assert sensor.names[1] not in str(building.owner.get("/hub.json")["sensors"])


def test_the_sites_secret_counts_and_is_shown_until_it_is_withdrawn(own_building):
    building, old = own_building, ("lab", "old")
    joined, secret = parts_of(building.join("lab")), read_site_secret(building.settings.fusion)
    (shared := building.connect(building.settings.mqtt)).send(*batch(old, secret))
    eventually(lambda: building.metric("up", *old))
    rows = {row["name"]: row for row in building.owner.get("/hub.json")["sensors"]}
    assert {name: row["has_own_key"] for name, row in rows.items()} == {"old": False, joined.names[1]: True}
    assert rows["old"]["version"] == "0.3.0"
    assert "withdraw that secret" in building.owner.ask("/hub/retire", {"room": "lab", "sensor": "old"})[1]

    assert building.owner.ask("/hub/withdraw-secret", {})[0] == 200
    assert shared.ended.wait(60)
    assert not is_let_in(building.settings.mqtt)
    building.connect(admin_login(building.settings.mqtt)).send(*batch(old, secret))
    eventually(lambda: building.metric("messages_dropped_total", *old, "wrong_secret"))
    assert is_let_in(joined.mqtt)


def test_a_hub_restored_on_a_new_card_needs_no_sensor_to_join_again(own_building, tmp_path):
    old, site = own_building, own_building.join("lab")
    assert sniffd("backup", tmp_path / "hub.zip", "--secrets", "--config", old.config).returncode == 0
    old.hub.stop()
    old.mosquitto.stop()
    config, mosquitto = install_hub(tmp_path / "new", old.mosquitto.port)
    done = sniffd("restore", tmp_path / "hub.zip", "--hub", "--config", config)
    assert done.returncode == 0, done.stderr
    with mosquitto:
        old.hub._arguments[2] = str(config)  # so that it has the same port
        old.hub.start()
        site.broker = SimpleNamespace(problem=Broker(site.settings.mqtt).try_once(60))
        assert site.broker.problem == OTHER_CERTIFICATE
        eventually(lambda: follow_restored_hub(site) or is_let_in(site.settings.mqtt))
        sensor = parts_of(site)
        old.connect(sensor.mqtt).send(*batch(sensor.names, sensor.secret))
        eventually(lambda: old.metric("up", *sensor.names))
