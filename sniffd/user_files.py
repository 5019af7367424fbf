"""Paths as users type them."""

import os
from pathlib import Path


def expand_home(path: str | Path) -> Path:
    """Unlike Path.expanduser, this takes `~room.pcap` for a file's name where there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
