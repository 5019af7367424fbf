"""Mosquitto, sniffer processes and `sniffd fuse` on loopback, in real time, on a simulated crowd.

The tests share one site. Each leaves it healthy, and assumes nothing about what ran before.
"""

import json
import secrets
import signal
import statistics
import subprocess
import sys
import time

import pytest

from sniffd.research.simulation.crowds import steady_crowd
from tests.support.frames import pcap_bytes
from tests.support.leaks import leaks
from tests.support.mosquitto import Mosquitto, SlowLink, Subscriber, needs_mosquitto
from tests.support.program import Daemon, eventually, needs, replay_ticks, sniffd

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
    def __init__(self, folder, mosquitto, subscriber, slow_link):
        self.folder, self.mosquitto, self.subscriber, self.slow_link = (
            folder,
            mosquitto,
            subscriber,
            slow_link,
        )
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

    def assert_nothing_leaked(self):
        paths = ("/", "/metrics", "/healthz", "/rooms/lab/", "/rooms/lab/status.json")
        texts = [self.fuser.get(path)[1] for path in paths] + [daemon.log for daemon in self.daemons.values()]
        sent = [message for message in list(self.subscriber.messages) if message.payload != OVERSIZED]
        messages = [message.topic.encode() + message.payload for message in sent]
        everything = b"\n".join([*map(str.encode, texts), *messages])
        assert leaks(everything, [frame for frame in self.heard[0] if frame.time < time.time()]) == []
        assert (self.folder / "secret").read_bytes() not in everything


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        Mosquitto(folder) as mosquitto,
        Subscriber(mosquitto.port) as subscriber,
        SlowLink(mosquitto.port) as slow_link,
    ):
        site = Site(folder, mosquitto, subscriber, slow_link)
        try:
            site.start("fuser", "fuse", "--rooms", "lab,hall")
            site.start_sniffer("door")
            site.start_sniffer("window")
            site.start_sniffer("desk", port=slow_link.port)
            site.start_sniffer("stranger", hears="door", secret="other-secret")
            site.start_sniffer("ahead", hears="door", clock_error=3600)
            yield site
            site.assert_nothing_leaked()  # now that the logs hold every fault, in whatever order they came
        finally:
            for daemon in site.daemons.values():
                daemon.process.kill()
                daemon.process.wait()


@pytest.fixture
def site(shared_site):
    """With all its sniffers up, and a count."""
    shared_site.await_health()
    eventually(shared_site.latest)
    return shared_site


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
        ratios = [tick[field] / offline[end][field] for end, tick in live.items()]
        assert statistics.mean(ratios) == pytest.approx(1, abs=0.1), field


def test_the_sniffers_still_export_their_own_counts(site):
    for name in SNIFFERS:
        assert eventually(lambda: site.daemons[name].metrics().get("sniffd_devices"))  # noqa: B023
        assert eventually(lambda: site.daemons[name].metrics()["sniffd_shared_bursts_total"])  # noqa: B023


def test_each_room_has_its_page_and_its_sensor_and_an_unheard_room_has_no_count(site):
    assert 'href="rooms/hall/"' in site.fuser.get("/")[1]
    assert site.fuser.get("/rooms/lab")[0] == site.fuser.get("/rooms/lab/healthz")[0] == 200
    status, text = site.fuser.get("/healthz")
    assert (status, text.partition(";")[0]) == (503, "hall: no sensor has been heard")
    assert 'sniffd_devices{room="hall"}' not in site.fuser.metrics()
    assert json.loads(eventually(lambda: site.subscriber.latest("sniffd/rooms/lab/state")))["devices"] > 0
    assert eventually(lambda: site.subscriber.latest("homeassistant/sensor/sniffd-room-hall/devices/config"))
    assert eventually(lambda: site.subscriber.latest("sniffd/rooms/hall/availability")) == b"offline"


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
    for message in (site.subscriber.payloads(topic)[0], b"rubbish", OVERSIZED):
        site.subscriber.publish(topic, message)
    for reason in ("replayed", "malformed", "oversized"):
        assert eventually(lambda: site.of("door", "messages_dropped_total", reason)) == 1  # noqa: B023

    def repeat_the_latest():
        site.subscriber.publish(topic, site.subscriber.latest(topic))
        return site.of("door", "messages_dropped_total", "duplicate")

    eventually(repeat_the_latest)
    assert site.of("door", "up") == 1


def test_the_count_goes_on_with_one_sniffer_silent_and_one_late_and_after_a_restart(site):
    restarts = site.of("window", "restarts_total")
    assert site.daemons["window"].stop() == 0
    site.slow_link.delay_seconds = 12
    eventually(lambda: site.of("window", "problem", "silent") and site.of("desk", "problem", "late"))
    assert site.next_count() > 0
    site.slow_link.delay_seconds = 0
    site.start_sniffer("window")
    site.await_health()
    assert site.of("window", "restarts_total") == restarts + 1


def test_a_restarted_fuser_names_a_sniffer_that_died_before(site):
    eventually(lambda: site.subscriber.latest("sniffd/roster/lab/window"))
    config = site.folder / "second.toml"
    config.write_text(
        f'mqtt = {{ host = "127.0.0.1", port = {site.mosquitto.port}, home_assistant = false }}\n'
        f'fusion = {{ room = "lab", secret_file = "{site.folder / "secret"}" }}\n'
        f'history.file = "{site.folder / "history.db"}"\nroom = {{ name = "Lab 6", capacity = 24 }}\n'
        "window.interval_seconds = 2"
    )
    assert site.daemons["window"].stop() == 0
    second = Daemon(["fuse", "--config", config], site.folder / "second.log")
    try:
        eventually(lambda: "Sensor window: nothing is heard" in second.get("/rooms.json")[1])
        eventually(lambda: second.metrics()['sniffd_estimate_warning{reason="radio_missing",room="lab"}'])
        metrics = second.metrics()
        assert metrics['sniffd_room_capacity_people{room="lab"}'] == 24
        assert metrics['sniffd_history_up{room="lab"}'] == 1
    finally:
        site.start_sniffer("window")
        assert second.stop() == 0
    assert "Lab 6" in sniffd("report", site.folder / "history.db").stdout


def test_the_count_is_absent_during_a_broker_outage_and_then_resumes(site):
    door, dropped = site.daemons["door"], "sniffd_shared_bursts_dropped_total"
    before = door.metrics()[dropped]
    site.mosquitto.stop()
    try:
        eventually(lambda: DEVICES not in site.fuser.metrics())
        assert "broker" in site.fuser.get("/rooms/lab/healthz")[1]
        assert door.metrics()["sniffd_devices"] > 0
        assert door.metrics()[dropped] > before
    finally:
        site.mosquitto.start()
    site.await_health()
    eventually(site.next_count)


def test_no_burst_is_retained(site):
    with Subscriber(site.mosquitto.port) as early:  # after an outage, the broker is empty until this comes
        eventually(lambda: early.latest("sniffd/rooms/lab/connection") == b"online")
    with Subscriber(site.mosquitto.port) as late:
        eventually(lambda: late.latest("sniffd/bursts/lab/door"))
    retained = {message.topic for message in late.messages if message.retain}
    kinds = {topic.rpartition("/")[2] for topic in retained if not topic.startswith("sniffd/roster/")}
    assert kinds == {"config", "availability", "connection"}


def test_no_output_holds_an_address_an_ssid_or_the_secret(site):
    site.assert_nothing_leaked()


def test_the_fuser_stops_cleanly_while_its_broker_hangs(mosquitto, start_daemon, tmp_path):
    (tmp_path / "secret").write_text(secrets.token_hex(32))
    settings = SETTINGS.format(
        window=WINDOW_SECONDS, port=mosquitto.port, name="a", secret_file=tmp_path / "secret"
    )
    (tmp_path / "fuser.toml").write_text(settings)
    fuser = start_daemon("fuse", "--config", tmp_path / "fuser.toml")
    eventually(lambda: fuser.metrics().get("sniffd_mqtt_connected"))
    mosquitto.process.send_signal(signal.SIGSTOP)
    assert fuser.stop() == 0
    assert "Traceback" not in fuser.log
