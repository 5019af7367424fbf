"""The public functions. They import the rest when they are called, so that `import sniffd` is quick."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsBytes, SupportsFloat

from sniffd.capture.frames.records import LAST_SECOND, Frame, LinkType
from sniffd.core.errors import UserError
from sniffd.core.tick import Tick
from sniffd.core.user_files import expand_home

if TYPE_CHECKING:
    from sniffd.settings import Settings

File = str | os.PathLike[str]


def count(
    *files: File,
    settings: File | Mapping[str, object] | None = None,
    sniffers: Mapping[str, File | Iterable[File]] | None = None,
    time_offset: float | Mapping[str, float] = 0,
    workers: int = 1,
) -> Iterator[Tick]:
    """Yields the ticks that `sniffd replay` prints for these captures. Bad input raises `sniffd.Error`.

    files: one sensor's captures, in any order.
    settings: a settings file, or values by name, as in {"filter.min_rssi_dbm": -70}.
    sniffers: in place of `files`, the capture or captures of each sensor in a room, by its name.
    time_offset: seconds to add to the times of all captures, or of some sensors by name.
    workers: processes to count in. With more than one, a script needs `if __name__ == "__main__":`.
    """
    from sniffd.calibration.carry_over import calibration_of
    from sniffd.capture.files import without_empty
    from sniffd.counting.replay.sensors import (
        EVERY_SENSOR,
        check_captures,
        has_pipe,
        name_sensors,
        open_recordings,
    )
    from sniffd.counting.replay.ticks import replay
    from sniffd.counting.replay.workers import MAX_WORKERS

    if bool(files) == bool(sniffers) or not isinstance(sniffers or {}, Mapping):
        raise UserError(
            'name the captures either as count("a.pcap", ...) or as sniffers={"door": "a.pcap", ...}'
        )
    if not (isinstance(workers, int) and 1 <= workers <= MAX_WORKERS):
        raise UserError(f"workers is {workers!r}; give a whole number from 1 to {MAX_WORKERS}")
    given = sniffers or {EVERY_SENSOR: files}
    offsets = time_offset if isinstance(time_offset, Mapping) else {EVERY_SENSOR: time_offset}
    named = name_sensors(
        without_empty({name: _paths(each) for name, each in given.items()}),
        {name: _seconds(offset, "time_offset") for name, offset in offsets.items()},
    )
    loaded = _settings(settings)
    check_captures(named)
    return replay(
        open_recordings(named), loaded, 1 if has_pipe(named) else workers, calibration=calibration_of(loaded)
    )


def count_frames(
    frames: Iterable[tuple[SupportsFloat, bytes | bytearray | memoryview | SupportsBytes]],
    *,
    settings: File | Mapping[str, object] | None = None,
    link_type: int = LinkType.RADIOTAP.value,
) -> Iterator[Tick]:
    """Yields the ticks of one sensor's frames from any source, as `count` would for a capture of them.

    frames: pairs of a Unix time in seconds and a whole frame, in order of time. They are read as needed.
    settings: as for `count`.
    link_type: pcap's number for the header that each frame starts with.
    """
    from sniffd.calibration.carry_over import calibration_of
    from sniffd.counting.replay.ticks import replay

    if not isinstance(frames, Iterable):
        raise UserError(f"frames is a {type(frames).__name__}; give pairs, as in [(time, data), ...]")
    if link_type not in set(LinkType):
        known = ", ".join(f"{link.value} ({link.name.lower()})" for link in LinkType)
        raise UserError(f"link_type {link_type!r} is not Wi-Fi; use one of {known}")
    loaded = _settings(settings)
    return replay(
        [[(_frame(pair, link_type) for pair in frames)]], loaded, calibration=calibration_of(loaded)
    )


def calibrate(
    *files: File,
    counts: File | Iterable[File] = (),
    history: File | None = None,
    room: str | None = None,
    settings: File | Mapping[str, object] | None = None,
    timezone: str | None = None,
    sniffers: Mapping[str, File | Iterable[File]] | None = None,
    time_offset: float | Mapping[str, float] = 0,
    workers: int = 1,
) -> dict[str, object]:
    """Returns what `sniffd calibrate` writes, as settings by name, which `count` takes.

    files, settings, sniffers, time_offset, workers: as for `count`.
    counts: one or several CSV files of head counts.
    history: in place of captures, a history file, with the head counts in it.
    room: which of a hub's rooms to read, in `history` and in `counts`.
    timezone: the zone of head counts that name none.
    """
    from sniffd.calibration.head_counts import read_sheet
    from sniffd.calibration.sheet_fit import calibration_from, evidence_from_ticks
    from sniffd.history.head_counts import evidence_from_history, names_of
    from sniffd.reports.files import open_room

    if bool(history) == bool(files or sniffers) or not (counts or history):
        raise UserError('name captures and head counts, as calibrate("a.pcap", counts="a.csv"), or a history')
    loaded, sheets = _settings(settings), _paths(counts) if counts else []
    timezone = timezone or loaded.room.timezone
    if history:
        with open_room(_path(history), room) as stored:
            sheet = read_sheet(
                sheets, timezone or stored.room().timezone, room=names_of(stored) if room else ()
            )
            evidence = evidence_from_history(stored, sheet, loaded, settings is not None)
    else:
        sheet = read_sheet(sheets, timezone, room=[room] if room else ())
        ticks = count(*files, settings=settings, sniffers=sniffers, time_offset=time_offset, workers=workers)
        evidence = evidence_from_ticks(ticks, sheet, loaded)
    fields = calibration_from(evidence)[0].model_dump(mode="json", exclude_none=True)
    return {f"calibration.{name}": value for name, value in fields.items()}


def report(
    *histories: File,
    start: str | date | None = None,
    end: str | date | None = None,
    by: str = "day",
    rooms: str | Iterable[str] = (),
    total: bool = False,
) -> dict[str, Any]:
    """Returns what `sniffd report --format json` prints for these histories. docs/data.md has its keys.

    start, end: a month, a day or a moment, like "2025-03". As an end, a month or a day is included.
    by: what a row sums up: "quarter", "hour", "day", "week", "month" or "weekday".
    rooms: only these, by their ids or their names.
    total: adds each floor and all rooms together, if they are in one time zone.
    """
    from sniffd.reports.choices import By, Format
    from sniffd.reports.files import open_rooms
    from sniffd.reports.making import Query, make_report, write_report

    if not histories:
        raise UserError('name a history, as in report("history.db")')
    if by not in list(By):
        raise UserError(f"by is {by!r}; choose from {', '.join(By)}")
    first, last = (None if time is None else str(time) for time in (start, end))
    query = Query(first, last, By(by), Format.JSON, total, [rooms] if isinstance(rooms, str) else [*rooms])
    with open_rooms(_paths(histories), {}) as every_room:
        write_report(make_report(every_room, query), query, text := io.StringIO())
    return dict(json.loads(text.getvalue()))


def _settings(settings: File | Mapping[str, object] | None) -> "Settings":
    from sniffd.settings.loading import load_settings, settings_from

    if isinstance(settings, Mapping):
        return settings_from(settings)
    return load_settings(None if settings is None else _path(settings))


def _paths(files: File | Iterable[File]) -> list[Path]:
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes)
    if not (paths := [*map(_path, files if several else [files])]):  # type: ignore[arg-type]
        raise UserError("a sensor has no captures; check its list of files")
    return paths


def _path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise UserError(
            f"a file's name is needed, not a {type(file).__name__}; for a list of names, use count(*files)"
        )
    return expand_home(Path(file))


def _seconds(value: object, what: str) -> float:
    if not isinstance(value, SupportsFloat):
        raise UserError(f"{what} is a {type(value).__name__}; give it in seconds, as a number")
    return float(value)


def _frame(pair: object, link_type: int) -> Frame:
    match pair:
        case (time, bytes() | bytearray() | memoryview() | SupportsBytes() as data):
            if not 0 <= (seconds := _seconds(time, "a frame's time")) < LAST_SECOND:
                raise UserError(
                    f"a frame's time is {seconds:g}; give it in Unix seconds, not in a smaller unit"
                )
            return Frame(seconds, link_type, bytes(data))
    raise UserError("each frame must be a pair, as in (time, data), with its data as bytes")
