"""What can go wrong with an adapter."""

import errno
import socket
from enum import StrEnum, auto

from sniffd.capture.packet_socket import NotMonitorModeError


class Fault(StrEnum):
    MISSING = auto()
    UNSUITABLE = auto()
    LINK_DOWN = auto()
    RFKILL = auto()
    BUSY = auto()
    DRIVER = auto()
    DEAF = auto()
    CHANNEL_REFUSED = auto()
    CHANNEL_STUCK = auto()


class RadioError(Exception):
    """The adapter cannot listen for now. Neither part of the message holds an address."""

    def __init__(self, fault: Fault, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.fault, self.cause, self.fix = fault, cause, fix


def explain(error: OSError, interface: str) -> RadioError:
    """Puts an error of the packet socket or of netlink into the user's terms."""
    # The socket of an interface that is gone only says that the link went down.
    if error.errno in (errno.ENODEV, errno.ENOENT) or not interface_exists(interface):
        return no_such_interface(interface)
    if isinstance(error, NotMonitorModeError):
        fix = "put it in monitor mode, or let sniffd do so with capture.manage = true"
        return RadioError(Fault.UNSUITABLE, f"{interface} is not in monitor mode", fix)
    if error.errno == errno.ENETDOWN:
        fix = f"if it stays down, run `sudo ip link set {interface} up`"
        return RadioError(Fault.LINK_DOWN, f"{interface} is down", fix)
    if error.errno == errno.EBUSY:
        fix = "`sudo sniffd doctor` looks for NetworkManager and wpa_supplicant"
        return RadioError(Fault.BUSY, f"another program is using {interface}", fix)
    fix = "replug the adapter, and look at `sudo dmesg`"
    return RadioError(Fault.DRIVER, f"the driver of {interface} reports: {error.strerror}", fix)


def no_such_interface(interface: str) -> RadioError:
    fix = "plug the adapter in, or check the name with `ip link`"
    return RadioError(Fault.MISSING, f"there is no interface {interface}", fix)


def interface_exists(interface: str) -> bool:
    return any(name == interface for _, name in socket.if_nameindex())
