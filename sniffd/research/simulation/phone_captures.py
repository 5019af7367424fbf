"""Finds and reads captures that each hold a single phone, laid out as PHONE.pcap or PHONE/*.pcap."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from sniffd.capture.frames.records import Frame, FrameError, Probe
from sniffd.capture.frames.source_checks import SourceChecks

_CAPTURE_NAME = re.compile(
    r"([^.].*)\.(?:pcap|pcapng|cap|kismet)(?:\.\d+)?(?:\.(?:gz|xz|bz2|zst))?", re.IGNORECASE
)


def captures_by_phone(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """The name and the captures of each capture or subfolder in `folder`."""
    for entry in sorted(folder.glob("*")):
        if entry.is_dir():
            paths = [path for path in sorted(entry.rglob("*")) if _CAPTURE_NAME.fullmatch(path.name)]
            yield entry.name, paths
        elif name := _CAPTURE_NAME.fullmatch(entry.name):
            yield name[1], [entry]


def read_probes(path: Path) -> Iterator[tuple[Probe, Frame]]:
    checks = SourceChecks()
    for frame in read_capture(path):
        with suppress(FrameError):
            if probe := decode(frame, checks):
                yield probe, frame
