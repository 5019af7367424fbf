"""What must hold for any input at all. The property tests and the fuzzer share it."""

import gzip
import io
import struct
from pathlib import Path

from sniffd.capture.files import read_capture
from sniffd.errors import UserError
from sniffd.frames.decode import decode
from sniffd.frames.records import FrameError, LinkType
from sniffd.tick import DROP_REASONS
from tests.support.frames import (
    HEADED_FRAMES,
    interface,
    packet,
    pcap_bytes,
    pcapng_bytes,
    probe_frame,
    section,
)

_FRAMES = [probe_frame(second, second) for second in range(3)]
_CLOCK_OPTIONS = struct.pack("<HHB3xHHq", 9, 1, 9, 14, 8, 1000)
SAMPLE_CAPTURES = [
    pcap_bytes(_FRAMES, order=">", per_second=10**9),
    pcapng_bytes(_FRAMES, ">"),
    section() + interface(1) + interface(LinkType.RADIOTAP, _CLOCK_OPTIONS) + packet(1, _FRAMES[0].data, 1),
    gzip.compress(pcap_bytes(_FRAMES), mtime=0),
    *(pcap_bytes([frame], frame.link) for frame in HEADED_FRAMES.values()),
]


def check_frame(frame):
    """It decodes to values that the window can hold, or is refused for a known reason."""
    try:
        probe = decode(frame)
    except FrameError as error:
        assert error.reason in DROP_REASONS
        return
    if probe:
        assert len(probe.address) == 6
        assert 0 <= probe.sequence < 4096
        assert probe.rssi_dbm is None or -128 < probe.rssi_dbm < 0
        assert probe.frequency_mhz is None or 0 < probe.frequency_mhz < 1 << 16
        assert all(0 <= field < 1 << 32 for field in probe.signature)


def check_capture(content):
    """It gives frames, or one line that names the file."""
    try:
        for frame in read_capture(Path("any.pcap"), lambda _: io.BytesIO(content)):
            assert 0 <= frame.time < 1 << 33
            check_frame(frame)
    except UserError as error:
        assert "any.pcap" in str(error)
        assert len(str(error).splitlines()) == 1
