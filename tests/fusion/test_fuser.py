"""Mosquitto, sniffer processes and `sniffd fuse` on loopback, in real time, on a simulated crowd.

The tests share one site. Each but the last leaves it as it found it.
"""

import json
import secrets
import signal
import statistics
import subprocess
import sys
import time

import pytest

from sniffd.simulation.crowds import steady_crowd
from tests.support.frames import pcap_bytes
from tests.support.leaks import leaks
from tests.support.mosquitto import Bystander, Mosquitto, SlowLink, needs_mosquitto
from tests.support.program import Daemon, eventually, needs, replay_ticks

pytestmark = needs_mosquitto

SNIFFERS = ("door", "window", "desk")
WINDOW_SECONDS, RECORDED_SECONDS = 12, 600
DEVICES = 'sniffd_devices{room="lab"}'
OVERSIZED = bytes(1 << 20)
SETTINGS = """
capture = {{ interface = "recorded0", manage = false }}
window = {{ length_seconds = {window}, interval_seconds = 2 }}
filter = {{ min_rssi_dbm = -128 }}
mqtt = {{ host = "127.0.0.1", port = {port}, name = "{name}" }}
fusion = {{ room = "lab", secret_file = "{secret_file}" }}
"""


class Site:
    def __init__(self, folder, mosquitto, bystander, slow_link):
        self.folder, self.mosquitto, self.bystander, self.slow_link = folder, mosquitto, bystander, slow_link
        self.daemons = {}
        self.heard = steady_crowd(150, time.time(), RECORDED_SECONDS, len(SNIFFERS))
        for name, frames in zip(SNIFFERS, self.heard, strict=True):
            (folder / f"{name}.pcap").write_bytes(pcap_bytes(frames))
        for name in ("secret", "other-secret"):
            (folder / name).write_text(secrets.token_hex(32))

    @property
    def fuser(self):
        return self.daemons["fuser"]

    def start(self, name, *command, port=None, secret="secret", prefix=()):
        config, port = self.folder / f"{name}.toml", port or self.mosquitto.port
        config.write_text(
            SETTINGS.format(window=WINDOW_SECONDS, port=port, name=name, secret_file=self.folder / secret)
        )
        arguments = ["--verbose", *command, "--config", config]
        self.daemons[name] = Daemon(arguments, self.folder / f"{name}.log", prefix)

    def start_sniffer(self, name, hears=None, clock_error=0, **options):
        capture = self.folder / f"{hears or name}.pcap"
        prefix = [sys.executable, "-m", "tests.support.recorded_sniffer", capture, str(clock_error)]
        self.start(name, "run", prefix=prefix, **options)

    def of(self, sniffer, metric, reason=None):
        labels = (f'reason="{reason}",' if reason else "") + f'room="lab",sniffer="{sniffer}"'
        return self.fuser.metrics().get(f"sniffd_sniffer_{metric}{{{labels}}}")

    def latest(self):
        return json.loads(self.fuser.get("/rooms/lab/status.json")[1])["latest"]

    def next_count(self):
        now = time.time()
        return eventually(lambda: (tick := self.latest()) and tick["time"] > now - 4 and tick)["devices"]

    def await_health(self):
        eventually(lambda: all(self.of(name, "up") for name in SNIFFERS), seconds=120)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        Mosquitto(folder) as mosquitto,
        Bystander(mosquitto.port) as bystander,
        SlowLink(mosquitto.port) as slow_link,
    ):
        site = Site(folder, mosquitto, bystander, slow_link)
        try:
            site.start("fuser", "fuse", "--rooms", "lab,hall")
            site.start_sniffer("door")
            site.start_sniffer("window")
            site.start_sniffer("desk", port=slow_link.port)
            site.start_sniffer("stranger", hears="door", secret="other-secret")
            site.start_sniffer("ahead", hears="door", clock_error=3600)
            site.await_health()
            yield site
        finally:
            for daemon in site.daemons.values():
                daemon.process.kill()
                daemon.process.wait()


def test_the_fused_count_agrees_with_an_offline_replay(site):
    full_from, live = time.time() + WINDOW_SECONDS + 1, {}

    def four_full_windows():
        if (tick := site.latest()) and tick["time"] > full_from:
            live[tick["time"]] = tick
        return len(live) == 4

    eventually(four_full_windows)
    arguments = ["--config", site.folder / "fuser.toml"]
    for name, frames in zip(SNIFFERS, site.heard, strict=True):
        so_far = site.folder / f"{name}-so-far.pcap"
        so_far.write_bytes(pcap_bytes(frame for frame in frames if frame.time < max(live) + 2))
        arguments += ["--sniffer", f"{name}={so_far}"]
    offline = {tick["time"]: tick for tick in replay_ticks(*arguments)}
    for field in ("devices", "addresses", "bursts"):
        ratios = [tick[field] / offline[label][field] for label, tick in live.items()]
        assert statistics.mean(ratios) == pytest.approx(1, abs=0.1), field


def test_the_sniffers_still_export_their_own_counts(site):
    for name in SNIFFERS:
        assert eventually(lambda: site.daemons[name].metrics().get("sniffd_devices"))  # noqa: B023
        assert site.daemons[name].metrics()["sniffd_shared_bursts_total"] > 0


def test_each_room_has_its_page_and_its_sensor_and_an_unheard_room_has_no_count(site):
    site.next_count()
    assert 'href="rooms/hall/"' in site.fuser.get("/")[1]
    assert site.fuser.get("/rooms/lab")[0] == site.fuser.get("/rooms/lab/healthz")[0] == 200
    status, text = site.fuser.get("/healthz")
    assert (status, text.partition(";")[0]) == (503, "hall: no sniffer has been heard")
    assert 'sniffd_devices{room="hall"}' not in site.fuser.metrics()
    assert json.loads(eventually(lambda: site.bystander.latest("sniffd/rooms/lab/state")))["devices"] > 0
    assert site.bystander.latest("homeassistant/sensor/sniffd-room-hall/devices/config")
    assert site.bystander.latest("sniffd/rooms/hall/availability") == b"offline"


@needs("promtool")
def test_promtool_finds_the_metrics_clean(site):
    scrape = site.fuser.get("/metrics")[1]
    done = subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_wrong_secret_and_a_wrong_clock_are_named(site):
    eventually(lambda: site.of("stranger", "problem", "wrong_secret"))
    eventually(lambda: site.of("ahead", "problem", "wrong_clock"))
    assert site.of("ahead", "clock_offset_seconds") == pytest.approx(3600, abs=10)
    assert site.of("stranger", "up") == site.of("ahead", "up") == 0
    assert "NTP" in json.loads(site.fuser.get("/rooms/lab/status.json")[1])["sniffers"]["ahead"]
    assert "sniffer stranger: its secret" in site.fuser.log


def test_bad_messages_are_counted_and_dropped(site):
    topic = "sniffd/bursts/lab/door"
    for message in (site.bystander.payloads(topic)[0], b"rubbish", OVERSIZED):
        site.bystander.publish(topic, message)
    for reason in ("replayed", "malformed", "oversized"):
        assert eventually(lambda: site.of("door", "messages_dropped_total", reason)) == 1  # noqa: B023

    def repeat_the_latest():
        site.bystander.publish(topic, site.bystander.latest(topic))
        return site.of("door", "messages_dropped_total", "duplicate")

    eventually(repeat_the_latest)
    assert site.of("door", "up") == 1


def test_the_count_goes_on_with_one_sniffer_silent_and_one_late_and_after_a_restart(site):
    assert site.daemons["window"].stop() == 0
    site.slow_link.delay_seconds = 12
    eventually(lambda: site.of("window", "problem", "silent") and site.of("desk", "problem", "late"))
    assert site.next_count() > 0
    site.slow_link.delay_seconds = 0
    site.start_sniffer("window")
    site.await_health()
    assert site.of("window", "restarts_total") == 1


def test_the_count_is_absent_during_a_broker_outage_and_then_resumes(site):
    site.mosquitto.stop()
    eventually(lambda: DEVICES not in site.fuser.metrics())
    assert "broker" in site.fuser.get("/rooms/lab/healthz")[1]
    own = site.daemons["door"].metrics()
    assert own["sniffd_devices"] > 0
    assert own["sniffd_shared_bursts_dropped_total"] > 0
    site.mosquitto.start()
    site.await_health()
    eventually(site.next_count)


def test_no_observation_is_retained(site):
    with Bystander(site.mosquitto.port) as late:
        eventually(lambda: late.latest("sniffd/bursts/lab/door"))
    retained = {message.topic.rpartition("/")[2] for message in late.messages if message.retain}
    assert retained <= {"config", "availability", "connection"}


def test_no_output_holds_an_address_an_ssid_or_the_secret(site):
    paths = ("/", "/metrics", "/healthz", "/rooms/lab/", "/rooms/lab/status.json")
    texts = [site.fuser.get(path)[1] for path in paths] + [daemon.log for daemon in site.daemons.values()]
    sent = [message for message in list(site.bystander.messages) if message.payload != OVERSIZED]
    messages = [message.topic.encode() + message.payload for message in sent]
    everything = b"\n".join([*map(str.encode, texts), *messages])
    assert leaks(everything, [frame for frame in site.heard[0] if frame.time < time.time()]) == []
    assert (site.folder / "secret").read_bytes() not in everything


def test_the_fuser_stops_cleanly_while_its_broker_hangs(site):
    site.mosquitto.process.send_signal(signal.SIGSTOP)
    assert site.fuser.stop() == 0
    site.mosquitto.process.send_signal(signal.SIGCONT)
    assert "Traceback" not in site.fuser.log
