"""glibc keeps the memory that is freed, where it counts towards the service's limit. These give it back."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD, _LARGE_BYTES = -3, 256 << 10  # of mallopt(3)


def free_large_blocks_at_once() -> None:
    """By itself glibc soon stops doing so, and the arrays of a flood's estimate would then add up."""
    with suppress(AttributeError):  # other C libraries need no asking
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)


def give_memory_back() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
