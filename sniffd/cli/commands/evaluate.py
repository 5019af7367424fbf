import sys
from enum import StrEnum
from typing import Annotated

import typer

from sniffd.cli.options import (
    Captures,
    Config,
    Counts,
    CountsColumn,
    Plot,
    Sensors,
    TimeOffsets,
    Timezone,
    WorkerCount,
)
from sniffd.cli.recordings import named_sensors, recordings_with_progress, worker_count
from sniffd.core.errors import UserError
from sniffd.counting.replay.sensors import Sensor
from sniffd.outputs.plots import estimate_series, plot_over_time
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def evaluate(
    files: Captures = None,
    *,
    counts: Counts = None,
    known_devices: Annotated[
        bool,
        typer.Option(
            "--known-devices", help="Score on the devices that kept their address, not on head counts."
        ),
    ] = False,
    config: Config = None,
    sensors: Sensors = None,
    time_offsets: TimeOffsets = None,
    counts_column: CountsColumn = None,
    timezone: Timezone = None,
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="How to print the result.")
    ] = Format.TABLE,
    each_count: Annotated[
        bool,
        typer.Option(
            "--each-count", help="Print each head count beside every method's estimate, not the scores."
        ),
    ] = False,
    plot: Plot = None,
    workers: WorkerCount = None,
) -> None:
    """Score the count in captures against head counts, or on known devices.

    Shows sniffd's error beside those of counting addresses, signatures, and the paper's DBSCAN clusters.
    """
    named, settings = named_sensors(files, sensors, time_offsets), load_settings(config)
    if known_devices:
        if counts or counts_column or each_count or plot:
            raise UserError(
                "--known-devices uses no head counts; leave out --counts, --each-count and --plot"
            )
        _score_known_devices(named, settings, format)
        return
    if not counts:
        raise UserError("there is nothing to score against; add --counts CSV, or --known-devices")

    from sniffd.calibration.head_counts import read_head_counts
    from sniffd.calibration.typed_times import named_zone
    from sniffd.research.evaluation import tables
    from sniffd.research.evaluation.scores import evaluate_recordings

    timezone = timezone or settings.room.timezone
    head_counts, zone = (
        read_head_counts(*counts, timezone=timezone, column=counts_column),
        named_zone(timezone),
    )
    with recordings_with_progress(named) as recordings:
        result = evaluate_recordings(recordings, settings, head_counts, worker_count(workers, named))
    rows = tables.count_rows(result, zone) if each_count else tables.score_rows(result)
    if format == Format.CSV:
        tables.write_csv(rows, sys.stdout)
    elif format == Format.JSON:
        tables.write_json(rows, sys.stdout)
    elif each_count:
        tables.write_aligned(rows, sys.stdout)
    else:
        tables.write_scores(result, settings.filter.min_rssi_dbm, sys.stdout)
    if plot:
        plot_over_time(plot, estimate_series(result.ticks), head_counts, zone)


def _score_known_devices(sensors: list[Sensor], settings: Settings, format: Format) -> None:
    from sniffd.counting.model import model_in_use
    from sniffd.research.evaluation import tables
    from sniffd.research.evaluation.known_devices import known_device_windows, score_rows
    from sniffd.research.training.known_devices import read_bursts

    model = model_in_use(settings)
    with recordings_with_progress(sensors) as recordings:
        bursts = read_bursts(recordings, settings.filter.ignored_prefixes())
    rows = score_rows(known_device_windows(bursts, settings.window.length_seconds), {"sniffd": model})
    writers = {
        Format.TABLE: tables.write_known_device_scores,
        Format.CSV: tables.write_csv,
        Format.JSON: tables.write_json,
    }
    writers[format](rows, sys.stdout)
