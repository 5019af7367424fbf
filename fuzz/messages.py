"""Fuzzes what a hub reads: pip install atheris; python -m fuzz.messages -max_total_time=600"""

import logging
import math
import secrets
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sniffd.hub", "sniffd.daemon.sources"]):
    from sniffd.capture.frames.records import Signature
    from sniffd.counting.window.bursts import Burst
    from sniffd.daemon.sources.feed import SensorFeed
    from sniffd.hub.messages import Batch, bursts_topic, pack_batch, seal_message
    from sniffd.hub.sensor_state import ClockReading
    from sniffd.settings import Settings

SECRET, SETTINGS, START = secrets.token_bytes(32), Settings(), 1.8e9
TOPICS = [bursts_topic("lab", name) for name in ("door", "desk")]
SEPARATOR = b"\nnext\n"


def check(content):
    """Each part of the input reaches a room as it is, then sealed, so that it gets past the cipher."""
    seconds = 0
    feed = SensorFeed("lab", SETTINGS, SECRET, lambda: True, lambda: ClockReading(seconds, START + seconds))
    parts = content.split(SEPARATOR)
    for seconds, part in enumerate(parts):
        topic = TOPICS[seconds % 2]
        feed.receive(topic, part)
        feed.receive(topic, seal_message(part, topic, SECRET))
    assert sum(health.messages for health in feed.sensors().values()) == 2 * len(parts)
    if (pending := feed.room.counter.prepare_tick(seconds, 0)) and feed.room.counter.totals.probes:
        with feed.room.counter.feeding() as pipeline:
            assert 0 <= pipeline.count(pending).devices < math.inf


def seeds():
    def batch(second):
        burst = Burst(
            second - 0.9, second - 0.8, 3, second, 0, True, 0, 1, -60.0, 0.02, Signature(*range(12))
        )
        return pack_batch(Batch(1, second, START + second, second, True, False, [burst] * (second // 2)))

    return [seal_message(batch(2), TOPICS[0], SECRET), batch(2), SEPARATOR.join(map(batch, range(6)))]


def main():
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
