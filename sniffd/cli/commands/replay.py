import logging
import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated, TextIO

import typer

from sniffd.cli.logs import discard_output, start_as_daemon
from sniffd.cli.options import (
    Captures,
    Config,
    CountsColumn,
    Listen,
    Plot,
    Sensors,
    TimeOffsets,
    Timezone,
    WorkerCount,
)
from sniffd.cli.recordings import named_sensors, recordings_with_progress, worker_count
from sniffd.core.errors import UserError
from sniffd.core.tick import Tick
from sniffd.counting.replay.sensors import Sensor, has_pipe, open_recordings
from sniffd.outputs.plots import estimate_series, plot_over_time
from sniffd.outputs.tables import write_csv, write_json_lines, write_table
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings

log = logging.getLogger(__name__)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    OPENMETRICS = "openmetrics"


Writer = Callable[[Iterable[Tick], TextIO], None]

_MIN_SPEED = 0.01
_WRITERS = {Format.TABLE: write_table, Format.CSV: write_csv, Format.JSONL: write_json_lines}


def replay(
    files: Captures = None,
    sensors: Sensors = None,
    time_offsets: TimeOffsets = None,
    config: Config = None,
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="How to print the ticks.")
    ] = Format.TABLE,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            metavar="NAME=VALUE",
            help="With openmetrics: a label for every series.  [default: job=sniffd, instance=replay]",
        ),
    ] = None,
    history: Annotated[
        Path | None, typer.Option(metavar="DB", help="Also store the ticks here, for `sniffd report`.")
    ] = None,
    plot: Plot = None,
    counts: Annotated[
        list[Path] | None,
        typer.Option(metavar="CSV", help="With --plot: head counts to draw, as time,people."),
    ] = None,
    counts_column: CountsColumn = None,
    timezone: Timezone = None,
    listen: Listen = None,
    speed: Annotated[float | None, typer.Option(help="With --listen: times real time.  [default: 1]")] = None,
    loop: Annotated[bool, typer.Option("--loop", help="With --listen: start again at the end.")] = False,
    workers: WorkerCount = None,
) -> None:
    """Count the devices in recorded captures.

    Prints every tick at full speed. With --listen, keeps the capture's pace and serves it as the daemon does.
    """
    named = named_sensors(files, sensors, time_offsets)
    settings = load_settings(config, {"http.listen": listen})
    if labels and format != Format.OPENMETRICS:
        raise UserError("--label marks series for Prometheus; add --format openmetrics")
    if (counts or timezone) and not plot:
        raise UserError("--counts and --timezone are for a plot; add --plot FILE")
    if listen and (plot or format != Format.TABLE):
        raise UserError(
            "a served replay prints and draws nothing; for --plot or --format, leave --listen out"
        )
    if listen:
        _serve(named, settings, 1.0 if speed is None else speed, loop, history)
    elif speed is not None or loop:
        raise UserError("--speed and --loop pace a served replay; add --listen 127.0.0.1:9802")
    elif plot:
        from sniffd.calibration.head_counts import read_head_counts
        from sniffd.calibration.typed_times import named_zone

        timezone = timezone or settings.room.timezone
        head_counts = read_head_counts(*counts or (), timezone=timezone, column=counts_column)
        ticks = _print(named, settings, _writer(format, labels), history, workers, keep=True)
        plot_over_time(plot, estimate_series(ticks), head_counts, named_zone(timezone))
    else:
        _print(named, settings, _writer(format, labels), history, workers, keep=False)


def _writer(format: Format, labels: list[str] | None) -> Writer:
    if format != Format.OPENMETRICS:
        return _WRITERS[format]

    from sniffd.outputs.openmetrics import parse_labels, write_openmetrics

    return partial(write_openmetrics, labels=parse_labels(labels or ()))


def _print(
    sensors: Sequence[Sensor],
    settings: Settings,
    write: Writer,
    history: Path | None,
    workers: int | None,
    keep: bool,
) -> list[Tick]:
    """With `keep`, returns every tick. All are kept and stored even if the output's reader leaves early."""
    from sniffd.calibration.carry_over import calibration_of
    from sniffd.counting.replay.summary import with_summary
    from sniffd.counting.replay.ticks import replay
    from sniffd.history.background import remembering
    from sniffd.history.store import storing

    # Each tick goes out as it is made, for a pipe that is still being written.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # On a terminal the ticks themselves show the progress.
    with (
        recordings_with_progress(sensors, wanted=not sys.stdout.isatty()) as recordings,
        ExitStack() as stack,
    ):
        store = stack.enter_context(storing(history, settings)) if history else None
        background = stack.enter_context(remembering(history)) if history else None
        processes, calibration = worker_count(workers, sensors), calibration_of(settings)
        ticks = with_summary(replay(recordings, settings, processes, background, calibration))
        if store:
            ticks = map(store, ticks)
        printed, kept = tee(ticks) if keep else (ticks, iter(()))
        try:
            write(printed, sys.stdout)
        except BrokenPipeError:
            discard_output()
        kept_ticks = list(kept)
        if history:
            deque(ticks, maxlen=0)
        return kept_ticks


def _serve(
    sensors: Sequence[Sensor], settings: Settings, speed: float, loop: bool, history: Path | None
) -> None:
    start_as_daemon()
    if not speed >= _MIN_SPEED:
        raise UserError(f"--speed must be at least {_MIN_SPEED}; 1 is real time")
    if loop and has_pipe(sensors):
        raise UserError("--loop cannot read a pipe twice; save the capture to a file")
    if settings.fusion.room and (speed != 1 or len(sensors) > 1):
        log.warning("nothing is sent to the hub, which takes one sensor's recording at --speed 1")
        settings = settings.changed(fusion={"room": None})
    from sniffd.cli.serve import serve
    from sniffd.daemon.site import Site
    from sniffd.daemon.sources.recording import recording_source
    from sniffd.history.store import Store

    Store(history, live=False).save(settings)  # a wrong file is refused before anything is served
    recordings = partial(open_recordings, sensors)
    serve(
        Site.unchangeable(settings),
        lambda: recording_source(settings, "recording", recordings, speed, history, loop),
    )
