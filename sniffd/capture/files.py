"""Opens capture files and pipes, gzipped or not, and turns their failures into messages for the user."""

import gzip
import io
import logging
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from sniffd.capture.pcap import FormatError, read_frames
from sniffd.errors import UserError
from sniffd.frames.records import Frame
from sniffd.user_files import cannot_read

log = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")
Opener = Callable[[Path], BinaryIO]


def open_plainly(path: Path) -> BinaryIO:
    return path.open("rb")


def is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or path.is_fifo()


def read_capture(path: Path, opener: Opener = open_plainly, quiet: bool = False) -> Iterator[Frame]:
    """The frames of one file. `opener` lets the caller watch the progress. A first look is `quiet`."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(opener(path))
            stream = raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)  # type: ignore[type-var]
            # Only gzip's first byte is checked: no capture starts with it, and a pipe may hold just one.
            gzipped = stream.peek(1)[:1] == b"\x1f"
            yield from read_frames(gzip.GzipFile(fileobj=stream).read if gzipped else stream.read)
    except EOFError:
        if not quiet:
            log.warning("%s is cut off in the middle of a record; using everything before the cut", name)
    except FormatError as error:
        raise UserError(f"{name} {error}") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name} is a damaged gzip file ({error}); copy it again") from None
    except IsADirectoryError:
        raise UserError(f"{name} is a folder; name the captures in it, as in {path / '*.pcap'}") from None
    except OSError as error:
        raise UserError(cannot_read(name, error)) from None
