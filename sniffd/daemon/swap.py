"""Keeps the daemon's memory, which holds the tokens' key and unread frames, off the disk."""

import ctypes
import logging
import os
import resource
from pathlib import Path

log = logging.getLogger(__name__)

CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
# Of mlockall(2): what is mapped now and later, each page once it is used.
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def has_memory_controller() -> bool:
    """With it, the unit's MemorySwapMax and MemoryMax hold. Raspberry Pi OS leaves it off."""
    return CONTROLLERS.exists() and "memory" in CONTROLLERS.read_text().split()


def keep_out_of_swap() -> None:
    """Under a limit on locked memory, which the units lift, locking would make later allocations fail."""
    if has_memory_controller() or resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] != resource.RLIM_INFINITY:
        return
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT):
        log.warning(
            "memory can be written to swap, since locking it failed: %s", os.strerror(ctypes.get_errno())
        )
