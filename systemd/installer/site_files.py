"""The files that the installer changes outside /opt, and how to put them back."""

import os
import shutil
from pathlib import Path

SETTINGS = Path("/etc/sniffd/sniffd.toml")
FUSER_SETTINGS = SETTINGS.with_name("fuser.toml")
NETWORK_MANAGER_CONF = Path("/etc/NetworkManager/conf.d/sniffd.conf")
UDEV_RULES = Path("/etc/udev/rules.d/72-sniffd.rules")
UNITS = (
    Path("/etc/systemd/system/sniffd.service"),
    # Not in /etc, where a site may have a unit of its own by this name. That one wins.
    Path("/usr/local/lib/systemd/system/sniffd-fuse.service"),
)


def replace_file(path: Path, content: bytes) -> None:
    """After a power cut the file is the old one or the new one. It keeps its owner and mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        if path.exists():
            shutil.copymode(path, draft)
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def snapshot() -> dict[Path, bytes]:
    links = Path("/etc/systemd/network").glob("72-sniffd-*.link")
    paths = (SETTINGS, NETWORK_MANAGER_CONF, UDEV_RULES, *UNITS, *links)
    return {path: path.read_bytes() for path in paths if path.exists()}


def restore(before: dict[Path, bytes]) -> None:
    now = snapshot()
    for path in now.keys() - before.keys():
        path.unlink()
    for path, content in before.items() - now.items():
        replace_file(path, content)
