"""The captures named on a command line, opened with a progress bar."""

import logging
import resource
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.progress import Progress

from sniffd.capture.files import STANDARD_INPUT, Opener, is_pipe, open_plainly, read_capture
from sniffd.errors import UserError
from sniffd.frames.records import Frame
from sniffd.settings.fusion import MAX_SNIFFERS
from sniffd.user_files import expand_home

log = logging.getLogger(__name__)

_SPARE_DESCRIPTORS = 64

# For each sniffer, its files.
CapturePaths = Sequence[Sequence[Path]]


def capture_paths(files: list[Path] | None, sniffers: list[str] | None) -> CapturePaths:
    if bool(files) == bool(sniffers):
        raise UserError("name the captures either as FILE... or as --sniffer NAME=FILE for each sniffer")
    by_name: dict[str, list[Path]] = {"": files} if files else {}
    for argument in sniffers or ():
        name, _, path = argument.partition("=")
        if not (name and path):
            raise UserError(f"--sniffer {argument}: write it as NAME=FILE, for example door=door.pcap")
        by_name.setdefault(name, []).append(expand_home(path))
    if len(by_name) > MAX_SNIFFERS:
        raise UserError(f"a room has at most {MAX_SNIFFERS} sniffers; files of one sniffer share its NAME")
    if sum(paths.count(STANDARD_INPUT) for paths in by_name.values()) > 1:
        raise UserError("standard input can be read only once; give - a single time")
    return list(by_name.values())


def open_recordings(paths: CapturePaths, opener: Opener = open_plainly) -> list[list[Iterator[Frame]]]:
    _allow_open_files(sum(map(len, paths)) + _SPARE_DESCRIPTORS)
    recordings = [[read_capture(path, opener) for path in files] for files in paths]
    if len(paths) == 1 or any(is_pipe(path) for files in paths for path in files):
        return recordings

    from sniffd.replay.clock_offsets import clock_offsets, shifted

    offsets = clock_offsets(
        chain.from_iterable(map(partial(read_capture, quiet=True), files)) for files in paths
    )
    for files, captures, offset in zip(paths, recordings, offsets, strict=True):
        if offset:
            log.warning(
                "the clock of %s is %+.0f s from the first sniffer's; correcting it", files[0], offset
            )
            captures[:] = [shifted(frames, -offset) for frames in captures]
    return recordings


def _allow_open_files(wanted: int) -> None:
    """Merging holds every file open, and a capture rotated hourly passes the usual 1,024 in six weeks."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= most < wanted:
        raise UserError(f"too many captures for the limit of {most} open files; join them with mergecap")
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def check_captures(paths: CapturePaths) -> None:
    """Refuses what is no capture before the slow imports. A pipe is left alone: it can be read only once."""
    for files in paths:
        for path in files:
            if not is_pipe(path):
                next(read_capture(path, quiet=True), None)


def progress_bar(wanted: bool = True) -> Progress:
    """Shown only on a terminal, and gone when the work is done."""
    shown = wanted and sys.stderr.isatty()
    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not shown)


@contextmanager
def recordings_with_progress(
    paths: CapturePaths, wanted: bool = True
) -> Iterator[list[list[Iterator[Frame]]]]:
    with progress_bar(wanted) as progress:
        sizes = {path: path.stat().st_size for files in paths for path in files if path.is_file()}
        task = progress.add_task("Replaying", total=sum(sizes.values()) or None)

        def open_watched(path: Path) -> BinaryIO:
            if progress.disable or path not in sizes:
                return open_plainly(path)
            return progress.open(path, "rb", total=sum(sizes.values()), task_id=task)

        yield open_recordings(paths, open_watched)
