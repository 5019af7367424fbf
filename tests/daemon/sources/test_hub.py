"""Mosquitto, sensor processes and `sniffd fuse` on loopback, in real time, on a simulated crowd.

The tests share one site. Each leaves it healthy, and assumes nothing about what ran before.
"""

import json
import secrets
import shutil
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from sniffd.daemon.sources import feed
from sniffd.hub import sensor_state
from sniffd.research.simulation.crowds import steady_crowd
from tests.support.frames import pcap_bytes
from tests.support.leaks import leaks
from tests.support.mosquitto import Mosquitto, SlowLink, Subscriber, needs_mosquitto
from tests.support.program import Daemon, eventually, needs, replay_ticks, sniffd
from tests.support.recorded_sensor import hearing

pytestmark = needs_mosquitto

SENSORS = ("door", "window", "desk")
WINDOW_SECONDS, RECORDED_SECONDS = 12, 600
DEVICES = 'sniffd_devices{room="lab"}'
PATIENCE_SECONDS = 5  # half of a real hub's, after which a sensor is silent or late
OVERSIZED = bytes(1 << 20)
SETTINGS = """
capture = {{ interface = "recorded0", manage = false }}
window = {{ length_seconds = {window}, interval_seconds = 1 }}
filter = {{ min_rssi_dbm = -128 }}
mqtt = {{ host = "127.0.0.1", port = {port}, name = "{name}" }}
fusion = {{ room = "lab", secret_file = "{secret_file}" }}
"""


def be_impatient():
    sensor_state.SILENT_SECONDS = sensor_state.MAX_DELAY_SECONDS = feed.SILENT_SECONDS = PATIENCE_SECONDS


class Site:
    def __init__(self, folder, mosquitto, subscriber, slow_link):
        self.folder, self.mosquitto = folder, mosquitto
        self.subscriber, self.slow_link = subscriber, slow_link
        self.daemons, self.healthy_since = {}, None
        self.heard = steady_crowd(150, time.time(), RECORDED_SECONDS, len(SENSORS))
        for name, frames in zip(SENSORS, self.heard, strict=True):
            (folder / f"{name}.pcap").write_bytes(pcap_bytes(frames))
        for name in ("secret", "other-secret"):
            (folder / name).write_text(secrets.token_hex(32))

    @property
    def hub(self):
        return self.daemons["hub"]

    def start(self, name, *command, port=None, secret="secret", patch=None):
        config, port = self.folder / f"{name}.toml", port or self.mosquitto.port
        config.write_text(
            SETTINGS.format(window=WINDOW_SECONDS, port=port, name=name, secret_file=self.folder / secret)
        )
        if name == "hub":
            config.write_text(f'{config.read_text()}state.folder = "{self.folder / "state"}"')
        arguments = ["--verbose", *command, "--config", config]
        self.daemons[name] = Daemon(arguments, self.folder / f"{name}.log", patch=patch)

    def start_sensor(self, name, hears=None, clock_error=0, **options):
        self.start(name, "run", patch=hearing(self.folder / f"{hears or name}.pcap", clock_error), **options)

    def of(self, sensor, metric, reason=None):
        labels = (f'reason="{reason}",' if reason else "") + f'room="lab",sniffer="{sensor}"'
        return self.hub.metrics().get(f"sniffd_sniffer_{metric}{{{labels}}}")

    def latest(self):
        return json.loads(self.hub.get("/rooms/lab/status.json")[1])["latest"]

    def next_count(self):
        now = time.time()
        return eventually(lambda: (tick := self.latest()) and tick["time"] > now - 4 and tick)["devices"]

    def await_health(self):
        def is_healthy():
            healthy = all(self.of(name, "up") for name in SENSORS)
            self.healthy_since = healthy and (self.healthy_since or time.time())
            return healthy

        eventually(is_healthy, seconds=120)

    def assert_nothing_leaked(self):
        paths = ("/", "/metrics", "/healthz", "/rooms/lab/", "/rooms/lab/status.json")
        texts = [self.hub.get(path)[1] for path in paths] + [daemon.log for daemon in self.daemons.values()]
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
            site.start("hub", "fuse", "--rooms", "lab,hall", patch=be_impatient)
            site.start_sensor("door")
            site.start_sensor("window")
            site.start_sensor("desk", port=slow_link.port)
            site.start_sensor("stranger", hears="door", secret="other-secret")
            site.start_sensor("ahead", hears="door", clock_error=3600)
            yield site
            site.assert_nothing_leaked()  # now that the logs hold every fault, in whatever order they came
        finally:
            for daemon in site.daemons.values():
                daemon.process.kill()
                daemon.process.wait()


@pytest.fixture
def site(shared_site):
    """With all its sensors up, and a count."""
    shared_site.await_health()
    eventually(shared_site.latest)
    return shared_site


def test_the_sensors_still_export_their_own_counts(site):
    for name in SENSORS:
        assert eventually(lambda: site.daemons[name].metrics().get("sniffd_devices"))  # noqa: B023
        assert eventually(lambda: site.daemons[name].metrics()["sniffd_shared_bursts_total"])  # noqa: B023


def test_each_room_has_its_page_and_its_sensor_and_an_unheard_room_has_no_count(site):
    assert 'href="rooms/hall/"' in site.hub.get("/")[1]
    assert site.hub.get("/rooms/lab")[0] == site.hub.get("/rooms/lab/healthz")[0] == 200
    status, text = site.hub.get("/healthz")
    assert (status, text.partition(";")[0]) == (503, "hall: no sensor has been heard")
    assert 'sniffd_devices{room="hall"}' not in site.hub.metrics()
    eventually(
        lambda: json.loads(site.subscriber.latest("sniffd/rooms/lab/state") or "{}").get("devices", 0) > 0
    )
    assert eventually(lambda: site.subscriber.latest("homeassistant/sensor/sniffd-room-hall/devices/config"))
    assert eventually(lambda: site.subscriber.latest("sniffd/rooms/hall/availability")) == b"offline"


@needs("promtool")
def test_promtool_finds_the_metrics_clean(site):
    scrape = site.hub.get("/metrics")[1]
    done = subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_wrong_secret_and_a_wrong_clock_are_named(site):
    eventually(lambda: site.of("stranger", "problem", "wrong_secret"))
    eventually(lambda: site.of("ahead", "problem", "wrong_clock"))
    assert site.of("ahead", "clock_offset_seconds") == pytest.approx(3600, abs=10)
    assert site.of("stranger", "up") == site.of("ahead", "up") == 0
    assert "NTP" in json.loads(site.hub.get("/rooms/lab/status.json")[1])["sniffers"]["ahead"]
    assert "sensor stranger: its secret" in site.hub.log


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


def test_the_fused_count_agrees_with_an_offline_replay(site):
    full_from, live = site.healthy_since + WINDOW_SECONDS + 1, {}

    def four_full_windows():
        if (tick := site.latest()) and tick["time"] > full_from:
            live[tick["time"]] = tick
        return len(live) == 4

    eventually(four_full_windows)
    arguments = ["--config", site.folder / "hub.toml"]
    for name, frames in zip(SENSORS, site.heard, strict=True):
        so_far = site.folder / f"{name}-so-far.pcap"
        so_far.write_bytes(pcap_bytes(frame for frame in frames if frame.time < max(live) + 2))
        arguments += ["--sniffer", f"{name}={so_far}"]
    offline = {tick["time"]: tick for tick in replay_ticks(*arguments)}
    for field in ("devices", "addresses", "bursts"):
        ratios = [tick[field] / offline[end][field] for end, tick in live.items()]
        assert statistics.mean(ratios) == pytest.approx(1, abs=0.1), field


def test_the_count_goes_on_with_one_sensor_silent_and_one_late_and_a_restarted_hub_names_the_dead_one(site):
    """One test, so that the two hubs wait out the same silence."""
    restarts = site.of("window", "restarts_total")
    site.slow_link.delay_seconds = PATIENCE_SECONDS + 2
    assert site.daemons["window"].stop() == 0
    (folder := site.folder / "second").mkdir(exist_ok=True)
    assert "window" in Path(shutil.copy(site.folder / "state/sensors.json", folder)).read_text()
    (config := site.folder / "second.toml").write_text(
        f'mqtt = {{ host = "127.0.0.1", port = {site.mosquitto.port}, home_assistant = false }}\n'
        f'fusion = {{ room = "lab", secret_file = "{site.folder / "secret"}" }}\n'
        f'history.file = "{site.folder / "history.db"}"\nroom = {{ name = "Lab 6", capacity = 24 }}\n'
        f'window.interval_seconds = 1\nstate.folder = "{folder}"'
    )
    second = Daemon(["fuse", "--config", config], site.folder / "second.log", patch=be_impatient)
    try:
        eventually(lambda: site.of("window", "problem", "silent") and site.of("desk", "problem", "late"))
        assert site.next_count() > 0
        eventually(lambda: "Sensor window: nothing is heard" in second.get("/rooms.json")[1])
        eventually(lambda: second.metrics()['sniffd_estimate_warning{reason="radio_missing",room="lab"}'])
        metrics = second.metrics()
        assert metrics['sniffd_room_capacity_people{room="lab"}'] == 24
        assert metrics['sniffd_history_up{room="lab"}'] == 1
    finally:
        site.slow_link.delay_seconds = 0
        site.start_sensor("window")
        assert second.stop() == 0
    assert "Lab 6" in sniffd("report", site.folder / "history.db").stdout
    site.await_health()
    assert site.of("window", "restarts_total") == restarts + 1


def test_the_count_is_absent_during_a_broker_outage_and_then_resumes(site):
    door, dropped = site.daemons["door"], "sniffd_shared_bursts_dropped_total"
    before = door.metrics()[dropped]
    site.mosquitto.stop()
    try:
        eventually(lambda: DEVICES not in site.hub.metrics())
        assert "broker" in site.hub.get("/rooms/lab/healthz")[1]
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
    kinds = {topic.rpartition("/")[2] for topic in retained}
    assert kinds == {"config", "availability", "connection"}


def test_no_output_holds_an_address_an_ssid_or_the_secret(site):
    site.assert_nothing_leaked()


def test_the_hub_stops_cleanly_while_its_broker_hangs(mosquitto, start_daemon, tmp_path):
    (tmp_path / "secret").write_text(secrets.token_hex(32))
    settings = SETTINGS.format(
        window=WINDOW_SECONDS, port=mosquitto.port, name="a", secret_file=tmp_path / "secret"
    )
    (tmp_path / "hub.toml").write_text(settings)
    hub = start_daemon("fuse", "--config", tmp_path / "hub.toml")
    eventually(lambda: hub.metrics().get("sniffd_mqtt_connected"))
    mosquitto.process.send_signal(signal.SIGSTOP)
    assert hub.stop() == 0
    assert "Traceback" not in hub.log
