"""The machine's Wi-Fi adapters, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sniffd.capture.radio import names, network_manager
from sniffd.capture.radio.faults import Fault, RadioError, interface_exists, no_such_interface

STATION, MONITOR = 2, 6  # nl80211's interface types
_RASPBERRY_PI_DRIVER = "brcmfmac"


@dataclass(frozen=True)
class Interface:
    index: int
    name: str
    address: str
    type: int
    up: bool
    alias: str
    uplink: bool  # it carries a connection of the machine's own
    network_manager: bool  # NetworkManager manages it


@dataclass(frozen=True)
class Adapter:
    """One radio, which the kernel calls a wiphy. After replugging, only its address is the same."""

    phy: int
    address: str
    driver: str
    can_monitor: bool
    frequencies_mhz: frozenset[int]  # those that the country allows
    rfkill: Literal["soft", "hard"] | None
    interfaces: tuple[Interface, ...]
    mac80211: bool  # the driver is built on the kernel's own Wi-Fi stack

    @property
    def name(self) -> str:
        return self.interfaces[0].name if self.interfaces else f"phy{self.phy}"

    def answers_to(self, name_or_address: str) -> bool:
        labels = (label for interface in self.interfaces for label in (interface.name, interface.address))
        return name_or_address in (self.address, *labels)

    @property
    def spare(self) -> bool:
        """Whether it could listen, and the machine has no other use for it."""
        return self.can_monitor and not any(each.uplink or each.network_manager for each in self.interfaces)


def choose_adapter(
    adapters: Sequence[Adapter], wanted: str | None, online: bool, former_address: str | None = None
) -> Adapter:
    """The adapter that `wanted` names or, without a name, the only one that fits.

    The one in use before is preferred: its interface may have been deleted, or have swapped names.
    """
    former = [adapter for adapter in adapters if adapter.address == former_address]
    if wanted is None:
        return _only_fit(former or adapters, online)
    for adapter in former or _called(adapters, wanted):
        if not adapter.can_monitor:
            raise RadioError(
                Fault.UNSUITABLE, _without_monitor_mode(adapter), "use a USB adapter that has one"
            )
        return adapter
    if ":" in wanted:
        fix = "plug it in, or check the address with `sudo sniffd doctor`"
        raise RadioError(Fault.MISSING, "no adapter has the address in capture.interface", fix)
    if interface_exists(wanted):
        fix = "name another or, if it delivers radiotap frames as it is, set capture.manage = false"
        raise RadioError(Fault.UNSUITABLE, f"{wanted} is not a Wi-Fi adapter", fix)
    raise no_such_interface(wanted)


def rfkill_fault(adapter: Adapter) -> RadioError | None:
    if adapter.rfkill == "hard":
        return RadioError(
            Fault.RFKILL, f"{adapter.name} is blocked by an rfkill switch", "turn the switch on"
        )
    if adapter.rfkill == "soft":
        # NetworkManager restores its own switch at each boot, which undoes `rfkill unblock`.
        unblock = "nmcli radio wifi on" if network_manager.is_running() else "rfkill unblock wlan"
        fix = f"set the Wi-Fi country with `sudo raspi-config`, or run `sudo {unblock}`"
        return RadioError(Fault.RFKILL, f"{adapter.name} is blocked by rfkill", fix)
    return None


def scanner_fault(adapter: Adapter) -> RadioError | None:
    for interface in adapter.interfaces:
        if interface.network_manager:
            fix = "release it by running `sudo systemd/install` in sniffd's source folder"
            return RadioError(Fault.BUSY, f"NetworkManager manages {interface.name}, and scans on it", fix)
    return None


def _called(adapters: Sequence[Adapter], wanted: str) -> list[Adapter]:
    """Best first. A renamed adapter keeps its old name too, unless a spare one has taken that over."""
    named = [adapter for adapter in adapters if adapter.answers_to(wanted)]
    renamed = [adapter for adapter in adapters if adapter.answers_to(names.PREFIX + wanted)]
    return [adapter for adapter in named if adapter.spare] or renamed or named


def _only_fit(adapters: Sequence[Adapter], online: bool) -> Adapter:
    objections = {adapter: _objection(adapter, online) for adapter in adapters}
    match [adapter for adapter, objection in objections.items() if objection is None]:
        case [adapter]:
            return adapter
        case []:
            causes = [*filter(None, objections.values())] or ["there is no Wi-Fi adapter"]
            fix = "plug in a USB adapter that has monitor mode"
            if any(adapter.can_monitor for adapter in adapters):
                fix += ", or name one in capture.interface to take it anyway"
            raise RadioError(Fault.MISSING, ", and ".join(causes), fix)
        case fitting:
            names = " and ".join(adapter.name for adapter in fitting)
            raise RadioError(
                Fault.UNSUITABLE, f"{names} could each listen", "name one or more in capture.interface"
            )


def _objection(adapter: Adapter, online: bool) -> str | None:
    if not adapter.can_monitor:
        return _without_monitor_mode(adapter)
    for interface in adapter.interfaces:
        if interface.uplink:
            return f"{interface.name} carries this machine's connection"
        # After a power cut the Pi is up before the router. Taking its uplink then would lock everyone out.
        if not online and interface.type != MONITOR and (interface.up or interface.network_manager):
            return f"{interface.name} may be waiting to connect this machine"
    return None


def _without_monitor_mode(adapter: Adapter) -> str:
    if adapter.driver == _RASPBERRY_PI_DRIVER:
        return f"{adapter.name} is the built-in chip, whose stock firmware has no monitor mode"
    return f"{adapter.name} has no monitor mode"
