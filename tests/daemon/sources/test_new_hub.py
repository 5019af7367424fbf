"""A hub that has no room yet."""

import socket

from tests.support.hub import hub_settings
from tests.support.mosquitto import needs_mosquitto
from tests.support.program import assert_refused, eventually, free_port, http_get, sniffd

pytestmark = needs_mosquitto


def test_with_a_state_folder_it_serves_and_says_what_to_do(tmp_path, mosquitto, start_daemon, monkeypatch):
    public = f"127.0.0.1:{free_port()}"
    more = f'state.folder = "{tmp_path}"\npublic.listen = "{public}"'
    config = hub_settings(tmp_path, more, port=mosquitto.port)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{tmp_path}/notify")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{tmp_path}/notify")
        hub = start_daemon("fuse", "--config", config)
        assert systemd.recv(1000) == b"READY=1\nSTATUS=no room yet; add one on the page"
        assert systemd.recv(1000).startswith(b"WATCHDOG=1")
    eventually(lambda: hub.metrics().get("sniffd_mqtt_connected"))
    for path in ("/", "/head-counts"):
        assert "No rooms yet" in hub.get(path)[1]
    assert (hub.get("/healthz"), hub.get("/rooms.json")) == ((200, "ok\n"), (200, "{}"))
    assert hub.get("/overview.json")[0] == 200
    for path in ("/report.html", "/report.csv?by=hour"):
        assert hub.get(path) == (400, "the hub has no room yet, and so nothing to report on\n")
    for path in ("/", "/display", "/embed", "/busy.json"):
        assert http_get(f"http://{public}{path}")[0] == 200
    assert hub.stop() == 0
    assert "Traceback" not in hub.log


def test_without_a_state_folder_nothing_could_add_a_room(tmp_path, mosquitto):
    assert_refused(
        sniffd("fuse", "--config", hub_settings(tmp_path, port=mosquitto.port)), "no room is named"
    )
