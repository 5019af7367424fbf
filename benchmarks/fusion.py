"""What a sniffer sends, and what a hub of 50 rooms takes: python -m benchmarks.fusion

A real `sniffd fuse` and Mosquitto run in real time, on simulated phones. Filling the window takes five
minutes, and the measurement one more.
"""

import argparse
import os
import secrets
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from statistics import median

from sniffd.capture.frames.decode import decode
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.daemon.sources.feed import SETTLE_SECONDS
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import bursts_topic
from sniffd.hub.sender import BurstSender
from sniffd.outputs.mqtt.broker import Broker
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings import Settings
from tests.support.mosquitto import Mosquitto
from tests.support.program import Daemon, eventually

MEASURED_SECONDS, SCRAPE_SECONDS = 60, 15
MQTT_HEADER_BYTES, OVERVIEWS = 5, 20
INTERVAL_SECONDS = Settings().window.interval_seconds


class Sniffer:
    """Hears one crowd and reports it to every room, which the fuser cannot tell from as many crowds."""

    def __init__(self, name, frames, rooms, secret, broker):
        self.bytes_per_room = 0
        self._frames, self._broker = deque(frames), broker
        self._senders = [BurstSender(self._publish, bursts_topic(room, name), secret) for room in rooms]
        self._pipeline = Pipeline(Settings(), FrameTotals(), 1, RoomTokenizer(secret, "all"), self._queue)

    def catch_up(self):
        now = time.monotonic()
        while self._frames and self._frames[0].time <= now:
            self._pipeline.ingest(decode(self._frames.popleft()))
        self._pipeline.flush(now)
        for sender in self._senders:
            sender.send(True, time.monotonic(), time.time())

    def _queue(self, bursts):
        for sender in self._senders:
            sender.queue(bursts)

    def _publish(self, topic, message):
        self.bytes_per_room += (MQTT_HEADER_BYTES + len(topic) + len(message)) / len(self._senders)
        return self._broker.publish(topic, message)


def run(seconds, sniffers, fuser):
    """Returns the fuser's last metrics, with what was sent to it, the time, and its latest tick's delay."""
    started, delays = time.monotonic(), []
    for second in range(1, seconds + 1):
        time.sleep(max(0, started + second - time.monotonic()))
        for sniffer in sniffers:
            sniffer.catch_up()
        if second % SCRAPE_SECONDS == 0:
            metrics = fuser.metrics()
            published = filter(None, series(metrics, "sniffd_last_estimate_timestamp_seconds"))
            delays += [(at - SETTLE_SECONDS) % INTERVAL_SECONDS for at in published]
    sent = sum(sniffer.bytes_per_room for sniffer in sniffers)
    return metrics | {"sent": sent, "time": time.monotonic(), "delay": max(delays)}


def time_overview(fuser):
    """The page and its data. The processor's time includes the counting meanwhile."""
    seconds, before = [], fuser.metrics()["process_cpu_seconds_total"]
    for _ in range(OVERVIEWS):
        started = time.monotonic()
        if [fuser.get(path)[0] for path in ("/", "/overview.json")] != [200, 200]:
            raise SystemExit("the overview failed")
        seconds.append(time.monotonic() - started)
    cpu = (fuser.metrics()["process_cpu_seconds_total"] - before) / OVERVIEWS
    print(f"the overview: {cpu:.3f} s of the processor, and a median of {median(seconds):.3f} s by the clock")


def series(metrics, name):
    return [value for key, value in metrics.items() if key.partition("{")[0] == name]


def skipped_ticks(metrics):
    """Since 1970, in all rooms. Only its rise says anything."""
    published = series(metrics, "sniffd_last_estimate_timestamp_seconds")
    due = sum((at - SETTLE_SECONDS) // INTERVAL_SECONDS for at in published)
    return due - sum(series(metrics, "sniffd_estimates_total"))


def report(before, after, options):
    def rate(name):
        return (sum(series(after, name)) - sum(series(before, name))) / (after["time"] - before["time"])

    counts, load = series(after, "sniffd_devices"), rate("process_cpu_seconds_total")
    refused = sum(series(after, "sniffd_sniffer_messages_dropped_total"))
    if len(counts) < options.rooms or refused:
        raise SystemExit(
            f"the fuser fell behind: {len(counts)} rooms counted, {refused:.0f} messages refused"
        )
    print(f"{options.rooms} rooms of {options.phones} simulated phones and {options.sniffers} sniffers each")
    print(f"counted: {min(counts):.0f} to {max(counts):.0f} devices")
    print(f"bursts in a window: {max(series(after, 'sniffd_window_bursts')):.0f}")
    print(f"one sniffer sends: {rate('sent') / options.sniffers:.0f} bytes/s of MQTT, without TCP and TLS")
    print(f"the fuser takes: {load:.1%} of a core, {after['process_resident_memory_bytes'] / 2**20:.0f} MiB")
    print(f"of which estimating, by the clock: {rate('sniffd_estimate_seconds_total'):.1%}")
    skipped = skipped_ticks(after) - skipped_ticks(before)
    print(f"ticks skipped: {skipped:.0f}; the slowest came {after['delay']:.1f} s after it was due")
    print(f"rooms per core, scaled up from that: {options.rooms / load:.0f}")


def measure(options, folder, port):
    rooms, secret = [f"room-{number}" for number in range(options.rooms)], secrets.token_hex(32).encode()
    (folder / "secret").write_bytes(secret)
    for number, room in enumerate(rooms):
        (folder / f"{room}.toml").write_text(f"room = {{ floor = {number // 10}, capacity = 120 }}")
    entries = [f"{room}={folder / room}.toml" for room in rooms]
    (folder / "fuser.toml").write_text(
        f'history = {{ file = "{folder / "hub.db"}" }}\n'
        f'mqtt = {{ host = "127.0.0.1", port = {port} }}\n'
        f'fusion = {{ rooms = {entries}, secret_file = "{folder / "secret"}" }}\n'
    )
    settings = Settings.model_validate({"mqtt": {"host": "127.0.0.1", "port": port}})
    broker, stop = Broker(settings.mqtt), threading.Event()
    threading.Thread(target=broker.serve, args=[stop]).start()
    fuser = Daemon(["fuse", "--config", folder / "fuser.toml"], folder / "fuser.log", prefix=["env"])
    os.sched_setaffinity(fuser.process.pid, {max(os.sched_getaffinity(0))})  # one core, for all its threads
    try:
        eventually(lambda: broker.connected and fuser.metrics().get("sniffd_mqtt_connected"))
        filling = settings.window.length_seconds
        heard = steady_crowd(options.phones, time.monotonic(), 2 * filling, options.sniffers)
        sniffers = [Sniffer(f"sniffer-{n}", frames, rooms, secret, broker) for n, frames in enumerate(heard)]
        report(run(filling, sniffers, fuser), run(MEASURED_SECONDS, sniffers, fuser), options)
        time_overview(fuser)
    finally:
        stop.set()
        fuser.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--rooms", 50), ("--phones", 100), ("--sniffers", 3)):
        parser.add_argument(name, type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as mosquitto:
        measure(options, Path(folder), mosquitto.port)


if __name__ == "__main__":
    main()
