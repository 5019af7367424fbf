import logging
from collections import Counter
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
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.outputs.plots import Series, plot_over_time
from sniffd.settings.counting import CALIBRATION_FORMAT
from sniffd.settings.loading import load_settings
from sniffd.settings.state import INSTALLED_FOLDERS, INSTALLED_HUB

if TYPE_CHECKING:
    from sniffd.calibration.device_counts import DeviceCounts
    from sniffd.calibration.fit import CalibrationData, CalibrationFit

log = logging.getLogger(__name__)

_MAX_POINTS_SHOWN = 10

# Stands in for the calibration that is being replaced, which may be broken or of another format.
_NO_CALIBRATION = {
    "calibration.format_version": CALIBRATION_FORMAT,
    "calibration.signal_limit_dbm": NO_SIGNAL_LIMIT_DBM,
    "calibration.devices": [0, 1],
    "calibration.people": [0, 1],
    **{f"calibration.{key}": 0 for key in ("spread", "joined_weight", "window_seconds")},
    **{f"calibration.{key}": "" for key in ("estimator", "channels", "ignore_checksum")},
}


def calibrate(
    files: Captures = None,
    *,
    counts: Counts = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The settings to write; may be --config.")],
    config: Config = None,
    sensors: Sensors = None,
    time_offsets: TimeOffsets = None,
    history: Annotated[
        Path | None, typer.Option(metavar="DB", help="Read this history and its head counts, not captures.")
    ] = None,
    room: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --history: which of a hub's rooms to read.")
    ] = None,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Read the daemon's counts from here, not captures.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", metavar="NAME=VALUE", help="With --prometheus: which sensor to read."),
    ] = None,
    counts_column: CountsColumn = None,
    timezone: Timezone = None,
    plot: Plot = None,
    workers: WorkerCount = None,
) -> None:
    """Fit a site's calibration to head counts.

    Chooses a signal limit for people and a map from devices, and writes them with the settings of --config.
    """
    if sum(map(bool, (files or sensors, history, prometheus))) != 1:
        raise UserError("name either the captures, as FILE..., or --history DB, or --prometheus URL")
    if not (counts or history):
        raise UserError("the head counts are missing; add --counts CSV")
    if time_offsets and (history or prometheus):
        raise UserError("--time-offset corrects the clock of a capture; name captures, or leave it out")
    if room and not history:
        raise UserError("--room chooses a room in a history; add --history DB, or leave it out")
    if labels and not prometheus:
        raise UserError("--label chooses a sensor in Prometheus; add --prometheus URL, or leave it out")
    settings = load_settings(config, _NO_CALIBRATION).model_copy(update={"calibration": None})

    from sniffd.calibration.acceptance import judge
    from sniffd.calibration.device_counts import DeviceCounts
    from sniffd.calibration.fit import CalibrationData
    from sniffd.calibration.head_counts import read_head_counts
    from sniffd.calibration.prometheus import read_device_counts, read_devices_around
    from sniffd.calibration.settings_file import check_output, write_calibrated
    from sniffd.calibration.setup import Setup
    from sniffd.calibration.typed_times import named_zone
    from sniffd.calibration.zone_check import MAX_SHIFT_SECONDS, check_zone
    from sniffd.counting.replay.summary import with_summary
    from sniffd.counting.replay.ticks import replay
    from sniffd.history import head_counts as stored_counts
    from sniffd.reports.files import open_room

    check_output(output, config)
    timezone, limit_dbm = timezone or settings.room.timezone, settings.filter.min_rssi_dbm
    setup = Setup.of(settings)
    if history:
        with open_room(history, room) as stored:
            stored.check()
            timezone = timezone or stored.room().timezone
            typed = read_head_counts(*counts or (), timezone=timezone, column=counts_column)
            around = stored_counts.ticks_around(stored, typed, MAX_SHIFT_SECONDS)
            check_zone(typed, stored_counts.device_counts(around).devices_above, timezone)
            entries = stored_counts.with_typed(stored, typed)
            head_counts = list(map(stored_counts.as_head_count, entries))
            ticks = stored_counts.ticks_around(stored, head_counts) | {e.tick.time: e.tick for e in entries}
        if not entries:
            raise UserError(f"{history} holds no head counts; enter some on the page, or add --counts CSV")
        if not config:  # the history then knows the site's settings better than the defaults do
            setup = entries[-1].setup.model_copy(update={"estimator": setup.estimator})
        device_counts = stored_counts.device_counts(dict(sorted(ticks.items())))
        verdict, set_aside, warnings = stored_counts.assess(entries, settings, setup)
        for reason, number in Counter(set_aside.values() if verdict.fit else ()).items():
            log.warning("leaving out %d of %d head counts: %s", number, len(entries), reason)
        verdict = verdict._replace(
            text=" ".join([*warnings, verdict.text]), cautions=(*warnings, *verdict.cautions)
        )
    else:
        head_counts = read_head_counts(*counts or (), timezone=timezone, column=counts_column)
        if prometheus:
            device_counts = read_device_counts(prometheus, labels or (), head_counts)
            devices = read_devices_around(prometheus, labels or (), head_counts, MAX_SHIFT_SECONDS)
            setup = setup if config else Setup(estimator=setup.estimator)
        else:
            named = named_sensors(files, sensors, time_offsets)
            with recordings_with_progress(named) as recordings:
                replayed = replay(recordings, settings, worker_count(workers, named))
                device_counts = DeviceCounts.of(
                    with_summary(replayed, gaps_expected=True), settings.window.interval_seconds
                )
            devices = device_counts.devices_above
        check_zone(head_counts, devices, timezone)
        verdict = judge(CalibrationData.of(head_counts, device_counts), limit_dbm)
    if not ((fit := verdict.fit) and (data := verdict.data)):
        advice = "" if verdict.needed else ", so check --timezone and that the head counts are of this room"
        raise UserError(f"{verdict.text}\nNothing is written{advice}")
    for caution in verdict.cautions:
        log.warning("%s", caution)
    # Without the site's settings, nothing says which channels it listens on.
    made_with = setup.for_calibration() | ({} if config else {"channels": None})
    calibration = fit.calibration.model_copy(update=made_with)
    write_calibrated(output, config, calibration)
    if changes := Setup.of(settings).changes_since(calibration):
        log.warning("it holds only with the site's %s; add --config to copy that", " and ".join(changes))
    _print_report(fit, data)
    print(f"Uncalibrated   {data.error_of_devices(limit_dbm):.2f} people, at {limit_dbm} dBm")
    print(f"Wrote {output}. To use it, {_how_to_use(output, config)}")
    if plot:
        plot_over_time(plot, _series(fit, device_counts), head_counts, named_zone(timezone))


def _how_to_use(output: Path, config: Path | None) -> str:
    """Only under its own name does an installed file bring the page's settings and accounts along."""
    installed = (path for path in INSTALLED_FOLDERS if config and path.resolve() == config.resolve())
    if not (path := next(installed, None)):
        return f"start sniffd with --config {output}"
    restart = f"run `sudo systemctl restart {'sniffd-fuse' if path == INSTALLED_HUB else 'sniffd'}`"
    return restart if output.resolve() == path.resolve() else f"copy it to {path}, and {restart}"


def _print_report(fit: "CalibrationFit", data: "CalibrationData") -> None:
    from sniffd.calibration.fit import COVERAGE
    from sniffd.calibration.head_counts import describe_counts

    known = fit.calibration
    shown = slice(None, None, 1 + len(known.devices) // _MAX_POINTS_SHOWN)
    print(f"Head counts    {describe_counts(data.people.tolist())}")
    why = (
        ""
        if data.with_joined(known.joined_weight).has_signal
        else ", which is none: the signal tells no devices apart"
    )
    print(f"Signal limit   {fit.min_rssi_dbm} dBm{why}")
    print("Devices      " + "".join(f"{devices:7.1f}" for devices in known.devices[shown]))
    print("People       " + "".join(f"{people:7.1f}" for people in known.people[shown]))
    print(f"Beyond that    {known.people[-1] / known.devices[-1]:.2f} people for each device")
    print(f"Range          people +/- {known.spread} * sqrt(people + 1), to hold {COVERAGE:.0%} of counts")
    print(f"Mean error     {fit.mean_error:.2f} people, cross-validated in {data.folds} blocks of time")
    if data.joined_above:
        alone, *with_joined = fit.errors_by_weight.values()
        verdict = (
            f"used, at {known.joined_weight:g} times a device that probes"
            if known.joined_weight
            else "not used"
        )
        print(f"Joined devices {verdict}: error {min(with_joined):.2f} with them, {alone:.2f} without")


def _series(fit: "CalibrationFit", device_counts: "DeviceCounts") -> list[Series]:
    from sniffd.counting.people import people_with_range

    limit = fit.min_rssi_dbm
    probing, joined = device_counts.probing_above, device_counts.joined_above
    weight = fit.calibration.joined_weight
    devices = {
        time: above[limit] + weight * joined.get(time, {}).get(limit, 0)
        for time, above in probing.items()
        if limit in above
    }
    ranges = (people_with_range(fit.calibration, count, count, count) for count in devices.values())
    people, low, high = zip(*ranges, strict=True)
    times = list(devices)
    return [Series("devices", times, list(devices.values())), Series("people", times, people, (low, high))]
