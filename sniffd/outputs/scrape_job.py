"""The job for prometheus.yml that scrapes this machine.

It names an address: another host seldom knows this one's bare name, and the builds of Prometheus from its
makers cannot resolve a name in .local. A job holds one token, so each sensor has a job of its own, and the
job and its files are named after that address.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from sniffd.core.own_address import host_and_port, is_loopback, reachable_address
from sniffd.settings.http import HttpSettings

_NO_ADDRESS = "THE_ADDRESS_OF_THIS_MACHINE"


class ScrapeJob(NamedTuple):
    text: str
    files: dict[str, Path]  # what goes beside prometheus.yml, by the name that the job calls it
    advice: list[str]


def scrape_job(http: HttpSettings) -> ScrapeJob:
    host, port = http.address
    address = reachable_address(host) or _NO_ADDRESS
    target = host_and_port(address, port)
    job = "sniffd-" + re.sub(r"[^\w.]+", "-", target).strip("-")
    lines, files = [f"  - job_name: {job}", "    static_configs:", f'      - targets: ["{target}"]'], {}

    def copy_of(path: Path, suffix: str) -> str:
        files[f"{job}.{suffix}"] = path
        return f"{job}.{suffix}  # a copy of {path}"

    if http.cert_file:
        lines += ["    scheme: https", "    tls_config:"]
        lines += [f"      ca_file: {copy_of(http.cert_file, 'pem')}, or of its issuer's"]
        if name := _certified_name(http.cert_file):
            lines += [f"      server_name: {json.dumps(name)}"]
    if http.token_file:
        lines += ["    authorization:", f"      credentials_file: {copy_of(http.token_file, 'token')}"]
    elif http.password_file:
        lines += ["    basic_auth:", f"      username: {json.dumps(http.username, ensure_ascii=False)}"]
        lines += [f"      password_file: {copy_of(http.password_file, 'password')}"]
    advice = []
    if is_loopback(address):
        advice += [f"For a Prometheus on another host, run the installer with `--listen 0.0.0.0:{port}`."]
    elif address == _NO_ADDRESS:
        advice += ["This machine has no address now. `hostname -I` shows it once there is one."]
    else:
        advice += [f"Reserve {address} for this machine in the router, so that it does not change."]
    return ScrapeJob("\n".join(lines), files, advice)


def prometheus_advice(http: HttpSettings) -> str:
    job = scrape_job(http)
    return "\n\n".join(["\nAdd this under scrape_configs in prometheus.yml:", job.text, *job.advice])


def _certified_name(cert_file: Path) -> str | None:
    """Prometheus checks the certificate against this, and not against the address."""
    from cryptography import x509  # it takes 6 MiB, which a daemon at rest can do without

    try:
        extensions = x509.load_pem_x509_certificate(cert_file.read_bytes()).extensions
        held = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (OSError, ValueError, x509.ExtensionNotFound):
        return None  # the service says what is wrong with the file
    names = held.get_values_for_type(x509.DNSName) or held.get_values_for_type(x509.IPAddress)
    return str(names[0]).replace("*", "sniffd") if names else None
