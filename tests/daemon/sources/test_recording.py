"""A building with no radios: a replay and the demo feed a hub as a sensor does."""

import pytest

from sniffd.core.version import __version__
from tests.support.frames import pcap_bytes, probe_frame
from tests.support.hub import hub_settings
from tests.support.mosquitto import needs_mosquitto
from tests.support.program import eventually

pytestmark = needs_mosquitto


@pytest.fixture
def start(tmp_path, mosquitto, start_daemon):
    (tmp_path / "room.pcap").write_bytes(pcap_bytes(probe_frame(n / 2, address=n % 3) for n in range(6)))
    settings = 'fusion.room = "lab"\nwindow.interval_seconds = 1\nfilter.min_rssi_dbm = -128'
    config = hub_settings(tmp_path, settings, port=mosquitto.port, name="door", home_assistant=False)
    return lambda *command: start_daemon(*command, "--config", config)


def test_a_looped_replay_feeds_a_hub_and_says_what_it_is(start, tmp_path):
    hub = start("fuse")
    start("replay", tmp_path / "room.pcap", "--loop")
    eventually(lambda: hub.metrics().get('sniffd_window_addresses{room="lab"}') == 3)
    assert hub.metrics()['sniffd_devices{room="lab"}'] > 0
    assert hub.metrics()[f'sniffd_sniffer_info{{room="lab",sniffer="door",version="{__version__}"}}'] == 1


def test_the_demo_feeds_a_hub(start):
    hub, demo = start("fuse"), start("demo")
    eventually(lambda: hub.metrics().get('sniffd_devices{room="lab"}'))
    assert "runs in real time" in demo.log


def test_a_faster_replay_says_that_it_sends_nothing(start, tmp_path):
    replay = start("replay", tmp_path / "room.pcap", "--speed", "2")
    eventually(replay.metrics)
    assert "nothing is sent to the hub" in replay.log
    assert "sniffd_shared_bursts_total" not in replay.metrics()
