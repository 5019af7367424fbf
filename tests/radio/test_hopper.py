"""Faults of real drivers that virtual radios do not have, on a simulated driver and clock."""

import errno
from collections import Counter
from types import SimpleNamespace

import pytest

from sniffd.radio import hopper as hopper_module
from sniffd.radio.channel_allocation import ChannelAllocator
from sniffd.radio.health import RadioHealth
from sniffd.radio.hopper import SKIP_SECONDS, Hopper
from sniffd.simulation.propagation import Transmission, radiotap_frame
from tests.support.frames import BODY

CHANNELS = (2412, 2437, 2462)


class Driver:
    def __init__(self, monkeypatch, retune_seconds=0.0, refused=(), ignored=(), overheard=()):
        self.now, self.frequency, self.requests = 0.0, None, Counter()
        self.retune_seconds, self.refused, self.ignored = retune_seconds, refused, ignored
        self.overheard = overheard
        monkeypatch.setattr(hopper_module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.health = RadioHealth(1, CHANNELS)
        self.hopper = Hopper(CHANNELS, self.health)
        self.hopper.start("wlan1", self.tune)

    def tune(self, frequency):
        self.requests[frequency] += 1
        self.now += self.retune_seconds
        if frequency in self.refused:
            raise OSError(errno.EINVAL, "Invalid argument")
        if frequency not in self.ignored:
            self.frequency = frequency

    def listen(self, seconds, channels=None):
        ends = self.now + seconds
        while self.now < ends:
            self.hopper.hop(channels or self.hopper.usable())
            self.now = max(self.now, self.hopper.dwell_ends)
            sent = [
                Transmission(self.now, b"\x02" * 6, 0, mhz, BODY) for mhz in (self.frequency, *self.overheard)
            ]
            self.hopper.observe([radiotap_frame(each, -50) for each in sent], hearing=True)

    def totals(self, name):
        (metric,) = (each for each in self.health.collect() if each.name == f"sniffd_radio_{name}")
        return {label: each.value for each in metric.samples for label in each.labels.values() if each.value}


@pytest.mark.parametrize("retune_seconds", [0, 0.06, 0.13])
def test_a_slow_adapter_still_listens_nine_tenths_of_the_time(monkeypatch, retune_seconds):
    driver = Driver(monkeypatch, retune_seconds)
    driver.listen(300)
    listened = driver.totals("listening_seconds")
    assert sum(listened.values()) == pytest.approx(driver.now - retune_seconds * driver.requests.total())
    assert all(listened[str(channel)] > 0.295 * driver.now for channel in CHANNELS)


def test_a_single_channel_is_tuned_once(monkeypatch):
    driver = Driver(monkeypatch)
    driver.listen(60, channels=[2437])
    assert driver.requests == {2437: 1}


@pytest.mark.parametrize(("quirk", "fault"), [("refused", "channel_refused"), ("ignored", "channel_stuck")])
def test_a_channel_out_of_reach_is_skipped_reported_once_and_tried_again(monkeypatch, caplog, quirk, fault):
    driver = Driver(monkeypatch, **{quirk: [2462]})
    driver.listen(3.5 * SKIP_SECONDS)
    assert driver.hopper.usable() == [2412, 2437]
    assert driver.totals("faults") == {fault: 1}
    (message,) = caplog.messages
    assert "channel 11" in message
    setattr(driver, quirk, [])
    driver.listen(SKIP_SECONDS)
    assert driver.hopper.usable() == list(CHANNELS)


def test_frames_from_a_second_channel_besides_are_no_fault(monkeypatch):
    driver = Driver(monkeypatch, overheard=[2412])
    driver.listen(60)
    assert driver.totals("faults") == {}


def test_adapters_share_channels_by_what_each_can_reach():
    allocator, narrow, wide = ChannelAllocator(), [2412, 2437], [2412, 2437, 5180, 5200]
    assert allocator.allocate(0, wide) == wide
    assert allocator.allocate(1, narrow) == narrow
    assert allocator.allocate(0, wide) == [5180, 5200]
    allocator.allocate(1, [])
    assert allocator.allocate(0, wide) == wide
