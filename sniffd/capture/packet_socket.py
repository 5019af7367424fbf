"""A receive-only packet socket that delivers chosen frames of a monitor-mode interface.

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

from sniffd.capture.filters import BEACONS_AND_STATION_HEADERS, PROBE_REQUESTS, Program
from sniffd.capture.frames.records import Frame, LinkType

BLOCK_BYTES, BLOCKS = 1 << 17, 96  # 12 MiB: about 50,000 frames
_TRAFFIC_BLOCKS, _TRAFFIC_BLOCKS_AT_ONCE = 32, 8  # 4 MiB: about 35,000 headers
_BLOCK_TIMEOUT_MS = 100
_INTERFACE_COUNTERS = Path("/proc/thread-self/net/dev")

_ALL_PROTOCOLS = 0x0003
_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _TPACKET_V3 = 263, 5, 6, 10, 2
_SO_ATTACH_FILTER = 26
_ARPHRD_RADIOTAP = 803
_OWNED_BY_READER = 1
_BLOCK_HEADER = struct.Struct("8xIII")  # status, number of frames, offset of the first
_FRAME_HEADER = struct.Struct("IIIII4xH")  # next offset, seconds, nanoseconds, kept, length, data offset


class NotMonitorModeError(OSError):
    """The interface does not deliver radiotap frames."""


class PacketSocket:
    """Raises OSError when the interface is missing, is down, or goes away."""

    def __init__(self, interface: str, program: Program = PROBE_REQUESTS, blocks: int = BLOCKS) -> None:
        self._blocks = blocks
        # Protocol 0 receives nothing until bind, so no frame slips in ahead of the filter.
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        try:
            self._attach_filter(program)
            self._socket.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
            ring = struct.pack("7I", BLOCK_BYTES, blocks, BLOCK_BYTES, blocks, _BLOCK_TIMEOUT_MS, 0, 0)
            self._socket.setsockopt(_SOL_PACKET, _RX_RING, ring)
            self._socket.bind((interface, _ALL_PROTOCOLS))
            if self._socket.getsockname()[3] != _ARPHRD_RADIOTAP:
                raise NotMonitorModeError(errno.EMEDIUMTYPE, "not in monitor mode")
            self._raise_pending_error()
            self._ring = mmap.mmap(self._socket.fileno(), BLOCK_BYTES * blocks)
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
        self._block = (self._block + 1) % self._blocks
        return frames

    def discard_waiting(self) -> None:
        for _ in range(self._blocks):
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

    def _attach_filter(self, program: Program) -> None:
        buffer = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
        header = struct.pack("HP", len(program), ctypes.addressof(buffer))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, header)

    def _raise_pending_error(self) -> None:
        if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))


class TrafficSocket(PacketSocket):
    """Beacons and the headers of stations' data frames. With a ring of their own they crowd out no probe."""

    def __init__(self, interface: str) -> None:
        super().__init__(interface, BEACONS_AND_STATION_HEADERS, _TRAFFIC_BLOCKS)

    def waiting(self) -> list[Frame]:
        """Never waits, and takes a part of a long backlog, so that probe requests get their turn."""
        frames: list[Frame] = []
        for _ in range(_TRAFFIC_BLOCKS_AT_ONCE):
            if not (block := self.receive(0)):
                break
            frames += block
        return frames
