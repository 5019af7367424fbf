"""Unpacks a capture that was compressed with gzip, xz, bzip2 or zstd, in one stream or in several."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sniffd.capture.pcap import FormatError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    rb"\xfd7zXZ\0": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
    rb"BZh": bz2.BZ2Decompressor,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.ZstdDecompressor,  # or a skippable frame, as of pzstd
}


def unpacked(file: io.BufferedReader, head: bytes) -> io.BufferedReader:
    """`head` is the file's first bytes. Reading raises EOFError at a cut, and FormatError at damage."""
    if head.startswith(_GZIP_MAGIC):
        chunks = iter(partial(gzip.GzipFile(fileobj=file).read1, _CHUNK_BYTES), b"")
    elif new := next((new for magic, new in _DECOMPRESSORS.items() if re.match(magic, head)), None):
        chunks = _streams(file, new)
    else:
        return file
    return io.BufferedReader(_Chunks(chunks), _CHUNK_BYTES)


def _streams(file: io.BufferedReader, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """lzma.open and its like would not do: they take a damaged later stream for the end of the file."""
    packed = b""
    while packed := packed or file.read1(_CHUNK_BYTES):
        if not (packed := packed.lstrip(b"\0")):  # zeros may pad a stream
            continue
        stream = new_decompressor()
        while not stream.eof:
            if stream.needs_input and not (packed := packed or file.read1(_CHUNK_BYTES)):
                raise EOFError
            chunk, packed = stream.decompress(packed, _CHUNK_BYTES), b""
            if chunk:
                yield chunk
        packed = stream.unused_data


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._unread = chunks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._unread or next(self._chunks, b"")
        except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            if isinstance(error, OSError) and error.errno:  # the disk's error, not bzip2's or gzip's
                raise
            raise FormatError(f"is a damaged compressed file ({error}); copy it again") from None
        chunk, self._unread = chunk[: len(buffer)], chunk[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)
