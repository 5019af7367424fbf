"""Sensors and a hub's room in one process, on a simulated clock and with no broker between them."""

from collections import deque
from functools import lru_cache

from sniffd.capture.frames.decode import decode_all
from sniffd.core.tick import FrameTotals
from sniffd.counting.pipeline import Pipeline
from sniffd.daemon.sources.feed import SETTLE_SECONDS, SensorFeed
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import bursts_topic
from sniffd.hub.roster import Roster
from sniffd.hub.sender import BurstSender
from sniffd.hub.sensor_state import ClockReading

SECRET = b"0123456789abcdef" * 4


@lru_cache(30_000)  # most tests of a file play the same crowd
def _decoded(frame):
    (heard,) = decode_all([frame], data_frames=True)
    return heard


class Sensor:
    def __init__(self, site, name, frames, secret=SECRET, clock_error=0.0):
        self.clock_error, self.delay, self.capture_up = clock_error, 0, True
        self.topic = bursts_topic("lab", name)
        self.sent = []
        self._site, self._booted = site, site.now - 100 * len(name)
        self._frames = deque(frame for frame in frames if frame.time >= site.now)
        self._on_the_way = deque()
        self._sender = BurstSender(self._publish, self.topic, secret, site.settings.capture.data_frames)
        tokenizer = RoomTokenizer(secret, "lab", lambda: site.now + self.clock_error)
        self._pipeline = Pipeline(site.settings, FrameTotals(), 1, tokenizer, self._sender.queue)

    def catch_up(self, now):
        while self._frames and self._frames[0].time <= now:
            heard = _decoded(self._frames.popleft())
            if self.capture_up:
                self._pipeline.ingest(heard._replace(time=heard.time - self._booted))
        self._pipeline.flush(now - self._booted)
        self._sender.send(self.capture_up, now - self._booted, now + self.clock_error)
        while self._on_the_way and self._on_the_way[0][0] + self.delay <= now:
            self._site.feed.receive(self.topic, self._on_the_way.popleft()[1])

    def _publish(self, _topic, message):
        if self._site.broker_up:
            self.sent.append(message)
            self._on_the_way.append((self._site.now, message))
        return self._site.broker_up


class Site:
    def __init__(self, settings, now, folder=None):
        self.settings, self.now, self.broker_up, self._folder = settings, now, True, folder
        self.sensors, self.ticks = {}, {}
        self.restart_hub()

    def restart_hub(self):
        def clock():
            return ClockReading(self._monotonic(), self.now)

        self.roster = Roster(self._folder)
        self.roster.load(self.now)
        self.feed = SensorFeed("lab", self.settings, SECRET, lambda: self.broker_up, clock, self.roster)
        self.room = self.feed.room

    def start(self, name, frames=(), **faults):
        """A sensor of that name that is running already is replaced."""
        self.sensors[name] = Sensor(self, name, frames, **faults)
        return self.sensors[name]

    def run(self, seconds):
        """Returns the tick that the outputs would show then."""
        for _ in range(seconds):
            self.now += 1
            for sensor in self.sensors.values():
                sensor.catch_up(self.now)
            self.roster.save_if_due(self._monotonic())
            unix_time = round(self.now - SETTLE_SECONDS)
            if unix_time % self.settings.window.interval_seconds == 0:
                if pending := self.room.counter.prepare_tick(self._monotonic() - SETTLE_SECONDS, unix_time):
                    self.room.counter.count(pending)
                self.ticks[unix_time] = self.room.status().tick
        return self.room.status().tick

    def problems(self):
        return {
            name: health.problem for name, health in self.feed.sensors().items() if name and health.problem
        }

    def dropped(self, name):
        return dict(self.feed.sensors()[name].dropped)

    def _monotonic(self):
        return self.now - 1.7e9
