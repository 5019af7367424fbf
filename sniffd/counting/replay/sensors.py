"""The capture files that a user names, by sensor, and how they are opened on one clock."""

import logging
import resource
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sniffd.capture.files import STANDARD_INPUT, OnRead, is_pipe, read_capture
from sniffd.capture.frames.records import LAST_SECOND, Frame
from sniffd.core.errors import UserError
from sniffd.counting.replay.clock_offsets import clock_offsets
from sniffd.settings.fusion import MAX_SNIFFERS

log = logging.getLogger(__name__)

EVERY_SENSOR = ""  # in place of a name
_SPARE_DESCRIPTORS = 64


class Sensor(NamedTuple):
    files: Sequence[Path]
    time_offset: float = 0  # seconds to add to its frames' times


def name_sensors(files: Mapping[str, Sequence[Path]], time_offsets: Mapping[str, float]) -> list[Sensor]:
    """Both are by sensor. A sensor's own offset takes the place of the one for every sensor."""
    if len(files) > MAX_SNIFFERS:
        raise UserError(f"a room has at most {MAX_SNIFFERS} sensors; files of one sensor share its NAME")
    if sum(paths.count(STANDARD_INPUT) for paths in files.values()) > 1:
        raise UserError("standard input can be read only once; give - a single time")
    if unknown := sorted(time_offsets.keys() - {EVERY_SENSOR, *files}):
        names = ", ".join(filter(None, files))
        fix = f"the sensors are {names}" if names else "leave the name out for a single sensor"
        raise UserError(f"the time offset is for {unknown[0]}, but no sensor has that name; {fix}")
    usual = time_offsets.get(EVERY_SENSOR, 0)
    return [Sensor(paths, time_offsets.get(name, usual)) for name, paths in files.items()]


def has_pipe(sensors: Sequence[Sensor]) -> bool:
    return any(is_pipe(path) for sensor in sensors for path in sensor.files)


def bytes_to_read(sensors: Sequence[Sensor]) -> int | None:
    if has_pipe(sensors):
        return None
    size = sum(path.stat().st_size for sensor in sensors for path in sensor.files)
    return size * 2 if len(sensors) > 1 else size  # once more, to compare the clocks


def check_captures(sensors: Sequence[Sensor]) -> None:
    """Refuses what is no capture before any slow work. A pipe is left alone: it can be read only once."""
    for files, time_offset in sensors:
        for path in files:
            if not is_pipe(path):
                next(_read(path, time_offset, lambda _: None, quiet=True), None)


def open_recordings(
    sensors: Sequence[Sensor], on_read: OnRead = lambda _: None
) -> list[list[Iterator[Frame]]]:
    _allow_open_files(sum(len(sensor.files) for sensor in sensors) + _SPARE_DESCRIPTORS)
    if len(sensors) > 1 and not has_pipe(sensors):
        sensors = list(_on_one_clock(sensors, on_read))
    return [[_read(path, time_offset, on_read) for path in files] for files, time_offset in sensors]


def _on_one_clock(sensors: Sequence[Sensor], on_read: OnRead) -> Iterator[Sensor]:
    ahead = clock_offsets(
        chain.from_iterable([_read(path, time_offset, on_read, quiet=True) for path in files])
        for files, time_offset in sensors
    )
    given = ", after --time-offset" if any(sensor.time_offset for sensor in sensors) else ""
    for (files, time_offset), seconds in zip(sensors, ahead, strict=True):
        if seconds:
            log.warning(
                "the clock of %s is %+.0f s from the first sensor's%s; correcting it",
                files[0],
                seconds,
                given,
            )
        yield Sensor(files, time_offset - seconds)


def _read(path: Path, time_offset: float, on_read: OnRead, quiet: bool = False) -> Iterator[Frame]:
    def shifted(frame: Frame) -> Frame:
        if not 0 <= (time := frame.time + time_offset) < LAST_SECOND:
            raise UserError(
                f"a time offset of {time_offset:+.0f} s puts {path} outside the years 1970 to 2241; "
                "give the true time less the capture's"
            )
        return Frame(time, *frame[1:])

    frames = read_capture(path, on_read, quiet)
    return map(shifted, frames) if time_offset else frames


def _allow_open_files(wanted: int) -> None:
    """Merging holds every file open, and a capture rotated hourly passes the usual 1,024 in six weeks."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= most < wanted:
        raise UserError(f"too many captures for the limit of {most} open files; join them with mergecap")
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
