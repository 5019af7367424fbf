"""A new hub and a new sensor, with Mosquitto over TLS between them, and Chromium on a phone's screen."""

import json
import re
import time
from contextlib import ExitStack

import pytest

from sniffd.core.version import __version__
from sniffd.daemon.site import Site
from sniffd.history.file import open_history
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.web.owner_code import new_code
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, click, emulate, submit, texts
from tests.support.frames import pcap_bytes
from tests.support.http_server import serving
from tests.support.https import INSTALLED_HTTP_TOML
from tests.support.hub import hub_settings, self_signed
from tests.support.installer import install_hub
from tests.support.mosquitto import Mosquitto, Subscriber, needs_mosquitto
from tests.support.owner import PASSWORD, Visitor
from tests.support.program import eventually, needs
from tests.support.recorded_sensor import hearing

pytestmark = [needs_mosquitto, needs("chromium", "chromedriver", "openssl")]

BROKER_PASSWORD = "the broker's hörse"
ROOM = "[data-room=citarna-2]"


@pytest.fixture
def hub(tmp_path, start_daemon):
    config, mosquitto = install_hub(tmp_path)
    config.write_text(f"{INSTALLED_HTTP_TOML}\n{config.read_text()}")
    with mosquitto:
        yield start_daemon("--verbose", "fuse", "--config", config)


@pytest.fixture
def sensor(tmp_path, new_site, settings_file, start_daemon):
    """The owner of one that hears a simulated crowd."""
    (tmp_path / "heard.pcap").write_bytes(pcap_bytes(steady_crowd(60, time.time(), 400, 1)[0]))
    daemon = start_daemon(
        "--verbose", "run", "--config", settings_file, patch=hearing(tmp_path / "heard.pcap")
    )
    return Visitor.as_owner(daemon, new_site)


def fetch(browser, path):
    script = "fetch(arguments[0]).then((answer) => answer.json()).then(arguments[1])"
    return browser.execute_async_script(script, path)


def latest(browser):
    return eventually(lambda: fetch(browser, "rooms.json")["citarna-2"]["latest"])


def confirm(browser, selector):
    click(browser, selector)
    browser.switch_to.alert.accept()


def test_a_sensor_joins_by_a_code_is_counted_and_leaves(browser, hub, sensor, tmp_path):
    seen = []

    def check_page():
        seen.append(browser.page_source)
        assert browser.execute_script("return document.documentElement.scrollWidth") == 360
        assert accessibility_faults(browser) == []

    def open_tab(url):
        browser.switch_to.new_window("tab")
        emulate(browser, 360, 740)
        browser.get(url)
        return browser.current_window_handle

    def add_room(name):
        submit(browser, "#add", {"room.name": name})
        await_text(browser, "#given-for", name)
        return texts(browser, "#code")[0]

    eventually(lambda: "connected to the MQTT broker" in hub.log)
    hub_tab = open_tab(f"{hub.url}/sign-in#{new_code(tmp_path / 'hub')}")
    submit(browser, "#with-code", {"password": PASSWORD})
    await_text(browser, "h1", "Set-up")
    browser.get(hub.url)
    check_page()
    click(browser, "#no-rooms a")
    await_text(browser, "#add", "Add a room")
    code = add_room("Čítárna 2")
    add_room("図書館")  # the first code must outlast this restart too
    await_text(browser, ROOM, "No sensor yet")
    check_page()

    with ExitStack() as stack:
        (tmp_path / "own").mkdir()
        own_broker = stack.enter_context(Mosquitto(tmp_path / "own"))
        home_assistant = stack.enter_context(Subscriber(own_broker.port))
        own = {"mqtt.host": "127.0.0.1", "mqtt.port": own_broker.port, "mqtt.name": "raspberrypi"}
        own |= {"room.capacity": 80, "filter.min_rssi_dbm": -90}
        assert sensor.ask("/settings", {"values": own})[0] == 200
        eventually(lambda: home_assistant.latest("sniffd/sniffers/raspberrypi/connection") == b"online")
        announced = {each.topic for each in home_assistant.messages if each.topic.endswith("/config")}

        sensor.lend_session(browser)
        sensor_tab = open_tab(f"{sensor.daemon.url}/hub")
        assert "replaces this sensor's MQTT broker" in texts(browser, "#replaces")[0]
        submit(browser, "#join", {"code": code[:-6]})
        await_text(browser, "#code-error", "missing or mistyped")
        check_page()
        submit(browser, "#join", {"code": code.lower().replace("-", " ")})
        await_text(browser, "#connection", "Connected")
        check_page()
        eventually(lambda: {home_assistant.latest(topic) for topic in announced} == {b""})

    browser.switch_to.window(hub_tab)
    await_text(browser, "#sensors", "Counted.")
    check_page()
    assert texts(browser, "#sensors td")[:5] == [
        "raspberrypi",
        "Čítárna 2",
        __version__,
        "mon0",
        "Just now",
    ]
    assert f'href="{sensor.daemon.url}/"' in browser.page_source
    room = fetch(browser, "rooms.json")["citarna-2"]["room"]
    assert (room["name"], room["capacity"]) == ("Čítárna 2", 80)
    before = eventually(lambda: (tick := latest(browser))["devices"] and tick)
    confirm(browser, "[data-room^=room-] [name=remove]")
    eventually(lambda: len(texts(browser, "[data-room]")) == 1)
    await_text(browser, "#given", "It no longer works")
    after = latest(browser)
    assert after["listened_seconds"] >= before["listened_seconds"]
    assert after["probes_total"] >= before["probes_total"] > 0

    confirm(browser, "[name=retire]")
    await_text(browser, ROOM, "No sensor yet")
    check_page()
    click(browser, f"{ROOM} [name=code]")
    await_text(browser, "#given-for", "Čítárna 2")
    code = texts(browser, "#code")[0]

    browser.switch_to.window(sensor_tab)
    await_text(browser, "#connection", "has retired this sensor")
    confirm(browser, "#leave button")
    await_text(browser, "#join", "Join a hub")
    submit(browser, "#join", {"code": code})
    await_text(browser, "#connection", "Connected")
    eventually(lambda: 'sniffd_sniffer_up{room="citarna-2"' in hub.get("/metrics")[1])
    key = json.loads((tmp_path / "state/settings.json").read_text())["settings"]["fusion.secret"]
    confirm(browser, "#leave button")
    await_text(browser, "#join", "Join a hub")
    browser.switch_to.window(hub_tab)
    await_text(browser, ROOM, "No sensor yet")
    confirm(browser, f"{ROOM} [name=remove]")
    eventually(lambda: not texts(browser, "[data-room]"))
    with open_history(tmp_path / "building.db", "citarna-2") as history:
        assert history.room().name == "Čítárna 2"

    shown = "".join([*seen, hub.log, sensor.daemon.log, (tmp_path / "state" / "settings.json").read_text()])
    secrets = [
        (tmp_path / name).read_text().strip()
        for name in ("site-secret", "broker-password", "broker-admin-password")
    ]
    assert [each for each in (*secrets, key, "Traceback") if each in shown] == []


def test_the_owner_gets_what_home_assistant_needs_for_the_hubs_broker(tmp_path):
    (tmp_path / "password").write_text(BROKER_PASSWORD)
    certificate, key = self_signed(tmp_path, "broker", "DNS:localhost")
    (tmp_path / "both.pem").write_text(key.read_text() + certificate.read_text())
    login = {"username": "sniffd", "password_file": tmp_path / "password"}
    config = hub_settings(
        tmp_path,
        f'state.folder = "{tmp_path}/hub"',
        host="localhost",
        tls=True,
        ca_file=tmp_path / "both.pem",
        **login,
    )
    with serving(staff_routes([], site=Site.load(config, {}, is_hub=True)), tmp_path / "hub") as server:
        owner = Visitor.as_owner(server, tmp_path / "hub")
        links = re.findall(r'href="(settings/broker/.+?)"', owner.get("/settings"))
        assert [owner.get(f"/{link}") for link in links] == [f"{BROKER_PASSWORD}\n", certificate.read_text()]
        assert {Visitor(server).ask(f"/{link}")[0] for link in links} == {403}
