"""Probe requests under each radio header, and pcap and pcapng files, written from the specifications."""

import struct
from hashlib import sha256
from zlib import crc32

from sniffd.capture.compression import zstd
from sniffd.capture.frames.records import Frame, LinkType
from sniffd.research.simulation.crowds import START
from sniffd.research.simulation.propagation import Transmission, radiotap_frame

BODY = b"\x00\x00" + b"\x01\x04\x02\x04\x0b\x16" + b"\x2d\x1a\x2d\x01\x17\xff" + bytes(22)

ADDRESS = bytes.fromhex("da a1 19 5c 3e 77")
SIGNAL, MHZ, CHANNEL, SEQUENCE = -57, 2437, 6, 0xABC


def probe_frame(seconds=0.0, address=1, rssi=-50, body=BODY, sequence=0):
    """`seconds` after START. A number for `address` stands for a local one."""
    if isinstance(address, int):
        address = b"\x02" + address.to_bytes(5)
    return radiotap_frame(Transmission(START + seconds, address, sequence, 2437, body), rssi)


def pcap_bytes(frames, link=127, order="<", per_second=10**6):
    magic = 0xA1B2C3D4 if per_second == 10**6 else 0xA1B23C4D
    records = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, 65535, link)]
    for frame in frames:
        seconds, micros = divmod(round(frame.time * 1e6), 10**6)
        size = len(frame.data)
        records += [
            struct.pack(order + "IIII", seconds, micros * per_second // 10**6, size, size),
            frame.data,
        ]
    return b"".join(records)


def zstd_bytes(content):
    return zstd.compress(content)


def dot11(body=BODY, control=0x0040):
    return struct.pack("<HH6s6s6sH", control, 0, b"\xff" * 6, ADDRESS, b"\xff" * 6, SEQUENCE << 4) + body


def with_fcs(frame):
    return frame + struct.pack("<I", crc32(frame))


def radiotap(words, fields):
    return struct.pack(f"<HH{len(words)}I", 0, 4 + 4 * len(words) + len(fields), *words) + fields


def flagged(flags, signal=SIGNAL):
    return radiotap([0x2A], struct.pack("<BxHHb", flags, MHZ, 0x80, signal))


def ppi(flags=0, link=LinkType.BARE, options=0, before=b""):
    fields = before + struct.pack("<HHQHHHHBBbb", 2, 20, 0, flags, 2, MHZ, 0xA0, 0, 0, SIGNAL, -95)
    return struct.pack("<BBHI", 0, options, 8 + len(fields), link) + fields


def prism(order="<", identify=lambda item: item << 16 | 0x44):
    values = (0, 0, CHANNEL, SIGNAL, 0, SIGNAL, -95, 2, 0, 0)
    items = [struct.pack(order + "IHHi", identify(item), 0, 4, value) for item, value in enumerate(values, 1)]
    return struct.pack(order + "II16s", identify(0), 144, b"wlan0") + b"".join(items)


def avs(channel=CHANNEL, signal_unit=2):
    return struct.pack(
        ">IIQQ6Iii2I", 0x80211001, 64, 0, 0, 4, channel, 10, 0, 0, signal_unit, SIGNAL, -95, 0, 0
    )


# mac80211's: a timestamp aligned to 8 after the presence words, then a signal for each antenna.
_PER_ANTENNA = struct.pack("<4xQBBHHbxHbB", 1, 0, 2, MHZ, 0xA0, SIGNAL, 0, SIGNAL - 9, 0)
_VENDOR = struct.pack("<HHbx3sBH4x", MHZ, 0x80, SIGNAL, b"\0\x11\x22", 0, 4)

# name: (link, header). Each says SIGNAL and MHZ.
RADIO_HEADERS = {
    "radiotap": (LinkType.RADIOTAP, flagged(0)),
    "radiotap, per antenna": (LinkType.RADIOTAP, radiotap([0xA000402F, 0x820], _PER_ANTENNA)),
    "radiotap, vendor namespace": (LinkType.RADIOTAP, radiotap([0xC0000028, 0x1], _VENDOR)),
    "radiotap, extended channel": (
        LinkType.RADIOTAP,
        radiotap([0x40020], struct.pack("<b3xIHBB", SIGNAL, 0, MHZ, 6, 0)),
    ),
    "PPI": (LinkType.PPI, ppi()),
    "PPI, aligned": (LinkType.PPI, ppi(options=1, before=struct.pack("<HH4s", 30000, 1, b"x"))),
    "PPI, packed": (LinkType.PPI, ppi(before=struct.pack("<HH1s", 30000, 1, b"x"))),
    "PPI around radiotap": (LinkType.PPI, struct.pack("<BBHI", 0, 0, 8, LinkType.RADIOTAP) + flagged(0)),
    "Prism": (LinkType.PRISM, prism()),
    "Prism, big-endian": (LinkType.PRISM, prism(">")),
    "Prism, older identifiers": (LinkType.PRISM, prism(identify=lambda item: item << 12 | 0x41)),
    "AVS": (LinkType.AVS, avs()),
    "AVS, in kHz": (LinkType.AVS, avs(MHZ * 1000)),
    "AVS as Prism": (LinkType.PRISM, avs()),
}
HEADED_FRAMES = {name: Frame(START, link, header + dot11()) for name, (link, header) in RADIO_HEADERS.items()}


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=LinkType.RADIOTAP, options=b"", order="<"):
    return block(1, struct.pack(order + "HHI", link, 0, 0) + options, order)


def packet(stamp, data, index=0, order="<"):
    return block(
        6, struct.pack(order + "5I", index, *divmod(stamp, 1 << 32), len(data), len(data)) + data, order
    )


def pcapng_bytes(frames, order="<"):
    packets = [packet(round(frame.time * 1e6), frame.data, order=order) for frame in frames]
    return section(order) + interface(order=order) + b"".join(packets)


ACCESS_POINT = bytes.fromhex("00005e005301")


def station_address(number):
    """Far from every other number's, so that none looks like a bit error of another."""
    return b"\x06" + sha256(str(number).encode()).digest()[:5]


def data_frame(seconds=0.0, address=1, rssi=-50, control=0x0148, flags=0, payload=b"", to=ACCESS_POINT):
    """By default a null data frame to an access point."""
    sender = station_address(address) if isinstance(address, int) else address
    header = struct.pack("<HH6s6s6sH", control, 0, to, sender, to, 0)
    return Frame(START + seconds, LinkType.RADIOTAP, flagged(flags, rssi) + header + payload)


def beacon_frame(
    seconds=0.0, address=ACCESS_POINT, rssi=-50, stations=None, channel=CHANNEL, timer_seconds=0
):
    load = b"" if stations is None else struct.pack("<BBHBH", 11, 5, stations, 20, 0)
    body = (
        struct.pack("<QHH", round(timer_seconds * 1e6), 100, 1) + b"\0\3lab" + bytes([3, 1, channel]) + load
    )
    return data_frame(seconds, address, rssi, control=0x0080, payload=body, to=b"\xff" * 6)
