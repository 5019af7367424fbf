"""Keeps NetworkManager off the sensor's adapters, and gives them names that hold."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from process import run
from site_files import NETWORK_MANAGER_CONF, UDEV_RULES, replace_file

from sniffd.capture.radio import names
from sniffd.capture.radio.adapters import Adapter, Interface, choose_adapter
from sniffd.capture.radio.faults import Fault, RadioError
from sniffd.capture.radio.netlink import Netlink
from sniffd.core.errors import UserError


def set_adapters_aside(wanted: Sequence[str | None]) -> list[str]:
    """Gives the entries for capture.interface: each adapter's address, which no renaming changes."""
    with closing(Netlink()) as netlink:
        present, online = netlink.adapters(), netlink.online()
    entries = [_address_of(entry, present, online) for entry in wanted]
    if NETWORK_MANAGER_CONF.parent.is_dir():
        matches = ",".join(match for entry in entries for match in _matches(entry, present))
        # Unlike `managed=0` in a device section, this takes effect at a reload.
        replace_file(NETWORK_MANAGER_CONF, f"[keyfile]\nunmanaged-devices+={matches}\n".encode())
    _write_names(plan_names(entries, present))
    return [entry for entry in entries if entry]


def _address_of(entry: str | None, present: Sequence[Adapter], online: bool) -> str | None:
    """The entry itself, if its adapter is not plugged in."""
    try:
        adapter = choose_adapter(present, entry, online)
    except RadioError as error:
        if error.fault is not Fault.MISSING:
            raise UserError(f"{error.cause}; run this again with --interface NAME") from None
        print(f"sniffd waits for its adapter: {error}. Run this again once it is there.")
        return entry
    # Released for good, it would lock everyone out of a Pi that has no screen.
    for interface in adapter.interfaces:
        if interface.uplink:
            raise UserError(
                f"{interface.name} carries this machine's connection; name another adapter or, if there is "
                f"another way in, run `sudo nmcli device disconnect {interface.name}` first"
            )
    print(f"sniffd listens on {adapter.name}.")
    return adapter.address


def _matches(entry: str | None, present: Sequence[Adapter]) -> list[str]:
    """In NetworkManager's device list format. Without an entry, any adapter that is plugged in later."""
    if entry is None:
        return ["type:wifi", *(f"except:mac:{adapter.address}" for adapter in present)]
    return [f"mac:{entry}" if ":" in entry else f"interface-name:={entry}"]


def plan_names(entries: Sequence[str | None], present: Sequence[Adapter]) -> dict[str, str]:
    """By address. What an earlier run gave to a radio that is unplugged or offline now is kept."""
    plan = {
        address: name
        for address, name in names.given_names().items()
        if (address in entries) == name.startswith(names.PREFIX)
    }
    for adapter in present:
        if adapter.address in entries and adapter.address not in plan:
            if adapter.name.startswith(names.PREFIX):
                plan[adapter.address] = adapter.name
            elif names.can_swap(adapter.name):
                plan[adapter.address] = names.lasting_name(adapter.name, plan.values())
                print(f"From the next boot, {adapter.name} is called {plan[adapter.address]}.")
    # Renaming the adapter frees its number, so the connection's radio could get another than it has now.
    for adapter in present if plan else ():
        if adapter.interfaces and _needs_its_name(adapter.interfaces[0]):
            plan = {address: name for address, name in plan.items() if name != adapter.name}
            plan[adapter.address] = adapter.name
    return plan


def _needs_its_name(interface: Interface) -> bool:
    """Whether it carries a connection that is tied to a name which can swap."""
    if not (interface.uplink and names.can_swap(interface.name)):
        return False
    if not interface.network_manager:
        return True
    profile = run("nmcli", "--get-values", "GENERAL.CON-UUID", "device", "show", interface.name)
    ties = "connection.interface-name,match.interface-name"
    return not profile or bool(run("nmcli", "--get-values", ties, "connection", "show", "uuid", profile))


def _write_names(plan: dict[str, str]) -> None:
    for address in names.given_names().keys() - plan.keys():
        names.link_file(address).unlink()
    replace_file(UDEV_RULES, (Path(__file__).parents[1] / UDEV_RULES.name).read_bytes())
    for address, name in plan.items():
        replace_file(names.link_file(address), names.link_text(address, name).encode())
