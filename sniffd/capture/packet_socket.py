"""A receive-only packet socket that delivers the probe requests of a monitor-mode interface.

Frames arrive through a ring shared with the kernel (TPACKET_V3). Unlike a socket buffer, the ring is not
capped by net.core.rmem_max, and reading it takes no system call, and so no wait for the GIL, per frame.
"""

import ctypes
import errno
import mmap
import os
import select
import socket
import struct
import time
from pathlib import Path

from sniffd.frames.records import Frame, LinkType

BLOCK_BYTES, BLOCKS = 1 << 17, 96  # 12 MiB: about 50,000 frames
_BLOCK_TIMEOUT_MS = 100
_INTERFACE_COUNTERS = Path("/proc/thread-self/net/dev")

_ALL_PROTOCOLS = 0x0003
_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _TPACKET_V3 = 263, 5, 6, 10, 2
_SO_ATTACH_FILTER = 26
_ARPHRD_RADIOTAP = 803
_OWNED_BY_READER = 1
_BLOCK_HEADER = struct.Struct("8xIII")  # status, number of frames, offset of the first
_FRAME_HEADER = struct.Struct("IIIII4xH")  # next offset, seconds, nanoseconds, kept, length, data offset

# Classic BPF as (code, jump if true, jump if false, constant).
_PROBE_REQUESTS_ONLY = (
    (0x30, 0, 0, 3),  # A = the high byte of radiotap's length
    (0x64, 0, 0, 8),  # A <<= 8
    (0x07, 0, 0, 0),  # X = A
    (0x30, 0, 0, 2),  # A = the low byte
    (0x4C, 0, 0, 0),  # A |= X
    (0x07, 0, 0, 0),  # X = A
    (0x50, 0, 0, 0),  # A = the first byte of the 802.11 header
    (0x15, 0, 1, 0x40),  # a probe request?
    (0x06, 0, 0, 0xFFFF),  # accept
    (0x06, 0, 0, 0),  # reject
)


class NotMonitorModeError(OSError):
    """The interface does not deliver radiotap frames."""


class PacketSocket:
    """Raises OSError when the interface is missing, is down, or goes away."""

    def __init__(self, interface: str) -> None:
        # Protocol 0 receives nothing until bind, so no frame slips in ahead of the filter.
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        try:
            self._attach_filter()
            self._socket.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
            ring = struct.pack("7I", BLOCK_BYTES, BLOCKS, BLOCK_BYTES, BLOCKS, _BLOCK_TIMEOUT_MS, 0, 0)
            self._socket.setsockopt(_SOL_PACKET, _RX_RING, ring)
            self._socket.bind((interface, _ALL_PROTOCOLS))
            if self._socket.getsockname()[3] != _ARPHRD_RADIOTAP:
                raise NotMonitorModeError(errno.EMEDIUMTYPE, "not in monitor mode")
            self._raise_pending_error()
            self._ring = mmap.mmap(self._socket.fileno(), BLOCK_BYTES * BLOCKS)
        except OSError:
            self._socket.close()
            raise
        self._block = 0
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def receive(self, timeout_seconds: float) -> list[Frame]:
        """The next batch of frames, on monotonic time; empty if none came."""
        start = self._block * BLOCK_BYTES
        if not _BLOCK_HEADER.unpack_from(self._ring, start)[0] & _OWNED_BY_READER:
            self._poll.poll(timeout_seconds * 1000)
        status, count, offset = _BLOCK_HEADER.unpack_from(self._ring, start)
        if not status & _OWNED_BY_READER:
            self._raise_pending_error()
            return []
        frames = self._read_block(start + offset, count)
        struct.pack_into("I", self._ring, start + 8, 0)
        self._block = (self._block + 1) % BLOCKS
        return frames

    def discard_waiting(self) -> None:
        for _ in range(BLOCKS):
            self.receive(0)

    def take_drops(self) -> int:
        """Frames that found the ring full, since the last call."""
        drops: int = struct.unpack("III", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))[1]
        return drops

    def frames_heard(self) -> int:
        """The interface's receive counter. It counts frames of every kind, so beacons keep it moving."""
        name = self._socket.getsockname()[0]
        for line in _INTERFACE_COUNTERS.read_text(errors="surrogateescape").splitlines():
            if line.lstrip().startswith(f"{name}:"):
                return int(line.partition(":")[2].split()[1])
        raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))

    def forget_link_down(self) -> None:
        """For a link that was cycled on purpose. The socket resumes by itself."""
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def close(self) -> None:
        self._ring.close()
        self._socket.close()

    def _read_block(self, first: int, count: int) -> list[Frame]:
        now = time.monotonic()
        to_monotonic = now - time.time()
        ring, link, at, end, frames = self._ring, LinkType.RADIOTAP.value, first, first, []
        for _ in range(count):
            following, seconds, nanoseconds, kept, length, data_at = _FRAME_HEADER.unpack_from(ring, at)
            arrival = seconds + nanoseconds / 1e9 + to_monotonic
            if not now - 10 < arrival <= now:  # the clock was set while the frame waited
                arrival = now
            end = at + data_at + kept
            frames.append(Frame(arrival, link, ring[end - kept : end], kept < length))
            at += following
        ring[first:end] = bytes(end - first)  # a frame that has been read does not linger in the ring
        return frames

    def _attach_filter(self) -> None:
        program = b"".join(struct.pack("HBBI", *instruction) for instruction in _PROBE_REQUESTS_ONLY)
        buffer = ctypes.create_string_buffer(program)
        header = struct.pack("HP", len(_PROBE_REQUESTS_ONLY), ctypes.addressof(buffer))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, header)

    def _raise_pending_error(self) -> None:
        if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
