import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from sniffd.core.head_count_record import Record
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.outputs.plots import Series, plot_over_time
from sniffd.settings import Settings
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration
from sniffd.settings.loading import load_settings
from sniffd.settings.state import INSTALLED_FOLDERS, INSTALLED_HUB, restart_command

if TYPE_CHECKING:
    from sniffd.calibration.sheet_fit import Evidence

log = logging.getLogger(__name__)

# Stands in for the calibration that is being replaced, which may be broken or of another format.
_NO_CALIBRATION = {
    "calibration.format_version": CALIBRATION_FORMAT,
    "calibration.signal_limit_dbm": NO_SIGNAL_LIMIT_DBM,
    **{f"calibration.{key}": [0, 1] for key in ("devices", "people")},
    **{f"calibration.{key}": 0 for key in ("spread", "relative_spread", "counted_at", "joined_weight")},
    **{f"calibration.{key}": "0" for key in ("estimator", "window_seconds", "channels", "ignore_checksum")},
}

History = Annotated[
    Path | None, typer.Option(metavar="DB", help="Read this history and its head counts, not captures.")
]
Room = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Which of a hub's rooms to read, in --history and --counts."),
]
Prometheus = Annotated[
    str | None, typer.Option(metavar="URL", help="Read the daemon's counts from here, not captures.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="NAME=VALUE", help="With --prometheus: which sensor to read."),
]


def calibrate(
    files: Captures = None,
    *,
    counts: Counts = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The settings to write; may be --config.")],
    config: Config = None,
    sensors: Sensors = None,
    time_offsets: TimeOffsets = None,
    history: History = None,
    room: Room = None,
    prometheus: Prometheus = None,
    labels: Labels = None,
    counts_column: CountsColumn = None,
    timezone: Timezone = None,
    plot: Plot = None,
    workers: WorkerCount = None,
) -> None:
    """Fit a site's calibration to three head counts or more.

    Chooses a signal limit for people and a map from devices, and writes them with the settings of --config.
    """
    from sniffd.calibration.head_counts import read_sheet
    from sniffd.calibration.prometheus import evidence_from_prometheus
    from sniffd.calibration.settings_file import check_output
    from sniffd.calibration.sheet_fit import evidence_from_ticks
    from sniffd.calibration.typed_times import named_zone
    from sniffd.counting.replay.summary import with_summary
    from sniffd.counting.replay.ticks import replay
    from sniffd.history.head_counts import evidence_from_history, names_of
    from sniffd.reports.files import open_room

    _check_options(files or sensors, history, prometheus, counts, time_offsets, labels)
    settings = load_settings(config, _NO_CALIBRATION).model_copy(update={"calibration": None})
    check_output(output, config)
    timezone = timezone or settings.room.timezone
    if history:
        with open_room(history, room) as stored:
            stored.check()
            timezone = timezone or stored.room().timezone
            sheet = read_sheet(counts or (), timezone, counts_column, names_of(stored) if room else ())
            evidence = evidence_from_history(stored, sheet, settings, bool(config))
    elif prometheus:
        sheet = read_sheet(counts or (), timezone, counts_column, [room] if room else ())
        evidence = evidence_from_prometheus(prometheus, labels or (), sheet, settings, bool(config))
    else:
        sheet = read_sheet(counts or (), timezone, counts_column, [room] if room else ())
        named = named_sensors(files, sensors, time_offsets)
        with recordings_with_progress(named) as recordings:
            ticks = with_summary(
                replay(recordings, settings, worker_count(workers, named)), gaps_expected=True
            )
            evidence = evidence_from_ticks(ticks, sheet, settings)
    calibration = _fit_and_write(evidence, settings, config, output)
    if plot:
        head_counts = [(each.time, each.people) for each in evidence.observations]
        plot_over_time(plot, _series(calibration, evidence), head_counts, named_zone(timezone))


def _check_options(
    captures: object, history: object, prometheus: object, counts: object, offsets: object, labels: object
) -> None:
    if sum(map(bool, (captures, history, prometheus))) != 1:
        raise UserError("name either the captures, as FILE..., or --history DB, or --prometheus URL")
    if not (counts or history):
        raise UserError("the head counts are missing; add --counts CSV")
    if offsets and not captures:
        raise UserError("--time-offset corrects the clock of a capture; name captures, or leave it out")
    if labels and not prometheus:
        raise UserError("--label chooses a sensor in Prometheus; add --prometheus URL, or leave it out")


def _fit_and_write(
    evidence: "Evidence", settings: Settings, config: Path | None, output: Path
) -> Calibration:
    from sniffd.calibration.settings_file import write_calibrated
    from sniffd.calibration.setup import Setup
    from sniffd.calibration.sheet_fit import calibration_from

    calibration, record = calibration_from(evidence)
    if not config:  # then nothing says which channels the site listens on
        calibration = calibration.model_copy(update={"channels": None})
    write_calibrated(output, config, calibration)
    if changes := Setup.of(settings).changes_since(calibration):
        log.warning("it holds only with the site's %s; add --config to copy that", " and ".join(changes))
    _print_report(calibration, record, [each.people for each in evidence.observations])
    print(f"Wrote {output}. To use it, {_how_to_use(output, config)}")
    return calibration


def _print_report(calibration: Calibration, record: Record | None, people: list[float]) -> None:
    from sniffd.calibration.head_counts import describe_counts

    print(f"Head counts    {describe_counts(people)}")
    print(f"Signal limit   {calibration.signal_limit_dbm} dBm")
    if calibration.joined_weight:
        print(f"Joined devices used, at {calibration.joined_weight:g} times a device that probes")
    print("Devices      " + "".join(f"{devices:7.1f}" for devices in calibration.devices[::2]))
    print("People       " + "".join(f"{people:7.1f}" for people in calibration.people[::2]))
    if record:
        print(f"Checked        {record.text} That is the last day, against a fit on the days before.")
    else:
        print("Not checked    That takes three head counts, and more on a later day.")


def _how_to_use(output: Path, config: Path | None) -> str:
    """Only under its own name does an installed file bring the page's settings and accounts along."""
    installed = (path for path in INSTALLED_FOLDERS if config and path.resolve() == config.resolve())
    if not (path := next(installed, None)):
        return f"start sniffd with --config {output}"
    restart = f"run `{restart_command(path == INSTALLED_HUB)}`"
    return restart if output.resolve() == path.resolve() else f"copy it to {path}, and {restart}"


def _series(calibration: Calibration, evidence: "Evidence") -> list[Series]:
    from sniffd.counting.people import mapped_devices, people_of

    times, counted = list(evidence.counted), evidence.counted.values()
    people, low, high = zip(*(people_of(calibration, each, 0) for each in counted), strict=True)
    devices = [mapped_devices(calibration, each) for each in counted]
    return [Series("devices", times, devices), Series("people", times, people, (low, high))]
