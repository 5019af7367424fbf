"""Faults of real drivers that virtual radios do not have, on a simulated driver and clock."""

import errno
import itertools
import struct
from collections import Counter
from types import SimpleNamespace

import pytest

from sniffd.capture.frames.records import Frame, LinkType
from sniffd.capture.radio import hopper as hopper_module
from sniffd.capture.radio.channel_allocation import ChannelAllocator
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.hopper import SKIP_SECONDS, Hopper
from sniffd.core.channels import channel_name
from tests.support.frames import BODY, dot11, radiotap

CHANNELS = (2412, 2437, 2462)


class Driver:
    def __init__(self, monkeypatch, retune_seconds=0.0, refused=(), ignored=(), overheard=(), echoes=False):
        self.now, self.frequency, self.requests = 0.0, None, Counter()
        self.retune_seconds, self.refused, self.ignored = retune_seconds, refused, ignored
        self.overheard, self.echoes, self.asked_for = overheard, echoes, None
        self.stated = lambda mhz: None  # the channel that a frame heard on `mhz` says that it was sent on
        monkeypatch.setattr(hopper_module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.health = RadioHealth(1, CHANNELS)
        self.hopper = Hopper(CHANNELS, self.health)
        self.hopper.start("wlan1", self.tune)

    def tune(self, frequency):
        self.requests[frequency] += 1
        self.now += self.retune_seconds
        if frequency in self.refused:
            raise OSError(errno.EINVAL, "Invalid argument")
        self.asked_for = frequency
        if frequency not in self.ignored:
            self.frequency = frequency

    def listen(self, seconds, channels=None):
        ends = self.now + seconds
        while self.now < ends:
            self.hopper.hop(channels or self.hopper.usable())
            self.now = max(self.now, self.hopper.dwell_ends)
            self.hopper.observe([self.frame(mhz) for mhz in (self.frequency, *self.overheard)], hearing=True)

    def frame(self, mhz):
        body = BODY + (bytes([3, 1, channel]) if (channel := self.stated(mhz)) else b"")
        header = radiotap([0x8], struct.pack("<HH", self.asked_for if self.echoes else mhz, 0))
        return Frame(self.now, LinkType.RADIOTAP, header + dot11(body))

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


@pytest.mark.parametrize("stating", [[True], [True, False]], ids=["every phone", "some phones"])
def test_a_driver_that_echoes_the_request_is_found_out_by_the_stated_channel(monkeypatch, stating):
    driver, states = Driver(monkeypatch, ignored=[2462], echoes=True), itertools.cycle(stating)
    driver.stated = lambda mhz: next(states) and channel_name(mhz)
    driver.listen(60)
    assert driver.hopper.usable() == [2412, 2437]
    assert driver.totals("faults") == {"channel_stuck": 1}


@pytest.mark.parametrize("stated", [lambda mhz: channel_name(mhz) + 2, lambda mhz: 255])
def test_frames_that_state_a_channel_next_door_or_no_real_one_are_no_fault(monkeypatch, stated):
    driver = Driver(monkeypatch, echoes=True)
    driver.stated = stated
    driver.listen(60)
    assert driver.totals("faults") == {}


def test_adapters_share_channels_by_what_each_can_reach():
    allocator, narrow, wide = ChannelAllocator(), [2412, 2437], [2412, 2437, 5180, 5200]
    assert allocator.allocate(0, wide) == wide
    assert allocator.allocate(1, narrow) == narrow
    assert allocator.allocate(0, wide) == [5180, 5200]
    allocator.allocate(1, [])
    assert allocator.allocate(0, wide) == wide
