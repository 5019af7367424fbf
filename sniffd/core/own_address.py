"""The address at which other machines reach this one. They seldom know its name."""

import ipaddress
import json
import socket
import subprocess
from contextlib import suppress
from typing import Any

EVERY_ADDRESS = ("", "0.0.0.0", "::")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def reachable_address(host: str) -> str | None:
    """Of a server that listens on `host`. None while the machine has no address."""
    if host in EVERY_ADDRESS:
        return _own_address(("inet", "inet6") if host == "::" else ("inet",))
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    with suppress(OSError):
        return socket.gethostbyname(host)
    return None


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _own_address(families: tuple[str, ...]) -> str | None:
    """That of the interface with the default route, or else any that another host can reach."""
    routed = [route.get("dev") for route in _ip("route", "show", "default")]
    found = [
        (families.index(address["family"]), [*routed, link["ifname"]].index(link["ifname"]), address["local"])
        for link in _ip("address", "show", "up")
        for address in link.get("addr_info", ())
        if address["family"] in families and address["scope"] == "global" and not address.get("temporary")
    ]
    return min(found, key=lambda each: each[:2])[2] if found else None


def _ip(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["ip", "-json", *arguments]))
