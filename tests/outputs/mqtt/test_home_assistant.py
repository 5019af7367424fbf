"""What Home Assistant finds at a real broker while the real program runs."""

import json
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.home_assistant import HomeAssistant
from sniffd.settings.mqtt import MqttSettings
from tests.support.frames import pcap_bytes, probe_frame
from tests.support.hub import hub_rooms, hub_settings
from tests.support.mosquitto import Mosquitto, Subscriber, needs_mosquitto, publishing
from tests.support.owner import Visitor
from tests.support.program import STORED, eventually, running
from tests.support.regular_room import regular_room
from tests.support.ticks import counting_room, make_tick

pytestmark = needs_mosquitto

CALIBRATION = "[calibration]\nformat_version = 1\ndevices = [0, 10]\npeople = [0, 5]\n"
TOPIC = "sniffd/sniffers/door"
DISCOVERY = "homeassistant/sensor/sniffd-sniffer-door/{}/config"
OCCUPANCY = "homeassistant/binary_sensor/sniffd-sniffer-door/occupancy/config"


@pytest.fixture
def home(mosquitto):
    with Subscriber(mosquitto.port) as subscriber:
        yield subscriber


@pytest.fixture
def start_sniffer(start_daemon, mosquitto, tmp_path):
    def start(more="", seconds=600):
        capture, config = tmp_path / "room.pcap", tmp_path / "sniffd.toml"
        capture.write_bytes(pcap_bytes(probe_frame(n / 2, address=n % 3) for n in range(2 * seconds)))
        config.write_text(
            "[window]\ninterval_seconds = 1\n"
            f'[mqtt]\nhost = "127.0.0.1"\nport = {mosquitto.port}\nname = "Door"\n{more}'
        )
        return start_daemon("replay", capture, "--config", config)

    return start


def shown(home, quantity="devices"):
    """The sensor's value, found as Home Assistant finds it; None while it is unavailable."""
    sensor = json.loads(home.latest(DISCOVERY.format(quantity)) or "null")
    if not sensor or any(home.latest(entry["topic"]) != b"online" for entry in sensor["availability"]):
        return None
    field = re.fullmatch(r"\{\{ value_json\.(\w+) }}", sensor["value_template"])[1]
    return json.loads(home.latest(sensor["state_topic"]) or "{}").get(field)


def test_a_calibrated_sniffer_is_one_device_with_two_sensors(home, start_sniffer):
    start_sniffer(CALIBRATION)
    eventually(lambda: shown(home, "devices") and shown(home, "people"))
    devices, people = (json.loads(home.latest(DISCOVERY.format(name))) for name in ("devices", "people"))
    assert devices["device"] == people["device"]
    assert devices["device"]["identifiers"] == ["sniffd-sniffer-door"]
    assert devices["unique_id"] != people["unique_id"]
    assert (devices["state_class"], devices["availability_mode"]) == ("measurement", "all")
    state = json.loads(home.latest(f"{TOPIC}/state"))
    assert state["format_version"] == 1
    assert state["people"] == pytest.approx(state["devices"] / 2, abs=0.01)


def test_a_late_subscriber_finds_the_sensor_but_no_old_count(mosquitto, home, start_sniffer):
    start_sniffer()
    eventually(lambda: shown(home))
    with Subscriber(mosquitto.port) as late:
        eventually(lambda: shown(late))
    retained = {message.topic for message in late.messages if message.retain}
    assert retained == {
        DISCOVERY.format("background"),
        *(f"homeassistant/button/sniffd-sniffer-door/{name}/config" for name in ("learn", "undo")),
        *map(DISCOVERY.format, ("devices", "warnings")),
        OCCUPANCY,
        f"{TOPIC}/availability",
        f"{TOPIC}/connection",
    }


def test_occupancy_is_a_binary_sensor_that_is_available_with_the_count(home, start_sniffer):
    start_sniffer()
    eventually(lambda: shown(home))
    sensor, devices = (json.loads(home.latest(topic)) for topic in (OCCUPANCY, DISCOVERY.format("devices")))
    assert (sensor["device_class"], sensor["availability"]) == ("occupancy", devices["availability"])
    eventually(lambda: json.loads(home.latest(sensor["state_topic"]))["occupied"] is True)


def test_people_are_announced_once_a_daemon_has_calibrated_itself(mosquitto, home):
    mqtt, fits = MqttSettings(host="127.0.0.1", port=mosquitto.port, name="door"), []
    status, broker = counting_room(make_tick(people=7)).status(), Broker(mqtt)
    home_assistant = HomeAssistant(broker, mqtt, [lambda: replace(status, calibrated=bool(fits))])
    with running(broker.serve, publishing(home_assistant)):
        eventually(lambda: shown(home, "devices"))
        assert shown(home, "people") is None
        fits.append("one")
        assert eventually(lambda: shown(home, "people")) == 7


def test_the_warnings_have_a_sensor_of_their_own(home, start_sniffer):
    start_sniffer()
    sensor = json.loads(eventually(lambda: home.latest(DISCOVERY.format("warnings"))))
    eventually(lambda: home.latest(sensor["state_topic"]) == b'["partial_window"]')
    assert sensor["availability"] == [{"topic": f"{TOPIC}/connection"}]
    assert json.loads(eventually(lambda: home.latest(f"{TOPIC}/state")))["warnings"] == ["partial_window"]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_sniffer_that_is_gone_is_unavailable(home, start_sniffer, ending):
    sniffer = start_sniffer()
    eventually(lambda: shown(home))
    getattr(sniffer.process, ending)()
    eventually(lambda: home.latest(f"{TOPIC}/connection") == b"offline")
    assert shown(home) is None


def test_a_stale_count_is_unavailable_and_not_zero(home, start_sniffer):
    start_sniffer(seconds=4)
    eventually(lambda: shown(home))
    eventually(lambda: shown(home) is None)
    assert home.latest(f"{TOPIC}/connection") == b"online"
    assert json.loads(home.latest(f"{TOPIC}/state"))["devices"] > 0
    assert home.latest(f"{TOPIC}/warnings") != b"[]"


def test_counting_goes_on_through_a_broker_restart_and_all_is_announced_again(mosquitto, start_sniffer):
    sniffer = start_sniffer()
    eventually(lambda: sniffer.metrics().get("sniffd_mqtt_connected") == 1)
    mosquitto.stop()
    eventually(lambda: sniffer.metrics()["sniffd_mqtt_connected"] == 0)
    estimates = sniffer.metrics()["sniffd_estimates_total"]
    eventually(lambda: sniffer.metrics()["sniffd_estimates_total"] > estimates)
    mosquitto.start()
    with Subscriber(mosquitto.port) as home:
        assert eventually(lambda: shown(home)) > 0
    assert sniffer.stop() == 0


def test_a_room_with_a_history_has_a_sensor_for_the_next_hour(mosquitto, home, tmp_path):
    mqtt, room = (
        MqttSettings(host="127.0.0.1", port=mosquitto.port, name="door"),
        regular_room(tmp_path / "db"),
    )
    broker = Broker(mqtt)
    with running(broker.serve, publishing(HomeAssistant(broker, mqtt, [room.status]))):
        assert eventually(lambda: shown(home, "forecast")) == room.status().in_an_hour.expected
    sensor = json.loads(home.latest(DISCOVERY.format("forecast")))
    assert (sensor["name"], sensor["unit_of_measurement"]) == ("Expected in an hour", "devices")
    assert "state_class" not in sensor


@pytest.fixture
def announcing(mosquitto, tmp_path):
    @contextmanager
    def announcing(*ticks, **settings):
        mqtt = MqttSettings(host="127.0.0.1", port=mosquitto.port, **settings)
        broker, room = Broker(mqtt), counting_room(*ticks)
        home_assistant = HomeAssistant(broker, mqtt, [room.status], state_folder=tmp_path)
        with running(broker.serve, publishing(home_assistant)):
            yield home_assistant

    return announcing


def announced(home):
    topics = {message.topic for message in list(home.messages) if message.topic.endswith("/config")}
    return {(topic.split("/")[0], topic.split("/")[2]) for topic in topics if home.latest(topic)}


def test_the_warnings_of_a_sensor_with_no_count_are_not_clear(home, announcing):
    with announcing(name="door"):
        assert eventually(lambda: home.latest(f"{TOPIC}/warnings")) == b'["no_count"]'


def test_a_new_name_or_prefix_leaves_no_old_device(home, announcing):
    for prefix, name in ("homeassistant", "door"), ("homeassistant", "gate"), ("home", "gate"):
        with announcing(make_tick(), name=name, discovery_prefix=prefix):
            eventually(lambda: announced(home) == {(prefix, f"sniffd-sniffer-{name}")})  # noqa: B023


def test_a_stored_device_is_removed(home, announcing, tmp_path):
    shutil.copy(STORED / "home-assistant-v1.json", tmp_path / "home-assistant.json")
    with announcing(name="gate"):
        eventually(lambda: home.latest(DISCOVERY.format("devices")) == b"")


def test_a_namesake_is_reported_once_and_keeps_the_device_when_we_take_another_name(
    home, announcing, caplog, tmp_path
):
    with announcing(make_tick(), name="door") as ours:
        eventually(lambda: shown(home))
        assert ours.warnings() == {}
        for _ in range(2):
            home.publish(f"{TOPIC}/state", json.dumps({"format_version": 1, "devices": 12}))
        assert "same name at the MQTT broker, door" in eventually(ours.warnings)[""]
        eventually(lambda: "door" not in (tmp_path / "home-assistant.json").read_text())
    assert caplog.text.count("mqtt.name") == 1
    with announcing(make_tick(), name="gate"):
        eventually(lambda: home.latest("sniffd/sniffers/gate/state"))
    assert {device for _, device in announced(home)} == {"sniffd-sniffer-door", "sniffd-sniffer-gate"}


def test_the_building_and_its_floors_are_devices_that_say_what_they_lack(mosquitto, home):
    mqtt = MqttSettings(host="127.0.0.1", port=mosquitto.port, name="hub")
    home_assistant = HomeAssistant(broker := Broker(mqtt), mqtt, [room.status for room in hub_rooms()])
    with running(broker.serve, publishing(home_assistant)):
        eventually(lambda: home.latest("sniffd/rooms/maps/connection") == b"online")
        totals = {}
        for message in list(home.messages):
            if re.fullmatch(r".*/sniffd-(building|floor)-.*/devices/config", message.topic):
                sensor = json.loads(message.payload)
                assert {home.latest(each["topic"]) for each in sensor["availability"]} == {b"online"}
                state = json.loads(home.latest(sensor["state_topic"]))
                totals[sensor["device"]["name"]] = state["devices"], state["people"], state["rooms_missing"]
        home_assistant.withdraw()
        eventually(
            lambda: home.latest("homeassistant/sensor/sniffd-floor-hub-10/rooms_missing/config") == b""
        )
    assert totals == {"Building": (54, None, 1), "Floor 2": (48, 33, 0), "Floor 10": (6, None, 1)}


def test_a_hubs_page_names_home_assistants_own_broker(mosquitto, home, start_daemon, tmp_path):
    (tmp_path / "sensors").mkdir()
    with Mosquitto(tmp_path / "sensors") as sensors:
        more = f'state.folder = "{tmp_path}"\nfusion.rooms = ["lab"]'
        hub = start_daemon("fuse", "--config", hub_settings(tmp_path, more, port=sensors.port, name="hub"))
        owner = Visitor.as_owner(hub, tmp_path)
        assert 'name="home_assistant.host"' in owner.get("/settings")
        own = {"values": {"home_assistant.host": "127.0.0.1", "home_assistant.port": mosquitto.port}}
        assert owner.ask("/settings/test-mqtt", own)[0] == owner.ask("/settings", own)[0] == 200
        eventually(lambda: home.latest("sniffd/buildings/hub/availability") == b"offline")
        assert home.latest("homeassistant/sensor/sniffd-room-lab/devices/config")
        with Subscriber(sensors.port) as sensor:
            sensor.publish("sniffd/bursts/lab/door", b"rubbish")
            eventually(lambda: 'sniffer="door"' in hub.get("/metrics")[1])
            assert sensor.latest("sniffd/rooms/lab/connection") != b"online"
        mosquitto.stop()
        eventually(lambda: "Home Assistant gets no counts" in json.dumps(owner.get("/overview.json")))
        mosquitto.start()
        eventually(lambda: "Home Assistant" not in json.dumps(owner.get("/overview.json")))
