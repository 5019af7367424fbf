"""NetworkManager has wpa_supplicant scan on every adapter that it manages, which transmits and retunes."""

import os
import subprocess
from pathlib import Path

_DEVICES = Path("/run/NetworkManager/devices")
_NMCLI_SECONDS = 10


def is_running() -> bool:
    return _DEVICES.is_dir()


def manages(index: int) -> bool:
    try:
        return "managed=true" in (_DEVICES / str(index)).read_text().split()
    except OSError:
        return False


def set_managed(interface: str, managed: bool) -> bool:
    """Whether it worked. Only root may ask; for the service, the installer has released the adapter."""
    command = ["nmcli", "device", "set", "ifname", interface, "managed", "yes" if managed else "no"]
    try:
        return (
            os.geteuid() == 0
            and subprocess.run(command, capture_output=True, timeout=_NMCLI_SECONDS).returncode == 0
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
