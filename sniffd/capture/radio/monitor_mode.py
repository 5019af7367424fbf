"""Into monitor mode and back.

Before an interface is changed, its former state is written into its alias, which `ip link` shows. That
note outlives a crash of sniffd, and goes with the interface at a reboot or when it is unplugged.
"""

import errno
import re
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from sniffd.capture.radio import network_manager
from sniffd.capture.radio.adapters import MONITOR, STATION, Adapter, Interface
from sniffd.capture.radio.faults import Fault, RadioError, interface_exists
from sniffd.capture.radio.netlink import Netlink

_ADDED = "sniffd-v1 added"
_CHANGED = re.compile(r"sniffd-v1 type=(\d+) up=([01]) released=([01]) ?(.*)", re.DOTALL)


class MonitorRoute(Enum):
    """The two ways into monitor mode. Some drivers refuse one, or accept it and then hear nothing."""

    IN_PLACE = auto()  # change the type of the adapter's interface
    ADDED = auto()  # add a monitor interface beside it

    @property
    def other(self) -> "MonitorRoute":
        return MonitorRoute.ADDED if self is MonitorRoute.IN_PLACE else MonitorRoute.IN_PLACE


class _Former(NamedTuple):
    """An interface's state before sniffd changed it."""

    type: int
    up: bool
    released: bool  # from NetworkManager
    alias: str

    @classmethod
    def noted_on(cls, interface: Interface) -> "_Former | None":
        note = _CHANGED.fullmatch(interface.alias)
        return cls(int(note[1]), note[2] == "1", note[3] == "1", note[4]) if note else None

    def note(self) -> str:
        return f"sniffd-v1 type={self.type} up={self.up:d} released={self.released:d} {self.alias}".strip()


def enter_monitor_mode(
    netlink: Netlink, adapter: Adapter, wanted: str | None, route: MonitorRoute
) -> Interface:
    """Sets the adapter up afresh, by `route` or else by the other, and gives the interface to listen on."""
    # Realtek's drivers from outside the kernel can deadlock it when an interface is added.
    if not adapter.mac80211:
        if not adapter.interfaces:
            raise RadioError(Fault.MISSING, f"the interface of {adapter.name} is gone", "replug the adapter")
        return _enter(netlink, adapter.phy, wanted, MonitorRoute.IN_PLACE)
    try:
        return _enter(netlink, adapter.phy, wanted, route)
    except OSError:
        return _enter(netlink, adapter.phy, wanted, route.other)


def restore_adapter(netlink: Netlink, phy: int) -> None:
    """Undoes what this run or an earlier one did to the adapter."""
    _leave(netlink, phy)
    for interface in netlink.interfaces(phy):
        if former := _Former.noted_on(interface):
            netlink.set_alias(interface.index, former.alias)
            if former.released:
                network_manager.set_managed(interface.name, True)
            with suppress(OSError):  # under rfkill it would be down in any case
                netlink.set_up(interface.index, former.up)


def conflicting_interfaces(interfaces: tuple[Interface, ...]) -> list[Interface]:
    """While one of these is up, the kernel refuses to tune."""
    return [interface for interface in interfaces if interface.up and interface.type != MONITOR]


def _enter(netlink: Netlink, phy: int, wanted: str | None, route: MonitorRoute) -> Interface:
    _leave(netlink, phy)
    interfaces = netlink.interfaces(phy)
    chosen = min(
        interfaces, key=lambda each: (each.name != wanted, each.type != MONITOR, each.uplink), default=None
    )
    for interface in interfaces:
        if interface is chosen or (interface in conflicting_interfaces(interfaces) and not interface.uplink):
            _take_down(netlink, interface)
    netlink.stop_wifi_direct(phy)
    if chosen is None:
        # Recreate a deleted interface. It is kept after exit, so that the next start finds it.
        free_name = wanted if wanted and ":" not in wanted and not interface_exists(wanted) else "wlan%d"
        index = netlink.add_monitor(phy, free_name)
        netlink.set_alias(index, _Former(STATION, up=False, released=False, alias="").note())
    elif route is MonitorRoute.IN_PLACE:
        netlink.set_type(index := chosen.index, MONITOR)
    else:
        netlink.set_alias(index := netlink.add_monitor(phy, f"sniffd{phy}"), _ADDED)
    netlink.set_up(index, True)
    for interface in netlink.interfaces(phy):
        if interface.index == index and interface.type == MONITOR:
            return interface
    raise OSError(errno.EOPNOTSUPP, "monitor mode was accepted, but not entered")


def _take_down(netlink: Netlink, interface: Interface) -> None:
    former = _Former.noted_on(interface) or _Former(interface.type, interface.up, False, interface.alias)
    if interface.network_manager and network_manager.set_managed(interface.name, False):
        former = former._replace(released=True)
    netlink.set_alias(interface.index, former.note())
    netlink.set_up(interface.index, False)


def _leave(netlink: Netlink, phy: int) -> None:
    """Leaves monitor mode. The links stay down and keep their aliases, so no other program starts on them."""
    for interface in netlink.interfaces(phy):
        if interface.alias == _ADDED:
            netlink.delete(interface.index)
        elif (former := _Former.noted_on(interface)) and interface.type == MONITOR != former.type:
            netlink.set_up(interface.index, False)
            netlink.set_type(interface.index, former.type)
