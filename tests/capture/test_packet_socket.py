import errno
import struct
import time
from contextlib import closing

import pytest

from sniffd.capture.packet_socket import NotMonitorModeError, PacketSocket
from tests.support.live_daemon import probes
from tests.support.program import eventually
from tests.support.tap import BEACON, NAME, set_link


@pytest.fixture
def packets(tap):
    with closing(PacketSocket(NAME)) as packets:
        yield packets


def receive(packets, count):
    frames = []
    while len(frames) < count:
        batch = packets.receive(30)
        assert batch
        frames += batch
    return frames


def test_only_probe_requests_pass_but_every_frame_is_counted(tap, packets):
    long_radiotap = struct.pack("<BBHI", 0, 0, 300, 0).ljust(300, b"\0") + b"\x40\x00" + bytes(22)
    tap.send(BEACON, *probes(2), BEACON, long_radiotap)
    assert [frame.data for frame in receive(packets, 3)] == [*probes(2), long_radiotap]
    assert packets.frames_heard() == 5


def test_a_frame_has_the_time_of_its_arrival_and_not_of_its_reading(tap, packets):
    before = time.monotonic()
    tap.send(*probes(1))
    after = time.monotonic()
    eventually(lambda: time.monotonic() > after + 0.5)
    assert before - 0.2 <= receive(packets, 1)[0].time <= after + 0.2


def test_what_overflows_the_ring_is_counted(tap, packets):
    tap.send(*probes(1) * 150_000)
    dropped = packets.take_drops()
    assert dropped > 0
    assert len(receive(packets, 150_000 - dropped)) == 150_000 - dropped
    assert packets.take_drops() == 0


def test_a_link_that_goes_down_is_an_error_and_not_silence(packets):
    set_link(NAME, "down")
    with pytest.raises(OSError, match=f"Errno {errno.ENETDOWN}"):
        packets.receive(5)


def test_an_interface_without_radiotap_is_refused(network):
    with pytest.raises(NotMonitorModeError):
        PacketSocket("lo")
