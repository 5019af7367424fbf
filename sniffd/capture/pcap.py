"""Streams the frames of a pcap or pcapng file, without seeking and in constant memory.

scapy's readers would not do: they seek in gzip on a pipe, and only warn about a cut or oversized record.
"""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

from sniffd.capture.frames.records import LAST_SECOND, Frame, LinkType

MAX_RECORD_BYTES = 1 << 20  # four times the snapshot length of tcpdump and Wireshark
SQLITE_MAGIC = b"SQLite format 3\0"
_MAX_INTERFACES = 4096

Read = Callable[[int], bytes]

_WIFI_LINKS = frozenset(LinkType)
# magic: (the layout of a record's header, ticks in a second)
_PCAP_MAGICS = {
    b"\xd4\xc3\xb2\xa1": ("<IIII", 1e6),
    b"\xa1\xb2\xc3\xd4": (">IIII", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<IIII", 1e9),
    b"\xa1\xb2\x3c\x4d": (">IIII", 1e9),
    # The modified pcap of routers adds an interface, a protocol and a packet type.
    b"\x34\xcd\xb2\xa1": ("<IIII8x", 1e6),
    b"\xa1\xb2\xcd\x34": (">IIII8x", 1e6),
}
_SECTION = b"\x0a\x0d\x0d\x0a"
_SECTION_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_RECORD = "record one with `tcpdump -i MONITOR_INTERFACE -w FILE`"


class FormatError(ValueError):
    """The bytes are no usable Wi-Fi capture."""


class EmptyError(FormatError):
    """The bytes end before any frame."""


class _Interface(NamedTuple):
    link: int
    ticks_per_second: int
    offset_seconds: int


def read_frames(read: Read) -> Iterator[Frame]:
    """Raises EOFError, after the last whole frame, where the file stops in the middle of a record."""
    magic = _header(read, 4)
    if magic in _PCAP_MAGICS:
        return _pcap(read, magic)
    if magic == _SECTION:
        return _pcapng(read)
    raise FormatError(_what_it_is(magic + read(60)))


def _header(read: Read, size: int) -> bytes:
    try:
        if len(header := read(size)) == size:
            return header
    except EOFError:  # the compressed stream around it is cut off
        pass
    raise EmptyError(f"is empty, or ends inside its header; copy it again, or {_RECORD}")


def _what_it_is(head: bytes) -> str:
    if head.startswith(SQLITE_MAGIC):
        return "is a database, which cannot be read packed or from a pipe; unpack a Kismet log to a file"
    # Exports from Windows are often UTF-16, which has a zero beside each letter.
    if re.fullmatch(rb"[\t\n\r -\xff]{8,}", head.replace(b"\0", b"")) and b"\0\0" not in head:
        return (
            "is text, such as a CSV export, which lacks the frames' elements that counting needs; "
            "export the packets as pcap or pcapng (in Wireshark: File, Save As)"
        )
    return f"is no pcap, pcapng or Kismet capture; unpack it if it is an archive, or {_RECORD}"


def _pcap(read: Read, magic: bytes) -> Iterator[Frame]:
    layout, ticks_per_second = _PCAP_MAGICS[magic]
    link = struct.unpack(layout[0] + "16xI", _header(read, 20))[0] & 0xFFFF
    if link not in _WIFI_LINKS:
        raise _not_wifi({link})
    unpack, size = struct.Struct(layout).unpack, struct.calcsize(layout)
    while record := read(size):
        if len(record) < size:
            raise EOFError
        seconds, ticks, kept, length = unpack(record)
        if not kept and record[:4] in _PCAP_MAGICS:
            raise FormatError("is several captures joined end to end; name each, or join them with mergecap")
        if not kept and not any(record):
            _expect_only_zeros(read)
        if kept > MAX_RECORD_BYTES:
            raise _too_large(kept)
        data = read(kept)
        if len(data) < kept:
            raise EOFError
        # As Frame(...), in a third of the time.
        yield tuple.__new__(Frame, (seconds + ticks / ticks_per_second, link, data, kept < length))


def _expect_only_zeros(read: Read) -> NoReturn:
    """A power cut can leave zeros in place of a file's end. Anything behind them is damage."""
    while chunk := read(MAX_RECORD_BYTES):
        if chunk.strip(b"\0"):
            raise _damaged()
    raise EOFError


def _pcapng(read: Read) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    links: set[int] = set()
    try:
        for order, kind, body in _blocks(read):
            if kind in (_PACKET, _OLD_PACKET):
                layout = "IIIII" if kind == _PACKET else "H2xIIII"
                index, high, low, kept, length = struct.unpack_from(order + layout, body)
                link, ticks_per_second, offset_seconds = interfaces[index]
                seconds, ticks = divmod(high << 32 | low, ticks_per_second)
                time = seconds + offset_seconds + ticks / ticks_per_second
                if kept > len(body) - 20 or not 0 <= time < LAST_SECOND:
                    raise _damaged()
                if link in _WIFI_LINKS:
                    yield Frame(time, link, body[20 : 20 + kept], kept < length)
            elif kind == _INTERFACE and len(interfaces) < _MAX_INTERFACES:
                interfaces.append(_interface(order, body))
                links.add(interfaces[-1].link)
            elif kind == _SIMPLE_PACKET:
                raise FormatError("holds packets without times; record it again with tcpdump or dumpcap")
            elif kind == int.from_bytes(_SECTION):
                interfaces = []
    except (IndexError, struct.error):
        raise _damaged() from None
    except EOFError:
        if links & _WIFI_LINKS:
            raise
    if not links:
        raise EmptyError(f"ends before it names an interface; copy it again, or {_RECORD}")
    if not links & _WIFI_LINKS:
        raise _not_wifi(links)


def _blocks(read: Read) -> Iterator[tuple[str, int, bytes]]:
    """Each block's byte order, type and body."""
    order = "<"
    head = _SECTION + read(8)
    while head:
        if len(head) < 12:
            raise EOFError
        if head[:4] == _SECTION:
            if head[8:] not in _SECTION_ORDERS:
                raise _damaged()
            order = _SECTION_ORDERS[head[8:]]
        kind, size = struct.unpack_from(order + "II", head)
        if size > MAX_RECORD_BYTES:
            raise _too_large(size)
        if size < 12 or size % 4:
            raise _damaged()
        rest = read(size - 12)
        if len(rest) < size - 12:
            raise EOFError
        body = head[8:] + rest
        if body[-4:] != head[4:8]:  # a block ends with its size once more
            raise _damaged()
        yield order, kind, body[:-4]
        head = read(12)


def _interface(order: str, body: bytes) -> _Interface:
    ticks_per_second, offset_seconds, at = 10**6, 0, 8
    while at + 4 <= len(body):
        option, size = struct.unpack_from(order + "HH", body, at)
        if option == _RESOLUTION_OPTION:
            ticks_per_second = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
        elif option == _OFFSET_OPTION:
            (offset_seconds,) = struct.unpack_from(order + "q", body, at + 4)
        at += 4 + size + -size % 4
    return _Interface(struct.unpack_from(order + "H", body)[0], ticks_per_second, offset_seconds)


def _not_wifi(links: set[int]) -> FormatError:
    found = ", ".join("Ethernet" if link == 1 else f"link type {link}" for link in sorted(links))
    return FormatError(f"is no Wi-Fi capture (it holds {found}); record from an interface in monitor mode")


def _too_large(size: int) -> FormatError:
    return FormatError(
        f"claims a record of {size:,} bytes, past the limit of {MAX_RECORD_BYTES:,}; "
        "it is damaged, so copy it again or repair it with pcapfix"
    )


def _damaged() -> FormatError:
    return FormatError("has a damaged block; copy it again or repair it with pcapfix")
