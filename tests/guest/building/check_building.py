"""A hub of the last release, which is a sensor too, is upgraded by the playbook. Then it loses its power."""

import json
import os
import re
import socket
import time
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from sniffd.core.version import __version__
from sniffd.hub.join_messages import JoinRequest, seal_request
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings.page import PageSettings
from sniffd.web.join_client import post_to_hub
from sniffd.web.join_code import JoinCode
from tests.guest.browser import guest
from tests.support.ansible import changes, play
from tests.support.frames import pcap_bytes
from tests.support.https import TRUSTING
from tests.support.owner import NAME, PASSWORD, Visitor
from tests.support.program import Daemon, eventually
from tests.support.recorded_sensor import hearing

INTERVAL_SECONDS, OUTAGE_SECONDS = 10, 600
RESTART_SECONDS = 120  # of both services, on an emulated processor
INVENTORY = """
[hubs]
guest
[sensors]
guest
[all:vars]
ansible_connection=guest
ansible_user=root
ansible_pipelining=true
ansible_python_interpreter=/usr/bin/python3
sniffd_options=--wheels /srv/wheels
"""


def patiently(condition):
    return eventually(condition, guest.PATIENCE_SECONDS)


def install_the_last_release(option, settings, port):
    """Gives the owner."""
    guest.run(
        f"mkdir -p /etc/sniffd; echo window.interval_seconds = {INTERVAL_SECONDS} >/etc/sniffd/{settings}"
    )
    said = guest.run(f"cd /root/released && {guest.INSTALL} --set-up {option}")
    TRUSTING.load_verify_locations(
        cadata=guest.run(f"cat /etc/sniffd/{'hub' if option == '--hub' else 'sensor'}-cert.pem")
    )
    owner = Visitor(SimpleNamespace(url=f"https://127.0.0.1:{guest.PORTS[port]}"))
    chosen = {"code": re.search(r"Code +(\S+)", said)[1], "name": NAME, "password": PASSWORD}
    assert owner.ask("/first-password", chosen)[0] == 200
    return owner


def code_for(hub, room, address=""):
    status, given = hub.ask("/hub/code", {"room.name": room, "address": address})
    assert status == 200, given
    patiently(lambda: room in (hub.ask("/rooms.json")[1] or ()))
    return given["code"]


def await_count(hub, room):
    patiently(lambda: (answer := hub.ask("/rooms.json"))[0] == 200 and answer[1][room]["latest"])


def stored_ticks(room):
    """The warnings by time."""
    query = f"SELECT time, warnings FROM ticks WHERE room = '{room}' ORDER BY time"
    rows = f'sqlite3.connect("building.db").execute("{query}").fetchall()'
    code = f"import json, sqlite3; print(json.dumps({rows}))"
    guest.run(f"cat >/run/query.py <<'END'\n{code}\nEND")
    return dict(json.loads(guest.run("cd /var/lib/sniffd; runuser -u sniffd python3 /run/query.py")))


def run_playbook(name, folder):
    plugins = Path(__file__).with_name("connection_plugins")
    done = play(name, folder, INVENTORY, ANSIBLE_CONNECTION_PLUGINS=str(plugins))
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def hub():
    guest.unbox()
    guest.run("tar -xf /exchange/released.tar -C /root")
    hub = install_the_last_release("--hub", "fuser.toml", 9803)
    sensor = install_the_last_release("--listen 0.0.0.0:9802", "sniffd.toml", 9802)
    assert sensor.ask("/hub/join", {"code": code_for(hub, "lab", guest.ADDRESS)})[0] == 200
    await_count(hub, "lab")
    return hub


def test_the_playbook_upgrades_from_the_last_release_and_the_building_goes_on_counting(hub, tmp_path):
    began = time.time()
    assert changes(run_playbook("install", tmp_path))["guest"] > 0
    await_count(hub, "lab")
    ended = time.time()
    [row] = patiently(lambda: [row for row in hub.get("/hub.json")["sensors"] if row.get("page")])
    assert (row["version"], row["has_own_key"], row["problem"]) == (__version__, False, None)

    run_playbook("backup", tmp_path)  # which has the latest ticks saved
    backups = {path.name.split("-")[1]: ZipFile(path).namelist() for path in (tmp_path / "backups").iterdir()}
    assert "sensors.json" in backups["hub"]
    assert "history.db" in backups["sensor"]
    times = [*stored_ticks("lab")]
    pause = max(later - earlier for earlier, later in pairwise(times))
    print(f"The upgrade took {ended - began:.0f} s, and the longest time between two counts was {pause} s.")
    assert times[0] < began
    assert times[-1] > ended - 2 * INTERVAL_SECONDS
    assert pause <= RESTART_SECONDS


def test_a_second_run_changes_nothing(hub, tmp_path):
    state = "systemctl show -p InvocationID sniffd sniffd-fuse sniffd-broker; sha256sum /etc/sniffd/*"
    before = guest.run(state)
    assert changes(run_playbook("install", tmp_path)) == {"guest": 0}
    assert guest.run(state) == before


@pytest.fixture
def sensor_on_the_host(hub, tmp_path):
    """It joins as its page would, but reaches the broker by the port that leads into the guest."""
    code = JoinCode.read(code_for(hub, "hall", hub.daemon.url))
    message, open_answer = seal_request(JoinRequest(sniffer="door", version=__version__), code.key)
    given = patiently(lambda: post_to_hub(code.hub, message))
    own = {"mqtt.port": int(guest.PORTS[8883]), "mqtt.name": "door", "mqtt.home_assistant": False}
    PageSettings().changed(open_answer(given).settings | own).write(tmp_path)
    (config := tmp_path / "sniffd.toml").write_text(
        f'capture = {{ interface = "recorded0", manage = false }}\nstate.folder = "{tmp_path}"\n'
        f"window.interval_seconds = {INTERVAL_SECONDS}"
    )
    (tmp_path / "heard.pcap").write_bytes(pcap_bytes(steady_crowd(10, time.time(), 3 * OUTAGE_SECONDS, 1)[0]))
    sensor = Daemon(["run", "--config", config], tmp_path / "log", patch=hearing(tmp_path / "heard.pcap"))
    yield
    sensor.stop()
    print(sensor.log)


def test_ten_minutes_without_power_leave_no_gap(hub, sensor_on_the_host):
    guest.run("systemctl disable --now sniffd; sync")
    await_count(hub, "hall")
    counting_from = time.time()
    time.sleep(3 * INTERVAL_SECONDS)
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(os.environ["GUEST_MONITOR"])
        monitor.sendall(b"stop\n")
        cut_at = time.time()
        time.sleep(OUTAGE_SECONDS)
        monitor.sendall(b"system_reset\ncont\n")
        await_count(hub, "hall")
    wanted = range(
        round(counting_from / INTERVAL_SECONDS) * INTERVAL_SECONDS, int(time.time()), INTERVAL_SECONDS
    )

    def all_ticks():
        guest.run("sniffd backup --hub /run/hub.zip; rm /run/hub.zip")  # which has the latest ticks saved
        return set(wanted) <= (stored := stored_ticks("hall")).keys() and stored

    ticks = patiently(all_ticks)
    filled = [at for at in wanted if "filled_in" in ticks[at]]
    print(f"All {len(wanted)} ticks are there, and {len(filled)} of them were filled in.")
    assert {at for at in wanted if cut_at < at < cut_at + OUTAGE_SECONDS} <= set(filled)
