"""The captures named on a command line, opened with a progress bar."""

import gc
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from sniffd.capture.files import without_empty
from sniffd.capture.frames.records import Frame
from sniffd.cli.light_import import import_dbscan
from sniffd.core.errors import UserError
from sniffd.core.user_files import expand_home
from sniffd.counting.replay.sensors import (
    EVERY_SENSOR,
    Sensor,
    bytes_to_read,
    check_captures,
    has_pipe,
    name_sensors,
    open_recordings,
)
from sniffd.counting.replay.workers import NO_READING_AHEAD

_USEFUL_WORKERS = 3  # one process reads the frames, and cannot feed more
_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d+(?:\.\d+)?"
_WITH_UNITS = re.compile(rf"(?:({_NUMBER})d)?(?:({_NUMBER})h)?(?:({_NUMBER})m(?:in)?)?(?:({_NUMBER})s?)?")
_AS_CLOCK = re.compile(rf"()(\d+):(\d\d):({_NUMBER})")


def named_sensors(
    files: list[Path] | None, sensors: list[str] | None, time_offsets: list[str] | None
) -> list[Sensor]:
    if bool(files) == bool(sensors):
        raise UserError("name the captures either as FILE... or as --sniffer NAME=FILE for each sensor")
    by_name: dict[str, list[Path]] = {EVERY_SENSOR: files} if files else {}
    for argument in sensors or ():
        name, _, path = argument.partition("=")
        if not (name and path):
            raise UserError(f"--sniffer {argument}: write it as NAME=FILE, for example door=door.pcap")
        by_name.setdefault(name, []).append(expand_home(path))
    offsets: dict[str, float] = {}
    for argument in time_offsets or ():
        name, _, offset = argument.rpartition("=")
        if name in offsets:
            raise UserError(
                f"--time-offset {argument}: give one offset, or one as NAME=OFFSET for each sensor"
            )
        offsets[name] = _seconds(offset)
    check_captures(named := name_sensors(without_empty(by_name), offsets))
    return named


def _seconds(offset: str) -> float:
    text = "".join(offset.lower().replace("\N{MINUS SIGN}", "-").split())
    size = text[1:] if text.startswith(("+", "-")) else text
    match = _WITH_UNITS.fullmatch(size) or _AS_CLOCK.fullmatch(size)
    # In 1h30, the last number could be minutes or seconds.
    if not (size and match) or re.search(r"[a-z][\d.]+$", size):
        raise UserError(
            f"--time-offset {offset}: write what to add to the times, as in 90, -2h, 1h30m or 1:30:00"
        )
    seconds = sum(
        float(part or 0) * unit for part, unit in zip(match.groups(), _UNIT_SECONDS.values(), strict=True)
    )
    return -seconds if text.startswith("-") else seconds


def worker_count(workers: int | None, sensors: Sequence[Sensor]) -> int:
    """From a pipe, each tick has to go out as it is made."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return NO_READING_AHEAD if has_pipe(sensors) else workers or min(cores, _USEFUL_WORKERS)


def progress_bar(wanted: bool = True) -> Progress:
    """Shown only on a terminal, and gone when the work is done."""
    shown = wanted and sys.stderr.isatty()
    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not shown)


@contextmanager
def recordings_with_progress(
    sensors: Sequence[Sensor], wanted: bool = True
) -> Iterator[list[list[Iterator[Frame]]]]:
    gc.set_threshold(20_000)  # frames make millions of small objects, and no cycles to look for
    import_dbscan()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are ended too
    with progress_bar(wanted) as progress:
        task = progress.add_task("Replaying", total=bytes_to_read(sensors))
        yield (
            open_recordings(sensors)
            if progress.disable
            else open_recordings(sensors, partial(progress.advance, task))
        )
