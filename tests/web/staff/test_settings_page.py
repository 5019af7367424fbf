"""The settings of a running daemon, in a browser."""

import json
import socket
import subprocess

import pytest

from tests.support.browser import (
    accessibility_faults,
    await_text,
    click,
    emulate,
    fill,
    submit,
    texts,
)
from tests.support.mosquitto import Mosquitto, Subscriber, needs_mosquitto
from tests.support.program import eventually, free_port, http_get, needs
from tests.support.prometheus import running_prometheus

pytestmark = needs("chromium", "chromedriver")
MARKUP = '<img src=x onerror="document.title=1"> "Lab"'


@pytest.fixture
def browser(browser, owner):
    """On the settings page."""
    emulate(browser, 390, 800)
    owner.lend_session(browser)
    browser.get(f"{owner.daemon.url}/settings")
    return browser


def save(browser, form, fields):
    submit(browser, form, fields)
    eventually(lambda: texts(browser, f"{form} .outcome.good:not(:empty)"))


def value(browser, name):
    return browser.find_element("name", name).get_property("value")


def test_a_room_is_changed_at_once_and_an_error_stands_beside_its_field(browser, owner, settings_file):
    submit(browser, "#room", {"room.name": MARKUP, "room.capacity": "lots", "room.closed": "31.2.2027"})
    await_text(browser, '[id="room.closed-error"]', "no day of the calendar")
    assert "whole number" in texts(browser, '[id="room.capacity-error"]')[0]
    assert browser.switch_to.active_element.get_attribute("name") == "room.capacity"
    assert owner.get("/status.json")["room"]["name"] is None

    hours = "mon-fri 9am-5pm\n\nSat, Sun 10:00-14:00 "
    save(browser, "#room", {"room.capacity": " 24", "room.closed": "24.12.2027", "room.opening_hours": hours})
    room = owner.get("/status.json")["room"]
    assert (room["name"], room["capacity"], len(room["opening_hours"])) == (MARKUP, 24, 2)
    assert "starting again" not in owner.daemon.log
    assert owner.ask("/settings", {"values": {"room.capacity": 26}})[0] == 200  # as in another tab
    save(browser, "#room", {"room.closed": ""})
    assert owner.get("/status.json")["room"]["capacity"] == 26
    browser.refresh()
    assert (value(browser, "room.name"), texts(browser, "h1")) == (MARKUP, [f"Settings: {MARKUP}"])
    for scheme in ("light", "dark"):
        emulate(browser, 320, 640, scheme)
        assert browser.execute_script("return document.documentElement.scrollWidth") == 320
        assert accessibility_faults(browser) == []

    owner.daemon.stop()
    settings_file.write_text(settings_file.read_text() + "[room]\ncapacity = 30\n")
    owner.daemon.start()
    owner.await_restart()
    browser.refresh()
    assert (value(browser, "room.capacity"), browser.find_element("name", "room.capacity").is_enabled()) == (
        "30",
        False,
    )
    assert texts(browser, "#room .fixed") == [f"Set by {settings_file}, which wins over this page."]
    save(browser, "#room", {"room.name": "Lab"})


def test_the_public_view_opens_and_closes_and_its_port_never_stops_the_daemon(browser, owner):
    port, process = free_port(), owner.daemon.process
    click(browser, "#public summary")
    submit(browser, "#public", {"public.listen": True, "port": "98o4"})
    await_text(browser, "#port-error", "Type a number")
    save(browser, "#public", {"public.listen": True, "port": port, "public.title": "Our library"})
    assert "Our library" in http_get(browser.find_element("id", "visitors").get_property("href"))[1]
    assert process.poll() is None
    eventually(lambda: owner.get("/status.json")["latest"])

    owner.daemon.stop()
    with socket.create_server(("", port)):
        owner.daemon.start()
        owner.await_restart()
    browser.refresh()
    await_text(browser, "#public", "It is off: cannot listen")
    save(browser, "#public", {})
    assert "Our library" in http_get(f"http://127.0.0.1:{port}/")[1]
    save(browser, "#public", {"public.listen": False})
    assert http_get(f"http://127.0.0.1:{port}/")[0] == 0
    assert owner.daemon.stop() == 0


@needs_mosquitto
def test_a_broker_is_tested_and_home_assistant_learns_the_rooms_name(browser, owner, tmp_path):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "ann", "right one"], check=True)
    options = ["allow_anonymous true", f"password_file {tmp_path}/users"]
    with Mosquitto(tmp_path, options) as broker, Subscriber(broker.port) as subscriber:

        def outcome_of_test(fields):
            fill(browser, "#mqtt", fields)
            click(browser, "#test-mqtt")
            return eventually(lambda: texts(browser, "#mqtt[aria-busy=false] .outcome"))[0]

        def device_name():
            config = subscriber.latest("homeassistant/sensor/sniffd-sniffer-pi/devices/config")
            return config and json.loads(config)["device"]["name"]

        click(browser, "#mqtt summary")
        fields = {
            "mqtt.host": "127.0.0.1",
            "mqtt.name": "pi",
            "mqtt.username": "ann",
            "mqtt.password": "wrong",
        }
        assert "Connection refused" in outcome_of_test(fields | {"mqtt.port": free_port()})
        assert "Not authorized" in outcome_of_test({"mqtt.port": broker.port})
        assert "let sniffd in" in outcome_of_test({"mqtt.password": "right one"})
        assert subscriber.messages == []

        save(browser, "#mqtt", {})
        eventually(lambda: device_name() == "pi")
        save(browser, "#room", {"room.name": "Reading room"})
        eventually(lambda: device_name() == "Reading room")
        browser.refresh()
        assert "right one" not in browser.page_source + owner.daemon.log
        assert "let sniffd in" in outcome_of_test({})
        save(browser, "#mqtt", {"mqtt.host": "", "mqtt.username": ""})
        assert "right one" not in (tmp_path / "state/settings.json").read_text()


@needs("prometheus")
def test_the_job_works_as_the_page_gives_it(browser, owner, tmp_path):
    (folder := tmp_path / "prometheus").mkdir()
    job = browser.find_element("id", "job").get_property("textContent")
    (folder / "prometheus.yml").write_text(f"global: {{scrape_interval: 1s}}\nscrape_configs:\n{job}")
    for name in texts(browser, "#prometheus a"):
        (folder / name).write_text(owner.get(f"/settings/scrape/{name}"))
    with running_prometheus(folder) as prometheus:
        assert eventually(lambda: prometheus.values("up")) == [1]
