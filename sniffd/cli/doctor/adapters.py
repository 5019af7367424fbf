"""What adapters there are, and what stands in the way of the chosen ones."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from sniffd.capture.radio import names
from sniffd.capture.radio.adapters import MONITOR, Adapter, choose_adapter, rfkill_fault, scanner_fault
from sniffd.capture.radio.base import Radio
from sniffd.capture.radio.channel_allocation import ChannelAllocator
from sniffd.capture.radio.faults import RadioError
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.lock import is_locked
from sniffd.capture.radio.managed import ManagedRadio
from sniffd.capture.radio.netlink import Netlink
from sniffd.capture.radio.survey import Survey
from sniffd.cli.doctor.findings import Finding, problem
from sniffd.cli.doctor.listening import listen_briefly
from sniffd.core.channels import channel_name
from sniffd.settings import Settings

_BANDS = {"2.4 GHz": range(2400, 2500), "5 GHz": range(5000, 5925), "6 GHz": range(5925, 7200)}
_KNOWN_TROUBLE = {
    ("ath9k_htc", "rtw_8822bu", "rtw88_8822bu"): "going deaf after a while",
    ("brcmfmac", "mt7921u"): "capture that stops once hopping starts",
    ("88XXau", "rtl88XXau", "rtl8812au", "88x2bu", "rtl88x2bu"): "channels that are refused or never reached",
}
_SUPPLICANT_SOCKETS = Path("/run/wpa_supplicant")


def check_adapters(settings: Settings, listen: bool) -> Iterator[Finding]:
    capture = settings.capture
    with closing(Netlink()) as netlink:
        adapters, online = netlink.adapters(), netlink.online()
        country = netlink.country() if adapters else None
    for adapter in adapters:
        yield _describe(adapter)
    if country:
        yield Finding("ok", f"the Wi-Fi country is {country}")
    elif adapters:
        fix = "run `sudo raspi-config` (Localisation Options), or `sudo iw reg set XX`"
        yield Finding("warning", "no Wi-Fi country is set, so some channels are off", fix)
    if not capture.manage:
        for name in capture.unmanaged_interfaces() if listen else ():
            yield from listen_briefly(Radio(name), settings)
        return
    for wanted in capture.wanted:
        try:
            adapter = choose_adapter(adapters, wanted, online)
        except RadioError as error:
            yield problem(error)
            continue
        yield from _check_chosen(adapter, wanted, settings, listen)
        if adapters[1:] and names.can_swap(adapter.name) and not names.link_file(adapter.address).exists():
            cause = f"{adapter.name} can swap names at a boot, and so take this machine off its Wi-Fi"
            yield Finding("warning", cause, "`sudo systemd/install` gives it a name that holds")


def _describe(adapter: Adapter) -> Finding:
    facts = [f"driver {adapter.driver}", "monitor mode" if adapter.can_monitor else "no monitor mode"]
    if any(interface.uplink for interface in adapter.interfaces):
        facts.append("carries this machine's connection")
    lines = [f"{adapter.name} ({adapter.address}): {', '.join(facts)}"]
    for band, frequencies in _BANDS.items():
        if channels := _channels(each for each in adapter.frequencies_mhz if each in frequencies):
            lines.append(f"{'':10} {band}: {channels}")
    return Finding("info", "\n".join(lines))


def _check_chosen(
    adapter: Adapter, wanted: str | None, settings: Settings, listen: bool
) -> Iterator[Finding]:
    name, capture = adapter.name, settings.capture
    yield Finding("ok", f"{name} is the adapter to listen on")
    for drivers, trouble in _KNOWN_TROUBLE.items():
        if adapter.driver in drivers:
            yield Finding("info", f"users of {adapter.driver} report {trouble}; sniffd watches for that")
    blocked = rfkill_fault(adapter)
    yield problem(blocked) if blocked else Finding("ok", f"{name} is not blocked by rfkill")
    if lacking := _channels(set(capture.frequencies_mhz) - adapter.frequencies_mhz):
        fix = "set the Wi-Fi country, or change capture.channels"
        yield Finding("warning", f"{name} cannot use these channels: {lacking}", fix)
    yield _check_scanners(adapter)
    if not listen or blocked:
        return
    if is_locked(adapter):
        yield Finding("ok", f"a running sniffd has {name}, so it is only listened in on")
        if capture.data_frames:
            yield Finding("info", "to see which channels are in use, stop sniffd and run this again")
        monitors = [interface.name for interface in adapter.interfaces if interface.type == MONITOR]
        yield from listen_briefly(Radio(monitors[-1] if monitors else name), settings)
    elif any(interface.uplink for interface in adapter.interfaces):
        fix = "connect by cable, or use a second adapter"
        yield Finding(
            "warning", f"sniffd may cut the connection that {name} carries, so it is not tried", fix
        )
    else:
        health, survey = RadioHealth(1, capture.frequencies_mhz), Survey() if capture.data_frames else None
        yield from listen_briefly(
            ManagedRadio(0, wanted, capture.frequencies_mhz, ChannelAllocator(), health, survey), settings
        )


def _check_scanners(adapter: Adapter) -> Finding:
    if managed := scanner_fault(adapter):
        return Finding("warning", managed.cause, managed.fix)
    for interface in adapter.interfaces:
        if _has_supplicant(interface.name):
            fix = f"stop it, as with `sudo systemctl disable --now wpa_supplicant@{interface.name}`"
            return Finding("PROBLEM", f"wpa_supplicant scans on {interface.name}", fix)
    return Finding("ok", f"neither NetworkManager nor wpa_supplicant uses {adapter.name}")


def _has_supplicant(interface: str) -> bool:
    """Its control socket tells, where there is one, and otherwise its command line."""
    if f" {_SUPPLICANT_SOCKETS / interface}\n" in Path("/proc/net/unix").read_text(errors="replace"):
        return True
    for process in Path("/proc").glob("[0-9]*"):
        try:
            program, *arguments = (process / "cmdline").read_text(errors="replace").split("\0")
        except OSError:
            continue
        if Path(program).name == "wpa_supplicant" and {interface, f"-i{interface}"} & set(arguments):
            return True
    return False


def _channels(frequencies_mhz: Iterable[int]) -> str:
    return " ".join(str(channel_name(frequency)) for frequency in sorted(frequencies_mhz))
