"""All that sniffd asks of the kernel's Wi-Fi and link layers; the only user of pyroute2."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pyroute2 import IW, IPRoute, NetlinkError
from pyroute2.netlink import NLM_F_ACK, NLM_F_DUMP, NLM_F_REQUEST
from pyroute2.netlink.nl80211 import NL80211_NAMES, nl80211cmd

from sniffd.capture.radio import network_manager
from sniffd.capture.radio.adapters import MONITOR, Adapter, Interface
from sniffd.capture.radio.drivers import builds_on_mac80211

_WIPHYS = Path("/sys/class/ieee80211")
_IFF_UP, _GLOBAL_SCOPE, _P2P_DEVICE = 1, 0, 10


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except NetlinkError as error:
        raise OSError(error.code, os.strerror(error.code)) from None


class Netlink:
    """Belongs to one thread, and raises OSError. Reloading cfg80211 spoils it for good: make a new one."""

    @cached_property
    def _links(self) -> Any:
        return IPRoute()

    @cached_property
    def _wifi(self) -> Any:
        return IW()

    def close(self) -> None:
        for opened in vars(self).values():
            opened.close()

    @_as_os_error()
    def adapters(self) -> list[Adapter]:
        if not any(_WIPHYS.glob("*")):  # and until the first is plugged in, there may be no nl80211
            return []
        parts = defaultdict(list)
        # Only a split dump lists every frequency.
        for part in self._request("GET_WIPHY", NLM_F_DUMP, SPLIT_WIPHY_DUMP=b""):
            parts[part.get_attr("NL80211_ATTR_WIPHY")].append(part)
        return [_adapter(phy, parts[phy], self.interfaces(phy)) for phy in sorted(parts)]

    @_as_os_error()
    def interfaces(self, phy: int) -> tuple[Interface, ...]:
        """Oldest first."""
        found = self._request("GET_INTERFACE", NLM_F_DUMP, WIPHY=phy)
        types = {
            each.get_attr("NL80211_ATTR_IFINDEX"): each.get_attr("NL80211_ATTR_IFTYPE") for each in found
        }
        addressed = {each["index"] for each in self._links.get_addr() if each["scope"] == _GLOBAL_SCOPE}
        return tuple(self._interface(index, types[index], addressed) for index in sorted(filter(None, types)))

    @_as_os_error()
    def online(self) -> bool:
        return bool(tuple(self._links.get_default_routes(family=0)))

    @_as_os_error()
    def country(self) -> str | None:
        code: str = self._request("GET_REG", NLM_F_ACK)[0].get_attr("NL80211_ATTR_REG_ALPHA2")
        return None if code == "00" else code

    @_as_os_error()
    def set_up(self, index: int, up: bool) -> None:
        self._links.link("set", index=index, state="up" if up else "down")

    @_as_os_error()
    def set_alias(self, index: int, alias: str) -> None:
        self._links.link("set", index=index, ifalias=alias)

    @_as_os_error()
    def set_type(self, index: int, interface_type: int) -> None:
        self._wifi.set_interface_type(index, interface_type)

    @_as_os_error()
    def add_monitor(self, phy: int, name: str) -> int:
        reply = self._wifi.add_interface(name, MONITOR, phy=phy)[0]
        return int(reply.get_attr("NL80211_ATTR_IFINDEX"))

    @_as_os_error()
    def delete(self, index: int) -> None:
        self._wifi.del_interface(index)

    @_as_os_error()
    def tune(self, index: int, frequency_mhz: int) -> None:
        self._request("SET_WIPHY", NLM_F_ACK, IFINDEX=index, WIPHY_FREQ=frequency_mhz)

    @_as_os_error()
    def stop_wifi_direct(self, phy: int) -> None:
        """While the Wi-Fi Direct device that wpa_supplicant adds is running, tuning silently does nothing."""
        for each in self._request("GET_INTERFACE", NLM_F_DUMP, WIPHY=phy):
            if each.get_attr("NL80211_ATTR_IFTYPE") == _P2P_DEVICE:
                self._request("STOP_P2P_DEVICE", NLM_F_ACK, WDEV=each.get_attr("NL80211_ATTR_WDEV"))

    def _request(self, command: str, flags: int, **attributes: object) -> list[Any]:
        message = nl80211cmd()
        message["cmd"] = NL80211_NAMES[f"NL80211_CMD_{command}"]
        message["attrs"] = [[f"NL80211_ATTR_{name}", value] for name, value in attributes.items()]
        return list(self._wifi.nlm_request(message, self._wifi.prid, NLM_F_REQUEST | flags))

    def _interface(self, index: int, interface_type: int, addressed: set[int]) -> Interface:
        (link,) = self._links.link("get", index=index)
        up = bool(link["flags"] & _IFF_UP)
        in_use = index in addressed or link.get_attr("IFLA_MASTER") or link.get_attr("IFLA_CARRIER")
        return Interface(
            index=index,
            name=link.get_attr("IFLA_IFNAME"),
            address=link.get_attr("IFLA_ADDRESS"),
            type=interface_type,
            up=up,
            alias=link.get_attr("IFLA_IFALIAS") or "",
            uplink=up and interface_type != MONITOR and bool(in_use),
            network_manager=network_manager.manages(index),
        )


def _adapter(phy: int, parts: list[Any], interfaces: tuple[Interface, ...]) -> Adapter:
    def gathered(name: str) -> list[Any]:
        return [item for part in parts for item in part.get_attr(f"NL80211_ATTR_{name}") or ()]

    folder = _WIPHYS / parts[0].get_attr("NL80211_ATTR_WIPHY_NAME")
    return Adapter(
        phy=phy,
        address=(folder / "macaddress").read_text().strip(),
        driver=(folder / "device/driver").resolve().name,
        can_monitor="monitor" in gathered("SUPPORTED_IFTYPES"),
        frequencies_mhz=frozenset(
            channel.get_attr("NL80211_FREQUENCY_ATTR_FREQ")
            for band in gathered("WIPHY_BANDS")
            for channel in band.get_attr("NL80211_BAND_ATTR_FREQS") or ()
            if not channel.get_attr("NL80211_FREQUENCY_ATTR_DISABLED")
        ),
        rfkill=_rfkill(folder),
        interfaces=interfaces,
        mac80211=builds_on_mac80211(folder / "device/driver/module"),
    )


def _rfkill(folder: Path) -> Literal["soft", "hard"] | None:
    blocked = {state.name for state in folder.glob("rfkill*/[hs]???") if state.read_text().strip() == "1"}
    return "hard" if "hard" in blocked else "soft" if "soft" in blocked else None
