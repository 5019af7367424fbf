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
    each_day: Annotated[
        bool, typer.Option("--each-day", help="Print only each day's errors, as for CSV or JSON.")
    ] = False,
    plot: Plot = None,
    workers: WorkerCount = None,
) -> None:
    """Score the count in captures against head counts, or on known devices.

    Shows sniffd's error beside those of counting addresses, signatures, and the paper's DBSCAN clusters.
    With several days, also each day's error, and an interval over days.
    """
    named, settings = named_sensors(files, sensors, time_offsets), load_settings(config)
    if each_count and each_day:
        raise UserError("--each-count and --each-day print different tables; choose one")
    zone_name = timezone or settings.room.timezone
    if known_devices:
        if counts or counts_column or each_count or plot:
            raise UserError(
                "--known-devices uses no head counts; leave out --counts, --each-count and --plot"
            )
        _score_known_devices(named, settings, zone_name, format, each_day)
        return
    if not counts:
        raise UserError("there is nothing to score against; add --counts CSV, or --known-devices")

    from sniffd.calibration.head_counts import read_head_counts
    from sniffd.calibration.typed_times import named_zone
    from sniffd.research.evaluation import tables
    from sniffd.research.evaluation.scores import evaluate_recordings

    head_counts, zone = (
        read_head_counts(*counts, timezone=zone_name, column=counts_column),
        named_zone(zone_name),
    )
    with recordings_with_progress(named) as recordings:
        result = evaluate_recordings(recordings, settings, head_counts, worker_count(workers, named))
    table = tables.count_rows if each_count else tables.rows_by_day if each_day else tables.score_rows
    if format == Format.TABLE and not (each_count or each_day):
        tables.write_scores(result, settings.filter.min_rssi_dbm, zone, sys.stdout)
    else:
        _write(table(result, zone), format)
    if plot:
        plot_over_time(plot, estimate_series(result.ticks), head_counts, zone)


def _score_known_devices(
    sensors: list[Sensor], settings: Settings, zone_name: str | None, format: Format, each_day: bool
) -> None:
    from sniffd.calibration.typed_times import named_zone
    from sniffd.counting.model import model_in_use
    from sniffd.research.evaluation import known_devices, tables
    from sniffd.research.evaluation.days import day_of, day_rows
    from sniffd.research.training.known_devices import read_bursts

    model, zone = model_in_use(settings), named_zone(zone_name)
    with recordings_with_progress(sensors) as recordings:
        bursts = read_bursts(recordings, settings.filter.ignored_prefixes())
    by_start = known_devices.known_device_windows(
        bursts, settings.window.length_seconds, settings.filter.min_rssi_dbm
    )
    windows, days = [*by_start.values()], [day_of(start, zone) for start in by_start]
    counts = known_devices.count_every_way(windows, {"sniffd": model})
    by_day = day_rows(days, known_devices.relative_errors(windows, counts))
    rows = by_day if each_day else known_devices.score_rows(windows, counts, days)
    if format == Format.TABLE and not each_day:
        tables.write_known_device_scores(rows, sys.stdout)
        tables.write_days(by_day, sys.stdout, ".1%")
    else:
        _write(rows, format)


def _write(rows: list[dict[str, str | float | None]], format: Format) -> None:
    from sniffd.research.evaluation.tables import write_aligned, write_csv, write_json

    if format == Format.TABLE:
        write_aligned(rows, sys.stdout)
    else:
        (write_csv if format == Format.CSV else write_json)(rows, sys.stdout)
