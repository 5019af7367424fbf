"""Keeps two sniffds off one adapter. The lock is an abstract socket, so the kernel frees it after a crash."""

import socket

from sniffd.capture.radio.adapters import Adapter
from sniffd.capture.radio.faults import Fault, RadioError


def lock_adapter(adapter: Adapter) -> socket.socket:
    """Holds the adapter until the result is closed."""
    holder = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        holder.bind(_name(adapter))
    except OSError:
        holder.close()
        fix = "stop that one (`sudo systemctl stop sniffd`), or name another adapter"
        raise RadioError(Fault.BUSY, f"a sniffd is using {adapter.name} already", fix) from None
    return holder


def is_locked(adapter: Adapter) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as caller:
        return caller.connect_ex(_name(adapter)) == 0


def _name(adapter: Adapter) -> str:
    return f"\0sniffd/{adapter.address}"
