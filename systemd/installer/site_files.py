"""The files that the installer changes outside /opt, and how to put them back."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

_ETC, _STATE = Path("/etc/sniffd"), Path("/var/lib/sniffd")


class Role(NamedTuple):
    """A machine is a sensor, a hub, or both."""

    service: str
    port: int
    settings: Path
    token: Path
    certificate: Path
    key: Path
    history: Path
    accounts: Path  # the page writes it when the owner chooses a password


SENSOR = Role(
    "sniffd",
    9802,
    *(_ETC / name for name in ("sniffd.toml", "token", "sensor-cert.pem", "sensor-key.pem")),
    history=_STATE / "history.db",
    accounts=_STATE / "sensor/accounts.json",
)
HUB = Role(
    "sniffd-fuse",
    9803,
    *(_ETC / name for name in ("fuser.toml", "hub-token", "hub-cert.pem", "hub-key.pem")),
    history=_STATE / "building.db",
    accounts=_STATE / "hub/accounts.json",
)
ROLES = {role.service: role for role in (SENSOR, HUB)}
SITE_SECRET = _ETC / "site-secret"

SERVICE_GROUP = "sniffd"
BROKER_USERNAME = "sniffd"  # shared by the sensors that hold the site's secret
BROKER_ADMIN_USERNAME, BROKER_ADMIN_PASSWORD = "hub", _ETC / "broker-admin-password"
BROKER_CONF, BROKER_PASSWORD = _ETC / "broker.conf", _ETC / "broker-password"
BROKER_CERTIFICATE, BROKER_KEY = _ETC / "broker-cert.pem", _ETC / "broker-key.pem"
BROKER_ACCOUNTS = _ETC / "broker-accounts"

NETWORK_MANAGER_CONF = Path("/etc/NetworkManager/conf.d/sniffd.conf")
UDEV_RULES = Path("/etc/udev/rules.d/72-sniffd.rules")
UNITS = (
    Path("/etc/systemd/system/sniffd.service"),
    # Not in /etc, where a site may have a unit of its own by this name. That one wins.
    Path("/usr/local/lib/systemd/system/sniffd-fuse.service"),
)


def settings_of(services: Collection[str]) -> list[Path]:
    return [path for name in services if (path := ROLES[name].settings).exists()]


def replace_file(path: Path, content: bytes, mode: int = 0o644, group: str | None = None) -> None:
    """After a power cut the file is the old one or the new one. One that exists keeps its owner and mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode)
    with draft.open("wb") as file:
        if path.exists():
            shutil.copymode(path, draft)
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        elif group:
            shutil.chown(draft, group=group)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def snapshot() -> dict[Path, bytes]:
    links = Path("/etc/systemd/network").glob("72-sniffd-*.link")
    paths = [NETWORK_MANAGER_CONF, UDEV_RULES, *UNITS, *links, SITE_SECRET, BROKER_ADMIN_PASSWORD]
    paths += [BROKER_CONF, BROKER_PASSWORD, BROKER_CERTIFICATE, BROKER_KEY, BROKER_ACCOUNTS]
    for role in ROLES.values():
        paths += [role.settings, role.token, role.certificate, role.key]
    return {path: path.read_bytes() for path in paths if path.exists()}


def restore(before: dict[Path, bytes]) -> None:
    now = snapshot()
    for path in now.keys() - before.keys():
        path.unlink()
    for path, content in before.items() - now.items():
        replace_file(path, content)
