"""What must hold for any input at all. The property tests and the fuzzer share it."""

import bz2
import gzip
import lzma
import struct
from pathlib import Path
from tempfile import TemporaryDirectory

from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Beacon, LinkType, Probe, Unreadable
from sniffd.core.errors import UserError
from sniffd.core.tick import DROP_REASONS
from tests.support.frames import (
    HEADED_FRAMES,
    beacon_frame,
    data_frame,
    interface,
    packet,
    pcap_bytes,
    pcapng_bytes,
    probe_frame,
    section,
    zstd_bytes,
)
from tests.support.kismet import kismet_bytes

_FRAMES = [probe_frame(second, second) for second in range(3)]
_TRAFFIC = [data_frame(), beacon_frame(stations=3)]
_CLOCK_OPTIONS = struct.pack("<HHB3xHHq", 9, 1, 9, 14, 8, 1000)
_PCAP = pcap_bytes(_FRAMES[:1])
SAMPLE_FRAMES = [*HEADED_FRAMES.values(), *_TRAFFIC]
SAMPLE_CAPTURES = [
    pcap_bytes(_FRAMES, order=">", per_second=10**9),
    pcapng_bytes(_FRAMES, ">"),
    section() + interface(1) + interface(LinkType.RADIOTAP, _CLOCK_OPTIONS) + packet(1, _FRAMES[0].data, 1),
    b"\x34\xcd\xb2\xa1" + _PCAP[4:40] + bytes(8) + _PCAP[40:],  # modified pcap
    gzip.compress(_PCAP, mtime=0),
    *(compress(_PCAP) for compress in (lzma.compress, bz2.compress, zstd_bytes)),
    kismet_bytes(_FRAMES + _TRAFFIC),
    *(pcap_bytes([frame], frame.link) for frame in SAMPLE_FRAMES),
]


def check_frame(frame):
    """It decodes to values that the window can hold, or is refused for a known reason."""
    for heard in decode_all([frame], data_frames=True):
        if isinstance(heard, Unreadable):
            assert heard.reason in DROP_REASONS
            continue
        assert len(heard.address) == 6
        assert heard.rssi_dbm is None or -128 < heard.rssi_dbm < 0
        if isinstance(heard, Probe | Beacon):
            assert heard.frequency_mhz is None or 0 < heard.frequency_mhz < 1 << 16
        if isinstance(heard, Probe):
            assert 0 <= heard.sequence < 4096
            assert all(0 <= field < 1 << 32 for field in heard.signature)
        if isinstance(heard, Beacon):
            assert heard.stations is None or 0 <= heard.stations < 1 << 16


def check_capture(content):
    """It gives frames, or one line that names the file."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "any.pcap")).write_bytes(content)
        try:
            for frame in read_capture(path):
                assert 0 <= frame.time < 1 << 33
                check_frame(frame)
        except UserError as error:
            assert "any.pcap" in str(error)
            assert len(str(error).splitlines()) == 1
            assert "compressed" not in str(error) or content.startswith((b"\x1f", b"\xfd", b"B", b"("))
