"""A hub of the last release is upgraded by the playbook, loses its power, and goes back.

Then the machine is wiped. It becomes a sensor of the last release, which is upgraded and made a hub too.
The hub's sensors run on the host, since they must go on while the guest does not.
"""

import os
import re
import socket
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from sniffd.core.reasons import FILLED_IN
from sniffd.core.version import __version__
from sniffd.history.file import open_history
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

INTERVAL_SECONDS, OUTAGE_SECONDS, RECORDED_SECONDS = 10, 600, 3600
RESTART_SECONDS = 120  # on an emulated processor
INVENTORY = """
[all:vars]
ansible_connection=guest
ansible_user=root
ansible_pipelining=true
ansible_python_interpreter=/usr/bin/python3
sniffd_options=--wheels /srv/wheels
"""


def patiently(condition):
    return eventually(condition, guest.PATIENCE_SECONDS)


def await_count(hub, room):
    patiently(lambda: (answer := hub.ask("/rooms.json"))[0] == 200 and answer[1][room]["latest"])


def sensor_counts():
    return guest.run("systemctl show --value -p StatusText sniffd") == "counting"


def stored_ticks(room, folder):
    """The warnings by time. A backup has the latest ticks too."""
    guest.run("sniffd backup --hub /run/hub.zip; cp /run/hub.zip /exchange/; rm /run/hub.zip")
    with open_history(
        Path(ZipFile(guest.EXCHANGE / "hub.zip").extract("history.db", folder)), room
    ) as history:
        return {tick.time: tick.warnings for tick in history.ticks()}


def run_playbook(name, folder, groups=("hubs",)):
    plugins = Path(__file__).with_name("connection_plugins")
    inventory = INVENTORY + "".join(f"[{group}]\nguest\n" for group in groups)
    done = play(name, folder, inventory, ANSIBLE_CONNECTION_PLUGINS=str(plugins))
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    return done


def join(hub, room, folder, version=None):
    """As a sensor's page would, but with the port that leads to the guest's broker. Gives the command."""
    status, given = hub.ask("/hub/code", {"room.name": room, "address": hub.daemon.url})
    assert status == 200, given
    patiently(lambda: room in (hub.ask("/rooms.json")[1] or ()))
    code = JoinCode.read(given["code"])
    message, open_answer = seal_request(JoinRequest(sniffer="door", version=version), code.key)
    answer = open_answer(patiently(lambda: post_to_hub(code.hub, message)))
    assert not answer.refusal
    own = {"mqtt.port": int(guest.PORTS[8883]), "mqtt.name": "door", "mqtt.home_assistant": False}
    PageSettings().changed(answer.settings | own).write(folder)
    (config := folder / "sniffd.toml").write_text(
        f'capture = {{ interface = "recorded0", manage = false }}\nstate.folder = "{folder}"\n'
        f"window.interval_seconds = {INTERVAL_SECONDS}"
    )
    (folder / "heard.pcap").write_bytes(pcap_bytes(steady_crowd(10, time.time(), RECORDED_SECONDS, 1)[0]))
    return ["run", "--config", config]


@pytest.fixture(scope="module")
def machine():
    guest.plug_in_cable()
    guest.run("tar -xf /exchange/released.tar -C /root")


@pytest.fixture(scope="module")
def hub(machine):
    """Its owner."""
    said = guest.run(f"""
        mkdir /etc/sniffd; echo window.interval_seconds = {INTERVAL_SECONDS} >/etc/sniffd/fuser.toml
        cd /root/released && {guest.INSTALL} --hub --set-up
    """)
    TRUSTING.load_verify_locations(cadata=guest.run("cat /etc/sniffd/hub-cert.pem"))
    owner = Visitor(SimpleNamespace(url=f"https://127.0.0.1:{guest.PORTS[9803]}"))
    chosen = {"code": re.search(r"Code +(\S+)", said)[1], "name": NAME, "password": PASSWORD}
    assert owner.ask("/first-password", chosen)[0] == 200
    return owner


@pytest.fixture(scope="module")
def released_sensor(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    subprocess.run(["tar", "-xf", guest.EXCHANGE / "released.tar", "-C", folder], check=True)
    python = ["env", "-C", folder / "released", sys.executable]
    prefix = [*python, "-m", "tests.support.recorded_sniffer", folder / "heard.pcap", "0"]
    sensor = Daemon(join(hub, "lab", folder), folder / "log", prefix)
    yield sensor
    sensor.stop()
    print(sensor.log)


@pytest.fixture(scope="module")
def new_sensor(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hall")
    command = join(hub, "hall", folder, __version__)
    sensor = Daemon(command, folder / "log", patch=hearing(folder / "heard.pcap"))
    yield
    sensor.stop()
    print(sensor.log)


def test_the_playbook_upgrades_the_hub_and_the_building_goes_on_counting(hub, released_sensor, tmp_path):
    await_count(hub, "lab")
    began = time.time()
    assert changes(run_playbook("install", tmp_path))["guest"] > 0
    await_count(hub, "lab")
    ended = time.time()
    assert f'version="{__version__}"' in hub.get("/metrics")
    assert 'version="0.3.0"' in released_sensor.get("/metrics")[1]
    [row] = hub.get("/hub.json")["sensors"]
    assert (row["is_behind"], row["has_own_key"], row["problem"]) == (True, False, None)

    times = [*stored_ticks("lab", tmp_path)]
    pause = max(later - earlier for earlier, later in pairwise(times))
    print(f"The upgrade took {ended - began:.0f} s, and the longest time between two counts was {pause} s.")
    assert times[0] < began
    assert times[-1] > ended - 2 * INTERVAL_SECONDS
    assert pause <= RESTART_SECONDS


def test_a_second_run_changes_nothing(hub, tmp_path):
    state = "systemctl show -p InvocationID sniffd-fuse sniffd-broker; sha256sum /etc/sniffd/*"
    before = guest.run(state)
    assert changes(run_playbook("install", tmp_path)) == {"guest": 0}
    assert guest.run(state) == before


def test_ten_minutes_without_power_leave_no_gap(hub, released_sensor, new_sensor, tmp_path):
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
    first = round(counting_from / INTERVAL_SECONDS) * INTERVAL_SECONDS
    wanted = range(first, int(time.time()), INTERVAL_SECONDS)
    ticks = patiently(lambda: set(wanted) <= (stored := stored_ticks("hall", tmp_path)).keys() and stored)
    filled = [at for at in wanted if FILLED_IN in ticks[at]]
    print(f"All {len(wanted)} ticks are there, and {len(filled)} of them were filled in.")
    assert {at for at in wanted if cut_at < at < cut_at + OUTAGE_SECONDS} <= set(filled)
    await_count(hub, "lab")


def test_a_rollback_counts_again_although_the_sites_secret_was_withdrawn(hub, released_sensor, new_sensor):
    await_count(hub, "hall")
    assert hub.ask("/hub/withdraw-secret", {})[0] == 200
    patiently(lambda: "sniffd_mqtt_connected 0" in released_sensor.get("/metrics")[1])
    assert "building.db.format-3" in guest.run("/opt/sniffd-versions/source/systemd/rollback")
    patiently(lambda: hub.sign_in() == 200)
    assert 'version="0.3.0"' in hub.get("/metrics")
    patiently(lambda: 'sniffd_devices{room="lab"}' in hub.get("/metrics"))


def test_the_playbook_upgrades_a_sensor_once_and_keeps_its_settings(machine, tmp_path):
    guest.run("systemd/uninstall --purge; ln -s /srv/dependencies /opt/sniffd")
    guest.plug_in_adapter()
    guest.run(f"cd /root/released && {guest.INSTALL}")
    patiently(sensor_counts)
    settings = guest.run("sha256sum /etc/sniffd/*")
    assert changes(run_playbook("install", tmp_path, ["sensors"]))["guest"] > 0
    assert (guest.run("sniffd --version"), sensor_counts()) == (f"sniffd {__version__}", True)
    assert guest.run("sha256sum /etc/sniffd/*") == settings
    assert changes(run_playbook("install", tmp_path, ["sensors"])) == {"guest": 0}


def test_the_playbooks_install_a_new_hub_and_back_both_up(machine, tmp_path):
    assert f"https://{guest.ADDRESS}:9803/" in run_playbook("install", tmp_path).stdout
    run_playbook("backup", tmp_path, ["hubs", "sensors"])
    backups = {path.name.split("-")[1]: ZipFile(path).namelist() for path in (tmp_path / "backups").iterdir()}
    assert backups.keys() == {"hub", "sensor"}
    assert "history.db" in backups["sensor"]
