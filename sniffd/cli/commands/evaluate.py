from sniffd.cli.options import Captures, Config, Counts, Plot, Sniffers, Timezone
from sniffd.cli.recordings import capture_paths, recordings_with_progress
from sniffd.export.plots import estimate_series, plot_over_time
from sniffd.settings.loading import load_settings


def evaluate(
    files: Captures = None,
    *,
    counts: Counts,
    config: Config = None,
    sniffers: Sniffers = None,
    timezone: Timezone = None,
    plot: Plot = None,
) -> None:
    """Score the count in captures against head counts.

    Shows sniffd's error beside those of counting addresses, signatures, and the paper's DBSCAN clusters.
    """
    paths, settings = capture_paths(files, sniffers), load_settings(config)

    from sniffd.calibration.head_counts import describe_counts, read_head_counts
    from sniffd.calibration.typed_times import named_zone
    from sniffd.evaluation.scores import evaluate_recordings

    timezone = timezone or settings.room.timezone
    head_counts = read_head_counts(*counts, timezone=timezone)
    with recordings_with_progress(paths) as recordings:
        result = evaluate_recordings(recordings, settings, head_counts)
    print(f"Head counts    {describe_counts([count.people for count in result.counts])}")
    print(f"Signal limit   {settings.filter.min_rssi_dbm} dBm\n")
    print(f"{'Method':27}{'Mean error':>11}{'Relative':>10}{'Bias':>9}{'In range':>10}")
    for name, (error, relative, bias, coverage) in result.scores.items():
        print(f"{name:27}{error:11.2f}{_percent(relative):>10}{bias:+z9.2f}{_percent(coverage):>10}")
    if plot:
        plot_over_time(plot, estimate_series(result.ticks), head_counts, named_zone(timezone))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
