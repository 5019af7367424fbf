"""The job for prometheus.yml that scrapes this machine.

It names an address: another host seldom knows this one's bare name, and the builds of Prometheus from its
makers cannot resolve a name in .local. A job holds one token, so each sensor has a job of its own, and the
job and its files are named after that address.
"""

import ipaddress
import json
import re
import socket
import subprocess
from pathlib import Path
from typing import Any

from cryptography import x509

from sniffd.settings.http import HttpSettings

_NO_ADDRESS = "THE_ADDRESS_OF_THIS_MACHINE"
_SHIPPED_TARGET = "127.0.0.1:9802"


def is_loopback(host: str) -> bool:
    return host.startswith(("127.", "::1", "localhost"))


def prometheus_advice(http: HttpSettings) -> str:
    host, port = http.address
    address = _address(host)
    target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    job = "sniffd-" + re.sub(r"[^\w.]+", "-", target).strip("-")
    lines = ["", "Add this under scrape_configs in prometheus.yml:", "", f"  - job_name: {job}"]
    lines += ["    static_configs:", f'      - targets: ["{target}"]']
    if http.cert_file:
        lines += ["    scheme: https", "    tls_config:"]
        lines += [f"      ca_file: {job}.pem  # a copy of {http.cert_file}, or of its issuer's"]
        if name := _certified_name(http.cert_file):
            lines += [f"      server_name: {json.dumps(name)}"]
    if http.token_file:
        lines += ["    authorization:"]
        lines += [f"      credentials_file: {job}.token  # a copy of {http.token_file}"]
    elif http.username:
        lines += ["    basic_auth:", f"      username: {json.dumps(http.username, ensure_ascii=False)}"]
        lines += [f"      password_file: {job}.password  # a copy of {http.password_file}"]
    if target == _SHIPPED_TARGET:
        lines += ["", "In sniffd's own prometheus.yml, it would take the place of the job `sniffd`."]
    if is_loopback(host):
        lines += ["", f"For a Prometheus on another host, run this again with --listen 0.0.0.0:{port}."]
    elif address == _NO_ADDRESS:
        lines += ["", "This machine has no address now. `hostname -I` shows it once there is one."]
    else:
        lines += ["", f"Reserve {address} for this machine in the router, so that it does not change."]
    return "\n".join(lines)


def _address(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):
        return _own_address(("inet", "inet6") if host == "::" else ("inet",))
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        pass
    try:
        return socket.gethostbyname(host)
    except OSError:
        return _NO_ADDRESS


def _own_address(families: tuple[str, ...]) -> str:
    """That of the interface with the default route, or else any that another host can reach."""
    routed = [route.get("dev") for route in _ip("route", "show", "default")]
    found = [
        (families.index(address["family"]), [*routed, link["ifname"]].index(link["ifname"]), address["local"])
        for link in _ip("address", "show", "up")
        for address in link.get("addr_info", ())
        if address["family"] in families and address["scope"] == "global" and not address.get("temporary")
    ]
    return min(found, key=lambda each: each[:2])[2] if found else _NO_ADDRESS


def _ip(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["ip", "-json", *arguments]))


def _certified_name(cert_file: Path) -> str | None:
    """Prometheus checks the certificate against this, and not against the address."""
    try:
        extensions = x509.load_pem_x509_certificate(cert_file.read_bytes()).extensions
        held = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (OSError, ValueError, x509.ExtensionNotFound):
        return None  # the service says what is wrong with the file
    names = held.get_values_for_type(x509.DNSName) or held.get_values_for_type(x509.IPAddress)
    return str(names[0]).replace("*", "sniffd") if names else None
