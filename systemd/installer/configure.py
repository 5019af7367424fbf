"""Writes a sensor's or a hub's settings, sets a sensor's adapters aside, and says what it did.

It runs in the new version's environment. An empty option leaves its setting as it is.
"""

import argparse
import sys

from adapters import set_adapters_aside
from hub_settings import set_hub_up
from process import InstallError
from settings_files import make_certificate, make_secret, save
from site_files import HUB, ROLES, SENSOR, Role, replace_file

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback
from sniffd.outputs.scrape_job import prometheus_advice
from sniffd.settings import Settings
from sniffd.settings.example import example_settings
from sniffd.settings.http import HttpSettings
from sniffd.settings.loading import load_settings
from sniffd.settings.mqtt import unique_name


def configure(role: Role, interface: str, listen: str, set_up: bool) -> None:
    """Only `listen` and `set_up` open anything, or add to settings that exist."""
    if is_new := not role.settings.exists():
        replace_file(role.settings, example_settings().encode())
        if role == SENSOR:
            save(role.settings, {"mqtt.default_name": unique_name()})
    before = load_settings(role.settings)
    wanted = load_settings(
        role.settings, {"capture.interface": interface or None, "http.listen": listen or None}
    )
    if role == SENSOR:
        _choose_adapters(wanted, before)
    if set_up and role == HUB:
        set_hub_up(wanted)
    if set_up:
        _set_page_up(role, wanted, listen)
    elif listen:
        _listen(role, wanted.http)
    if not is_new:
        print(f"The settings are in {role.settings}. `sudo sniffd doctor` checks them.")
    _report(before.http, load_settings(role.settings).http, is_new, listen, set_up)


def _choose_adapters(wanted: Settings, before: Settings) -> None:
    capture = wanted.capture
    entries = set_adapters_aside(capture.wanted) if capture.manage else list(capture.interface)
    if entries and tuple(entries) != before.capture.interface:
        save(SENSOR.settings, {"capture.interface": entries if len(entries) > 1 else entries[0]})


def _listen(role: Role, http: HttpSettings) -> None:
    if not (is_loopback(http.address[0]) or http.token_file or http.username):
        save(role.settings, {"http.token_file": make_secret(role.token)})
    save(role.settings, {"http.listen": http.listen})


def _set_page_up(role: Role, settings: Settings, listen: str) -> None:
    """Adds only what the site lacks."""
    http, values = settings.http, dict[str, object]()
    host, port = http.address
    if listen:
        values["http.listen"] = listen
    elif is_loopback(host):
        values["http.listen"] = f"0.0.0.0:{port if 'listen' in http.model_fields_set else role.port}"
    if not http.cert_file:
        make_certificate(role.certificate, role.key)
        values |= {"http.cert_file": role.certificate, "http.key_file": role.key}
    if not (http.token_file or http.username):
        values["http.token_file"] = make_secret(role.token)
    if "file" not in settings.history.model_fields_set:
        values["history.file"] = role.history
    save(role.settings, values)


def _report(before: HttpSettings, now: HttpSettings, is_new: bool, listen: str, set_up: bool) -> None:
    if set_up:
        reach = "this machine only" if is_loopback(now.address[0]) else "the network"
        print(f"The page is open to {reach}, with HTTPS. It shows nothing without a password or a token.")
    needs = {"HTTPS": now.cert_file != before.cert_file, "a token": now.token_file != before.token_file}
    if changes := [need for need, is_added in needs.items() if is_added and not is_new]:
        print(f"A scrape now needs {' and '.join(changes)}, so replace any job that you have for it.")
    if listen or changes:
        print(prometheus_advice(now))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service", choices=ROLES)
    parser.add_argument("--interface", default="")
    parser.add_argument("--listen", default="")
    parser.add_argument("--set-up", action="store_true")
    options = parser.parse_args()
    try:
        configure(ROLES[options.service], options.interface, options.listen, options.set_up)
    except (UserError, InstallError) as error:
        sys.exit(str(error))
