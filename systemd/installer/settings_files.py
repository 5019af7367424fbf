"""Writes settings, and the secrets and certificates that they name. A secret that is there is kept."""

import re
import secrets
import shutil
import socket
from collections.abc import Mapping
from pathlib import Path

import tomlkit
from process import run
from site_files import SERVICE_GROUP, replace_file

from sniffd.settings.loading import read_settings_text


def save(path: Path, values: Mapping[str, object]) -> None:
    """By names such as "http.listen". The rest of the file stays as it is."""
    text = read_settings_text(path)
    for name, value in values.items():
        section, key = name.split(".")
        if key not in tomlkit.parse(text).get(section, {}):
            # It replaces its commented example, or whoever removes that # later has the key twice.
            text = re.sub(rf"(?m)(^\[{section}\]\n(?:(?!\[).*\n)*?)#(?={key} = )", r"\1", text)
        document = tomlkit.parse(text)
        document.setdefault(section, {})[key] = str(value) if isinstance(value, Path) else value
        text = tomlkit.dumps(document)
    replace_file(path, text.encode())


def make_secret(path: Path) -> Path:
    if not path.exists():
        replace_file(path, f"{secrets.token_hex(32)}\n".encode(), 0o640, SERVICE_GROUP)
    shutil.chown(path, group=SERVICE_GROUP)
    return path


def make_certificate(certificate: Path, key: Path, for_root_only: bool = False) -> None:
    if certificate.exists() and key.exists():
        return
    from certificates import self_signed  # it is slow to import, and an upgrade does without

    public, private = self_signed(socket.gethostname(), run("hostname", "--all-ip-addresses").split())
    replace_file(key, private, 0o600 if for_root_only else 0o640, SERVICE_GROUP)
    replace_file(certificate, public)
