"""Finds and reads captures that each hold a single phone, laid out as PHONE.pcap or PHONE/*.pcap."""

import re
from collections.abc import Iterator
from pathlib import Path

from sniffd.capture.files import read_capture
from sniffd.frames.decode import decode_or_count
from sniffd.frames.records import Frame, Probe
from sniffd.tick import FrameTotals

_CAPTURE_NAME = re.compile(r"([^.].*)\.(?:pcap|pcapng|cap)(?:\.gz)?", re.IGNORECASE)


def captures_by_phone(folder: Path) -> dict[str, list[Path]]:
    captures: dict[str, list[Path]] = {}
    # rglob does not follow links, and a phone's folder may be one.
    for path in sorted({*folder.glob("*"), *folder.glob("*/**/*")}):
        if name := _CAPTURE_NAME.fullmatch(path.name):
            subfolders = path.relative_to(folder).parts[:-1]
            captures.setdefault(subfolders[0] if subfolders else name[1], []).append(path)
    return captures


def read_probes(path: Path) -> Iterator[tuple[Probe, Frame]]:
    totals = FrameTotals()
    return ((probe, frame) for frame in read_capture(path) if (probe := decode_or_count(frame, totals)))
