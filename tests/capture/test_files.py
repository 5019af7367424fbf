import bz2
import gzip
import io
import lzma
import struct
import subprocess
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sniffd import count
from sniffd.capture.files import STANDARD_INPUT, read_capture
from sniffd.core.errors import UserError
from tests.support.any_bytes import SAMPLE_CAPTURES, check_capture
from tests.support.frames import (
    START,
    block,
    interface,
    packet,
    pcap_bytes,
    pcapng_bytes,
    probe_frame,
    section,
    zstd_bytes,
)
from tests.support.program import needs

FRAMES = [probe_frame(number / 4, number) for number in range(5)]
DATA = FRAMES[0].data
PCAP, PCAPNG = pcap_bytes(FRAMES), pcapng_bytes(FRAMES)


class Trickle(io.RawIOBase):
    """A pipe at its worst: one byte at a time, and no seeking."""

    def __init__(self, content):
        self._content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._content.readinto(memoryview(buffer)[:1])


def frames_in(content):
    with patch("sys.stdin", io.TextIOWrapper(io.BufferedReader(Trickle(content)))):
        return list(read_capture(STANDARD_INPUT))


PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress, "zstd": zstd_bytes}
FORMS = {
    "pcap": PCAP,
    "big-endian": pcap_bytes(FRAMES, order=">"),
    "nanoseconds": pcap_bytes(FRAMES, per_second=10**9),
    "big-endian nanoseconds": pcap_bytes(FRAMES, order=">", per_second=10**9),
    "FCS bits beside the link type": pcap_bytes(FRAMES, link=0x0400_007F),
    "pcapng": PCAPNG,
    "big-endian pcapng": pcapng_bytes(FRAMES, ">"),
    "two sections": pcapng_bytes(FRAMES[:2]) + pcapng_bytes(FRAMES[2:], ">"),
    "after an Ethernet section": section() + interface(1) + packet(0, DATA) + PCAPNG,
    "with statistics and unknown blocks": PCAPNG + block(5, bytes(12)) + block(0xBAD, b""),
    "gzip": gzip.compress(PCAP),
    "xz": lzma.compress(PCAP),
    "bzip2": bz2.compress(PCAPNG),
    "zstd": zstd_bytes(PCAP),
    **{f"{name} in two streams": pack(PCAP[:99]) + pack(PCAP[99:]) for name, pack in PACKERS.items()},
    "xz with padding": lzma.compress(PCAP[:99]) + bytes(8) + lzma.compress(PCAP[99:]) + bytes(4),
    "zstd after a skippable frame": b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd_bytes(PCAP),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(form, caplog):
    assert frames_in(FORMS[form]) == FRAMES
    assert not caplog.text


@needs("editcap")
@pytest.mark.parametrize("form", ["pcapng", "nsecpcap", "modpcap"])
def test_files_that_wireshark_wrote(form):
    command = ["editcap", "-F", form, "-a", "1:a comment", "-", "-"]
    assert frames_in(subprocess.run(command, input=PCAP, capture_output=True, check=True).stdout) == FRAMES


@pytest.mark.parametrize(
    ("options", "stamp"),
    [
        (struct.pack("<HHB3x", 9, 1, 9), START * 10**9 + 500_000_000),
        (struct.pack("<HHB3x", 9, 1, 0x80 | 10), START * 1024 + 512),
        (struct.pack("<HH5s3xHHq", 2, 5, b"wlan0", 14, 8, START), 500_000),
    ],
    ids=["nanoseconds", "a power of two", "an offset"],
)
def test_each_pcapng_interface_has_its_own_clock(options, stamp):
    content = section() + interface(1) + interface(options=options) + packet(1, DATA) + packet(stamp, DATA, 1)
    assert [frame.time for frame in frames_in(content)] == [START + 0.5]


def test_the_obsolete_packet_block_is_read():
    body = struct.pack("<HH4I", 0, 7, *divmod(START * 10**6, 1 << 32), len(DATA), len(DATA)) + DATA
    assert frames_in(section() + interface() + block(2, body)) == FRAMES[:1]


def test_a_frame_cut_by_the_snapshot_length_is_marked():
    [frame] = frames_in(pcap_bytes([]) + struct.pack("<4I", START, 0, 40, len(DATA)) + DATA[:40])
    assert frame.snapped


@pytest.mark.parametrize("write", [pcap_bytes, pcapng_bytes])
def test_a_file_cut_anywhere_gives_every_whole_frame_and_a_warning(write, caplog):
    whole, ends = write(FRAMES), [len(write(FRAMES[:number])) for number in range(len(FRAMES) + 1)]
    for size in range(ends[0], len(whole)):
        caplog.clear()
        assert frames_in(whole[:size]) == FRAMES[: sum(end <= size for end in ends[1:])]
        assert ("standard input is cut off" in caplog.text) == (size not in ends)


def test_a_cut_gzip_file_gives_every_whole_frame_and_a_warning(caplog):
    stored = gzip.compress(PCAP, compresslevel=0)
    assert frames_in(stored[: stored.index(FRAMES[-1].data) + 5]) == FRAMES[:-1]
    assert "standard input is cut off" in caplog.text


@pytest.mark.parametrize("name", PACKERS)
def test_no_damage_in_a_later_stream_loses_frames_in_silence(name, tmp_path, caplog):
    split = len(pcap_bytes(FRAMES[:2]))
    first, second = PACKERS[name](PCAP[:split]), PACKERS[name](PCAP[split:])
    for at in range(len(second)):
        caplog.clear()
        (path := tmp_path / "room.pcap").write_bytes(
            first + second[:at] + bytes([second[at] ^ 0x10]) + second[at + 1 :]
        )
        try:
            frames = list(read_capture(path))
        except UserError as error:
            assert "room.pcap" in str(error)
        else:
            assert len(frames) == len(FRAMES) or "room.pcap is cut off" in caplog.text


def test_zeros_that_a_power_cut_left_are_a_cut(caplog):
    assert frames_in(PCAP + bytes(200)) == FRAMES
    assert "is cut off" in caplog.text


EMPTY = {
    "no bytes": b"",
    "half a header": PCAP[:12],
    "half a section": PCAPNG[:20],
    "a section alone": section(),
    "nothing, packed": gzip.compress(b""),
    "the start of a packed file": lzma.compress(PCAP)[:14],
}


@pytest.mark.parametrize("kind", EMPTY)
def test_an_empty_capture_is_left_out_with_a_note_unless_there_is_no_other(kind, tmp_path, caplog):
    (good := tmp_path / "good.pcap").write_bytes(PCAP)
    (empty := tmp_path / "empty.pcap").write_bytes(EMPTY[kind])
    assert list(count(empty, good)) == list(count(good)) != []
    assert caplog.text.count("leaving out") == caplog.text.count("empty.pcap") == 1
    assert len(list(count(sniffers={"a": empty, "b": good}))) == len(list(count(good)))
    with pytest.raises(UserError, match=r"empty\.pcap"):
        count(empty)


REFUSED = {
    "two files joined with cat": (PCAP + PCAP, "join them with mergecap"),
    "zeros in the middle": (PCAP + bytes(160) + PCAP[24:], "damaged block"),
    "empty": (b"", "is empty"),
    "CSV": (b'"No.","Time","Source"\r\n', "lacks the frames' elements.*pcap or pcapng"),
    "CSV from Excel": ("time;mac;rssi\r\n".encode("utf-16"), "lacks the frames' elements"),
    "zip": (b"PK\x03\x04" + PCAP, "unpack it"),
    "gzipped text": (gzip.compress(b"time,people\n"), "CSV export"),
    "half a header": (PCAP[:12], "ends inside its header"),
    "Ethernet": (pcap_bytes(FRAMES, link=1), "Ethernet.*monitor mode"),
    "tcpdump -i any": (pcap_bytes(FRAMES, link=276), "link type 276.*monitor mode"),
    "Ethernet in pcapng": (section() + interface(1) + packet(0, DATA), "Ethernet.*monitor mode"),
    "no times": (section() + interface() + block(3, bytes(4) + DATA), "without times"),
    "huge record": (
        PCAP + struct.pack("<4I", START, 0, 2**32 - 1, 2**32 - 1),
        "claims a record of 4,294,967,295",
    ),
    "huge block": (PCAPNG + struct.pack("<3I", 6, 2**31, 0), "claims a record of 2,147,483,648"),
    "unknown interface": (PCAPNG + packet(0, DATA, 3), "damaged block"),
    "block of no size": (PCAPNG + bytes(12), "damaged block"),
    "block with two sizes": (PCAPNG[:-4] + bytes(4), "damaged block"),
    "time without end": (PCAPNG + packet(2**64 - 1, DATA), "damaged block"),
    "gzip with a wrong sum": (gzip.compress(PCAP)[:-8] + bytes(8), "damaged compressed file"),
    "gzip with wrong data": (gzip.compress(PCAP)[:10] + b"\xff" * 40, "damaged compressed file"),
    "xz with wrong data": (lzma.compress(PCAP)[:24] + b"\xff" * 40, "damaged compressed file"),
    "bzip2 with wrong data": (bz2.compress(PCAP)[:10] + b"\xff" * 400, "damaged compressed file"),
    "zstd with wrong data": (zstd_bytes(PCAP)[:4] + b"\xff" * 40, "damaged compressed file"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_no_wifi_capture_is_refused_by_name(kind):
    content, cause = REFUSED[kind]
    with pytest.raises(UserError, match=f"^standard input .*{cause}"):
        frames_in(content)


@pytest.mark.parametrize("name", ["room", "room.pcap", "room.gz", "ROOM.ZST"])
def test_the_content_tells_the_form_and_the_name_does_not(tmp_path, name):
    for content in (PCAP, lzma.compress(PCAP)):
        (tmp_path / name).write_bytes(content)
        assert list(read_capture(tmp_path / name)) == FRAMES


@pytest.mark.parametrize(("name", "cause"), [("absent.pcap", "No such file"), ("", "is a folder")])
def test_a_wrong_path_is_refused(tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        list(read_capture(tmp_path / name))


@settings(max_examples=600)
@given(st.sampled_from(SAMPLE_CAPTURES), st.integers(0, 200), st.integers(0, 8), st.binary(max_size=8))
def test_any_damage_to_a_file_is_read_or_refused(content, at, removed, inserted):
    check_capture(content[:at] + inserted + content[at + removed :])
