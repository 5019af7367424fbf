"""A tap device that delivers radiotap frames to a real packet socket, in a network namespace of its own."""

import ctypes
import fcntl
import os
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

NAME = "mon0"
BEACON = struct.pack("<BBHI", 0, 0, 8, 0) + b"\x80\x00" + bytes(34)

_TUNSETIFF, _TUNSETLINK, _TAP_WITHOUT_HEADER, _ARPHRD_RADIOTAP = 0x400454CA, 0x400454CD, 0x1002, 803
_CLONE_NEWNET = 0x40000000


@contextmanager
def own_network():
    """Moves this thread, and what it starts, out of reach of the machine's real adapters."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as former:
        if not Path("/dev/net/tun").exists() or libc.unshare(_CLONE_NEWNET):
            pytest.skip("needs root, for a network namespace and a tap device")
        try:
            set_link("lo", "up")
            yield
        finally:
            assert libc.setns(former.fileno(), _CLONE_NEWNET) == 0


def set_link(interface, state):
    subprocess.run(["ip", "link", "set", interface, state], check=True)


class Tap:
    def __init__(self, name=NAME):
        self._name = name
        self.plug_in()

    def plug_in(self):
        self._file = Path("/dev/net/tun").open("r+b", buffering=0)  # noqa: SIM115
        fcntl.ioctl(self._file, _TUNSETIFF, struct.pack("16sH22x", self._name.encode(), _TAP_WITHOUT_HEADER))
        fcntl.ioctl(self._file, _TUNSETLINK, _ARPHRD_RADIOTAP)
        set_link(self._name, "up")

    def unplug(self):
        self._file.close()

    def send(self, *frames):
        for frame in frames:
            os.write(self._file.fileno(), frame)
