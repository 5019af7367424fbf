"""Opens capture files and pipes, compressed or not, and turns their failures into messages for the user."""

import gzip
import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from sniffd.capture.kismet import read_kismet_log
from sniffd.capture.pcap import SQLITE_MAGIC, FormatError, read_frames
from sniffd.errors import UserError
from sniffd.frames.records import Frame
from sniffd.user_files import cannot_read

log = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")
_BUFFER_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
# Takes the number of a file's bytes that were just read, for a progress bar.
OnRead = Callable[[int], object]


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
            # xopen's own gzip reader reads ahead, and loses the last frames of a file that is cut off.
            unpack: Any = gzip.open if source.head.startswith(_GZIP_MAGIC) else partial(xopen, threads=0)
            with unpack(io.BufferedReader(source), "rb") as unpacked:
                yield from read_frames(io.BufferedReader(_Unpacked(unpacked), _BUFFER_BYTES).read)


class _Unpacked(io.RawIOBase):
    """Tells a decompressor's errors from all others."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read1(len(buffer))
        except Exception as error:  # each decompressor has errors of its own, with no common base
            if isinstance(error, EOFError) or (isinstance(error, OSError) and error.errno):
                raise
            raise FormatError(f"is a damaged compressed file ({error}); copy it again") from None
        buffer[: len(data)] = data
        return len(data)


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
    except FormatError as error:
        raise UserError(f"{name} {error}") from None
    except IsADirectoryError:
        raise UserError(
            f"{name} is a folder; name the captures in it, as in {Path(name, '*.pcap')}"
        ) from None
    except OSError as error:
        raise UserError(cannot_read(name, error)) from None
