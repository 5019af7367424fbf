"""Writes the sniffer's settings, sets its adapters aside, and says what comes next.

It runs in the new version's environment. Usage: configure.py INTERFACE LISTEN. An empty argument leaves its
setting as it is.
"""

import re
import secrets
import shutil
import sys

import tomlkit
from adapters import set_adapters_aside
from site_files import SETTINGS, replace_file

from sniffd.errors import UserError
from sniffd.export.scrape_job import prometheus_advice
from sniffd.own_address import is_loopback
from sniffd.settings.example import example_settings
from sniffd.settings.http import HttpSettings
from sniffd.settings.loading import load_settings, read_settings_text

TOKEN = SETTINGS.with_name("token")


def main(interface: str, listen: str) -> None:
    if not SETTINGS.exists():
        replace_file(SETTINGS, example_settings().encode())
        # Only on a new site: an upgrade stores nothing unasked.
        _save("history", "file", "/var/lib/sniffd/history.db")
    settings = load_settings(
        SETTINGS, {"capture.interface": interface or None, "http.listen": listen or None}
    )
    if listen:
        _open_port(settings.http)
    if settings.capture.manage:
        entries = set_adapters_aside(settings.capture.wanted)
        if entries and tuple(entries) != load_settings(SETTINGS).capture.interface:
            _save("capture", "interface", entries if len(entries) > 1 else entries[0])
    elif interface:
        _save("capture", "interface", interface)
    print(f"The settings are in {SETTINGS}. `sudo sniffd doctor` checks them and the adapter.")
    print(prometheus_advice(load_settings(SETTINGS).http))


def _save(section: str, key: str, value: object) -> None:
    text = read_settings_text(SETTINGS)
    if key not in tomlkit.parse(text).get(section, {}):
        # It replaces its commented example, or whoever removes that # later has the key twice.
        text = re.sub(rf"(?m)(^\[{section}\]\n(?:(?!\[).*\n)*?)#(?={key} = )", r"\1", text)
    document = tomlkit.parse(text)
    document.setdefault(section, {})[key] = value
    replace_file(SETTINGS, tomlkit.dumps(document).encode())


def _open_port(http: HttpSettings) -> None:
    if not (is_loopback(http.address[0]) or http.token_file or http.username):
        if not TOKEN.exists():
            TOKEN.touch(0o640)
            TOKEN.write_text(secrets.token_hex(32) + "\n")
        shutil.chown(TOKEN, group="sniffd")
        _save("http", "token_file", str(TOKEN))
    _save("http", "listen", http.listen)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except UserError as error:
        sys.exit(str(error))
