import signal
import socket
import subprocess
from pathlib import Path

import pytest

from sniffd.daemon.sources import capture_loop
from tests.support.leaks import distinctive_frames, leaks
from tests.support.live_daemon import await_metric, probes
from tests.support.program import SNIFFD, assert_refused, eventually, needs, sniffd
from tests.support.tap import BEACON, NAME, Tap, set_link


def test_frames_become_a_count_and_nothing_else(tap, start_live):
    daemon, frames = start_live(), distinctive_frames(seconds=30, phones=8)
    tap.send(*(frame.data for frame in frames))
    await_metric(daemon, "window_addresses", 8)
    await_metric(daemon, "probe_requests_total", 3 * 8 * 3)
    await_metric(daemon, 'frames_dropped_total{reason="malformed"}', 3)
    assert daemon.metrics()["sniffd_devices"] > 0
    outputs = [daemon.get(path)[1] for path in ("/metrics", "/status.json", "/healthz", "/")]
    assert daemon.stop() == 0
    assert leaks("".join(outputs) + daemon.log, frames) == []


def test_an_outage_is_not_an_empty_room_and_capture_resumes(tap, start_live):
    daemon = start_live()
    outages = [
        (tap.unplug, tap.plug_in, "missing", "there is no interface mon0"),
        (lambda: set_link(NAME, "down"), lambda: set_link(NAME, "up"), "link_down", "mon0 is down"),
    ]
    for number, (cause, cure, fault, reason) in enumerate(outages, 1):
        cause()
        eventually(lambda reason=reason: reason in daemon.get("/healthz")[1])
        assert daemon.get("/healthz")[0] == 503
        assert "sniffd_devices" not in daemon.metrics()
        assert daemon.log.count(reason) == 1
        await_metric(daemon, f'radio_faults_total{{fault="{fault}"}}', 1)
        cure()
        await_metric(daemon, "capture_up", 1)
        tap.send(*probes(1, first=number))
        await_metric(daemon, "window_addresses", number)


def be_impatient():
    capture_loop.DEAF_SECONDS = 3


def test_silence_is_deafness_until_a_beacon_is_heard(tap, settings_file, start_daemon):
    daemon = start_daemon("run", "--config", settings_file, patch=be_impatient)
    eventually(lambda: "deaf" in daemon.get("/healthz")[1])
    assert "sniffd_devices" not in daemon.metrics()
    eventually(lambda: tap.send(BEACON) or daemon.metrics().get("sniffd_devices") == 0)


def test_two_adapters_feed_one_count_and_either_suffices(tap, settings_file, start_daemon):
    second = Tap("mon1")
    daemon = start_daemon("run", "--config", settings_file, "--interface", "mon0,mon1")
    await_metric(daemon, "radio_adapters_up", 2)
    tap.send(*probes(2))
    second.send(*probes(2, first=2))
    await_metric(daemon, "window_addresses", 3)
    second.unplug()
    await_metric(daemon, "radio_adapters_up", 1)
    assert daemon.metrics()["sniffd_capture_up"] == 1


@pytest.mark.parametrize(
    ("interface", "reason"),
    [("wlan7", "there is no interface wlan7; plug the adapter in"), ("lo", "lo is not a Wi-Fi adapter")],
)
def test_it_says_what_it_waits_for(network, start_daemon, interface, reason):
    daemon = start_daemon("run", "--interface", interface)
    eventually(lambda: reason in daemon.get("/healthz")[1])
    daemon.process.send_signal(signal.SIGINT)
    assert daemon.process.wait(30) == 0
    assert reason in daemon.log


@needs("setpriv")
def test_missing_privileges_are_named(network):
    command = ["setpriv", "--bounding-set=-net_raw,-net_admin", "--inh-caps=-all", *SNIFFD, "run"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert_refused(done, "CAP_NET_RAW and CAP_NET_ADMIN", "sudo")


def test_a_port_in_use_is_named(network):
    with socket.create_server(("127.0.0.1", 9802)):
        assert_refused(sniffd("run"), "127.0.0.1:9802", "in use", "--listen")


def test_no_thread_pool_is_started(tap, start_live, monkeypatch):
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(pool, raising=False)
    daemon = start_live(prefix=["env"])  # started anew, so that it loads numpy itself
    tap.send(*probes(300))
    await_metric(daemon, "window_addresses", 300)
    own_threads = ("main", "log", "http", "capture", "estimation", "chores", "notifications")
    eventually(lambda: len(list(Path(f"/proc/{daemon.process.pid}/task").iterdir())) == len(own_threads))
