"""Opens capture files and pipes, compressed or not, and turns their failures into messages for the user."""

import io
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import filterfalse
from pathlib import Path
from typing import Any, BinaryIO

from sniffd.capture.compression import unpacked
from sniffd.capture.frames.records import Frame
from sniffd.capture.kismet import read_kismet_log
from sniffd.capture.pcap import SQLITE_MAGIC, EmptyError, FormatError, read_frames
from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read

log = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")
_BUFFER_BYTES = 1 << 16
# Takes the number of a file's bytes that were just read, for a progress bar.
OnRead = Callable[[int], object]


class _EmptyCaptureError(UserError):
    """The file ends before its first frame, as when a recording is stopped just after it began a new one."""


def is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or path.is_fifo()


def read_capture(path: Path, on_read: OnRead = lambda _: None, quiet: bool = False) -> Iterator[Frame]:
    """The frames of one file. A first look is `quiet`."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with (
        _explained(name, quiet),
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file,
    ):
        source = _Source(file, on_read)
        if source.head == SQLITE_MAGIC and path != STANDARD_INPUT and path.is_file():
            yield from read_kismet_log(path, on_read, quiet)
        else:
            yield from read_frames(unpacked(io.BufferedReader(source, _BUFFER_BYTES), source.head).read)


def without_empty(by_sensor: Mapping[str, Sequence[Path]]) -> dict[str, list[Path]]:
    """Leaves out the empty captures, with a note. If there are no others, that is an error."""
    empty: dict[Path, UserError] = {}
    paths = [path for files in by_sensor.values() for path in files]
    for path in filterfalse(is_pipe, paths):  # a pipe can be read only once
        try:
            next(read_capture(path, quiet=True), None)
        except _EmptyCaptureError as error:
            empty[path] = error
    if paths and empty.keys() == set(paths):
        raise empty[paths[0]]
    if empty:
        more = f" and {len(empty) - 1} more" if len(empty) > 1 else ""
        log.warning("leaving out %s%s, for lack of any frame", next(iter(empty)), more)
    return {name: [path for path in files if path not in empty] for name, files in by_sensor.items()}


class _Source(io.RawIOBase):
    """A file without its name, so that its first bytes alone tell its format, even from a slow pipe."""

    def __init__(self, file: BinaryIO, on_read: OnRead) -> None:
        self._file: Any = file
        self._on_read = on_read
        self.head = self._unread = file.read(len(SQLITE_MAGIC))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._unread = self._unread or self._file.read1(len(buffer)), b""
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


@contextmanager
def _explained(name: str, quiet: bool) -> Iterator[None]:
    try:
        yield
    except EOFError:
        if not quiet:
            log.warning("%s is cut off in the middle of a record; using everything before the cut", name)
    except EmptyError as error:
        raise _EmptyCaptureError(f"{name} {error}") from None
    except FormatError as error:
        raise UserError(f"{name} {error}") from None
    except IsADirectoryError:
        raise UserError(
            f"{name} is a folder; name the captures in it, as in {Path(name, '*.pcap')}"
        ) from None
    except OSError as error:
        raise UserError(cannot_read(name, error)) from None
