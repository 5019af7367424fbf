"""Joining, between the real servers of a hub and its sensors in one process. None of them restarts."""

import re
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest

from sniffd.calibration.setup import Setup
from sniffd.core.errors import SettingsError
from sniffd.core.version import __version__
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.daemon.sources.broker import Hub
from sniffd.history.head_count_tables import EnteredCount
from sniffd.hub.join_messages import JoinRequest, seal_request
from sniffd.hub.roster import Description
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.status import Reception
from sniffd.web.guesses import MAX_GUESSES
from sniffd.web.join_client import post_to_hub
from sniffd.web.join_code import JoinCode
from sniffd.web.staff.routes import staff_routes
from tests.support.history import stored_tick
from tests.support.http_server import serving
from tests.support.hub import SITE_SECRET, hub_settings
from tests.support.mosquitto import Mosquitto, needs_mosquitto
from tests.support.owner import Visitor
from tests.support.program import ROOT, eventually, free_port, needs, running
from tests.support.ticks import counting_room


@pytest.fixture
def start(tmp_path):
    """Serves the site of a settings file, and returns its owner, who also has the `site`."""
    with ExitStack() as stack:

        def start(config, is_hub=False):
            site = Site.load(config, {"state.folder": config.with_suffix("")}, is_hub)
            routes = staff_routes([] if is_hub else [counting_room()], site=site)
            owner = Visitor.as_owner(stack.enter_context(serving(routes, site.folder)), site.folder)
            owner.site = site
            return owner

        yield start


@pytest.fixture
def hub(start, tmp_path):
    return start(hub_settings(tmp_path, 'room.opening_hours = "Mon-Fri 08:00-20:00"'), is_hub=True)


@pytest.fixture
def new_sensor(start, tmp_path):
    def new_sensor(settings=""):
        config = tmp_path / f"sensor{len(list(tmp_path.glob('sensor*.toml')))}.toml"
        config.write_text(settings)
        return start(config)

    return new_sensor


def code_of(hub, **wanted):
    status, answer = hub.ask("/hub/code", {name.replace("_", "."): wanted[name] for name in wanted})
    assert status == 200, answer
    return answer["code"]


def join(sensor, code):
    """What is wrong, if anything."""
    status, answer = sensor.ask("/hub/join", {"code": code})
    return "" if status == 200 else str(answer)


def test_a_code_works_once_and_two_sensors_of_one_host_name_do_not_clash(hub, new_sensor):
    first, second = (new_sensor('mqtt.default_name = "copied-card"') for _ in range(2))
    code = code_of(hub, room_name="図書館")
    assert join(first, code) == ""
    assert "it has been used" in join(second, code)
    assert join(second, code_of(hub, room=first.site.settings.fusion.room)) == ""
    one, other = first.site.settings, second.site.settings
    assert [one.fusion.room] == [other.fusion.room] == list(hub.site.by_room())
    assert one.mqtt.name != other.mqtt.name
    assert (
        len({one.fusion.secret.get_secret_value(), other.fusion.secret.get_secret_value(), SITE_SECRET}) == 3
    )
    assert one.room.name == "図書館"
    assert "has joined a hub already" in join(first, code)


def test_the_hub_takes_over_the_settings_that_it_has_none_for(hub, new_sensor):
    sensor = new_sensor('room.name = "Lab 6"\nroom.opening_hours = "Sat 09:00-13:00"')
    sensor.site.change({"room.capacity": 24, "filter.min_rssi_dbm": -70, "room.closed": ["2027-12-24"]})
    assert join(sensor, code_of(hub)) == ""
    other = new_sensor('room.name = "Other"\nroom.capacity = 5\nroom.floor = 2')
    assert join(other, code_of(hub, room="lab-6")) == ""
    own = hub.site.by_room()["lab-6"]
    assert (own.room.name, own.room.capacity, own.room.floor) == ("Lab 6", 24, "2")
    assert (own.filter.min_rssi_dbm, own.room.closed) == (-70, ("2027-12-24",))
    assert own.room.opening_hours == ("Mon-Fri 08:00-20:00",)
    assert Setup.of(own).channels is None  # as for every room of a hub


@pytest.mark.parametrize("relied_on", ["calibration", "head counts"])
def test_joining_again_after_a_restore_keeps_the_name_and_the_room_s_limit(hub, new_sensor, relied_on):
    code, sensor = code_of(hub, room_name="Lab"), new_sensor()
    if relied_on == "calibration":
        fixed = {"format_version": 2, "devices": [0, 10], "people": [0, 5]}
        hub.site.replace_page(
            hub.site.page.changed({f"calibration.{key}": fixed[key] for key in fixed}, "lab")
        )
    else:
        hub.site.rooms = [room := counting_room(name="lab")]
        room.calibrator.standing = room.calibrator.standing._replace(
            entries=[EnteredCount(1, 5, stored_tick(0))]
        )
    sensor.site.change({"mqtt.name": "pi-0a1b2c", "filter.min_rssi_dbm": -60})
    assert join(sensor, code) == ""
    assert sensor.site.settings.mqtt.name == "pi-0a1b2c"
    assert hub.site.by_room()["lab"].filter.min_rssi_dbm == -75


def test_a_refusal_does_not_use_the_code_up(hub, new_sensor):
    code_of(hub, room_name="Lab")
    sensor, code = new_sensor(), code_of(hub)
    assert "the room has no name" in join(sensor, code)
    sensor.site.change({"room.name": "LAB"})
    assert "has a room LAB already" in join(sensor, code)
    sensor.site.change({"room.name": "Hall"})
    assert join(sensor, code) == ""


def test_an_old_code_and_that_of_a_removed_room_are_refused(hub, new_sensor):
    old, orphan = code_of(hub, room_name="Lab"), code_of(hub, room_name="Hall")
    hub.site.invitations.all()[0].expires_at -= 3600
    assert hub.ask("/hub/remove", {"room": "hall"})[0] == 200
    assert "over 60 minutes old" in join(sensor := new_sensor(), old)
    assert "its room has been removed" in join(sensor, orphan)
    assert list(hub.site.by_room()) == ["lab"]


@pytest.mark.parametrize("setting", ['mqtt.host = "127.0.0.1"', "mqtt.home_assistant = true"])
def test_a_setting_of_the_file_is_named_before_the_code_is_used(hub, new_sensor, setting):
    sensor, code = new_sensor(setting), code_of(hub, room_name="Lab")
    cause = f"sensor0.toml sets {setting.split()[0]}"
    assert cause in sensor.get("/hub")
    assert cause in join(sensor, code)
    assert join(new_sensor(), code) == ""


def test_a_sensor_that_cannot_store_anything_does_not_use_the_code_up(hub, new_sensor):
    sensor, code = new_sensor(), code_of(hub, room_name="Lab")
    (sensor.site.folder / "settings.json").mkdir()
    assert "cannot write" in join(sensor, code)
    assert join(new_sensor(), code) == ""


def test_every_failure_reads_the_same_and_guessing_is_slowed(hub, new_sensor):
    sensor, code = new_sensor(), JoinCode.read(code_of(hub, room_name="Lab"))
    closed, no_hub = free_port(), int(sensor.daemon.url.rpartition(":")[2])
    wrong = [code._replace(hub=code.hub._replace(port=port)) for port in (closed, no_hub)]
    wrong += [code._replace(key=bytes([number] * 13)) for number in range(MAX_GUESSES)]
    [message] = {join(sensor, str(each)).replace(str(each.hub), "HUB") for each in [*wrong, code]}
    assert "no hub at HUB took it" in message
    assert Visitor(hub.daemon).ask("/join", {})[0] == 429


def test_only_the_owner_gets_a_code_or_joins(hub, new_sensor):
    for owner, changes in (
        (hub, ["code", "remove", "retire", "withdraw-secret"]),
        (new_sensor(), ["join", "leave"]),
    ):
        stranger = Visitor(owner.daemon)
        assert {stranger.ask(path)[0] for path in ("/hub", "/hub.json")} == {403}
        assert {stranger.ask(f"/hub/{each}", {"room": "lab", "code": ""})[0] for each in changes} == {403}


def test_a_room_of_the_file_gives_codes_and_is_not_removed(start, new_sensor, tmp_path):
    hub = start(hub_settings(tmp_path, 'fusion.rooms = ["cafe"]'), is_hub=True)
    assert join(new_sensor("room.capacity = 30"), code_of(hub, room="cafe")) == ""
    assert hub.site.by_room()["cafe"].room.capacity == 30
    assert "cannot remove it" in hub.ask("/hub/remove", {"room": "cafe"})[1]


def test_a_password_that_is_no_text_is_named_on_the_hub(start, tmp_path):
    (tmp_path / "password").write_bytes(b"\xff" * 32)
    hub = start(hub_settings(tmp_path, username="sniffd", password_file=tmp_path / "password"), is_hub=True)
    assert "only as UTF-8" in hub.ask("/hub/code", {"room.name": "Lab"})[1]


def test_a_sensor_of_the_last_release_is_told_to_upgrade_before_it_joins(hub, new_sensor):
    code = JoinCode.read(typed := code_of(hub, room_name="Lab"))
    message, open_answer = seal_request(JoinRequest(sniffer="old"), code.key)
    assert "upgrade it first" in open_answer(post_to_hub(code.hub, message)).refusal
    assert join(new_sensor(), typed) == ""


def test_the_table_marks_a_sensor_that_is_behind_and_has_its_faults(hub):
    hub.site.rooms = [counting_room(name="lab")]
    for name, version in {"old": "0.2.10", "same": __version__, "later": "10.0.0"}.items():
        hub.site.roster.note_heard("lab", name, time.time(), Description(version=version, faults=[name]))
    rows = hub.get("/hub.json")["sensors"]
    assert [(row["faults"], row["is_behind"]) for row in rows] == [
        (["later"], False),
        (["old"], True),
        (["same"], False),
    ]


def test_rooms_are_kept_over_a_restart_unless_their_files_may_have_changed(hub):
    def replace_files():
        with hub.site.stopped():
            pass

    def restart():
        hub.site.finish_restart()
        hub.site.rooms = daemon.source().rooms
        return hub.site.rooms[0]

    daemon = Hub(hub.site)
    code_of(hub, room_name="Lab")
    lab = restart()
    code_of(hub, room_name="Hall")
    assert restart() is lab
    threading.Thread(target=replace_files).start()
    hub.site.restarting.wait()
    assert restart() is not lab


def test_a_room_that_is_added_again_finds_its_own_history_and_no_other(hub):
    def add(title):
        before = hub.site.by_room().keys()
        code_of(hub, room_name=title)
        [name] = hub.site.by_room().keys() - before
        save(name)
        return name

    def save(name):
        settings = hub.site.by_room()[name]
        Room(settings, "sniffers", Reception, settings.history.file, name).save()

    assert add("Lab") == "lab"
    hub.site.change({"room.name": "Studio"}, "lab")
    save("lab")
    assert hub.ask("/hub/remove", {"room": "lab"})[0] == 200
    assert add("Lab") == "lab-2"
    assert hub.ask("/hub/remove", {"room": "lab-2"})[0] == 200
    assert [add("studio"), add("Lab")] == ["lab", "lab-2"]
    with pytest.raises(SettingsError, match="has a room LAB already"):
        hub.site.change({"room.name": "LAB"}, "lab")


@needs_mosquitto
def test_a_hub_with_a_plain_broker_hands_it_on(start, new_sensor, mosquitto, tmp_path):
    hub, sensor = start(hub_settings(tmp_path, port=mosquitto.port), is_hub=True), new_sensor()
    assert join(sensor, code_of(hub, room_name="Lab")) == ""
    assert Broker(sensor.site.settings.mqtt).try_once(60) is None


@needs_mosquitto
@needs("openssl")
@pytest.mark.parametrize(
    ("held", "trusted"), [("DNS:localhost", "broker.pem"), ("DNS:localhost,IP:127.0.0.1", "broker-ca.pem")]
)
def test_a_hub_with_an_authority_hands_on_what_holds_for_the_sensors_address(
    start, new_sensor, tmp_path, held, trusted
):
    recipe = re.search(r"(?s)```sh\n(openssl .*?)```", (ROOT / "docs/home-assistant.md").read_text())[1]
    command = recipe.replace("DNS:broker.local", held)
    subprocess.run(["sh", "-ec", command], cwd=tmp_path, check=True, capture_output=True)
    options = ["allow_anonymous true", f"certfile {tmp_path}/broker.pem", f"keyfile {tmp_path}/broker.key"]
    with Mosquitto(tmp_path, options) as mosquitto:
        mqtt = {"host": "localhost", "port": mosquitto.port, "tls": True}
        hub = start(hub_settings(tmp_path, ca_file=tmp_path / "broker-ca.pem", **mqtt), is_hub=True)
        hub.site.broker, sensor = Broker(hub.site.settings.mqtt), new_sensor()
        with running(hub.site.broker.serve):
            eventually(lambda: hub.site.broker.connected)
        assert join(sensor, code_of(hub, room_name="Lab")) == ""
        assert sensor.site.settings.mqtt.ca.strip() == (tmp_path / trusted).read_text().strip()
        assert Broker(sensor.site.settings.mqtt).try_once(60) is None
