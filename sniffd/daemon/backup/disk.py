"""What large files on an SD card need: a look at the free space first, and writes that last."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from sniffd.core.errors import UserError
from sniffd.core.user_files import writing

_RESERVE_BYTES = 32 << 20  # for the daemon's own writes meanwhile


def size_text(size_bytes: int) -> str:
    unit, scale = ("GB", 1e9) if size_bytes >= 1e9 else ("MB", 1e6) if size_bytes >= 1e6 else ("kB", 1e3)
    return f"{size_bytes / scale:.1f} {unit}"


def require_space(folder: Path, size_bytes: int, purpose: str) -> None:
    with writing(folder):
        free = shutil.disk_usage(folder).free
    if free < (needed := size_bytes + _RESERVE_BYTES):
        raise UserError(
            f"{purpose} needs {size_text(needed)} in {folder}, where {size_text(free)} are free; "
            "free some space"
        )


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """After the block it is on the disk or, after an error, gone."""
    with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            path.unlink()
            raise


def sync_folder(folder: Path) -> None:
    """So that its new names outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def with_ending(path: Path, ending: str) -> Path:
    """Beside it, so that one can be renamed to the other."""
    return path.with_name(f"{path.name}.{ending}")
