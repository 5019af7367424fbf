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
    Sniffers,
    TimeOffsets,
    Timezone,
    WorkerCount,
)
from sniffd.cli.recordings import named_sniffers, recordings_with_progress, worker_count
from sniffd.export.plots import estimate_series, plot_over_time
from sniffd.settings.loading import load_settings


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def evaluate(
    files: Captures = None,
    *,
    counts: Counts,
    config: Config = None,
    sniffers: Sniffers = None,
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
    """Score the count in captures against head counts.

    Shows sniffd's error beside those of counting addresses, signatures, and the paper's DBSCAN clusters.
    """
    named, settings = named_sniffers(files, sniffers, time_offsets), load_settings(config)

    from sniffd.calibration.head_counts import read_head_counts
    from sniffd.calibration.typed_times import named_zone
    from sniffd.evaluation import tables
    from sniffd.evaluation.scores import evaluate_recordings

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
