"""Interface names that hold across reboots.

The kernel hands out wlan0 and wlan1 in the order in which the radios answer, and a connection is often tied
to one of those names. So the installer has udev rename the adapter, as from wlan1 to sniff-wlan1.
"""

import itertools
import re
from collections.abc import Collection
from pathlib import Path

LINK_FOLDER = Path("/etc/systemd/network")
# After a site's own files, and before the system's 73-usb-net-by-mac.link: the first that matches wins.
LINK_FILES = "72-sniffd-*.link"
PREFIX = "sniff-"


def can_swap(name: str) -> bool:
    return bool(re.fullmatch(r"wlan\d+", name))


def lasting_name(name: str, taken: Collection[str]) -> str:
    candidates = itertools.chain([name], (f"wlan{number}" for number in itertools.count()))
    return next(PREFIX + each for each in candidates if PREFIX + each not in taken)


def link_file(address: str) -> Path:
    return LINK_FOLDER / LINK_FILES.replace("*", address.replace(":", ""))


def link_text(address: str, name: str) -> str:
    """See systemd.link(5). A monitor interface that sniffd adds has the same address, but no such name."""
    return (
        "# Written by sniffd's installer, and removed by its uninstaller.\n"
        f"[Match]\nPermanentMACAddress={address}\nOriginalName=wlan*\n\n[Link]\nName={name}\n"
    )


def given_names() -> dict[str, str]:
    """By address."""
    text = "".join(path.read_text() for path in LINK_FOLDER.glob(LINK_FILES))
    return dict(re.findall(r"(?ms)^PermanentMACAddress=(\S+).*?^Name=(\S+)", text))
