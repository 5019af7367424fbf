import logging
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sniffd.cli.options import Captures, Config, Phones, Sensors, TimeOffsets, WorkerCount
from sniffd.cli.recordings import named_sensors, recordings_with_progress, worker_count
from sniffd.core.errors import UserError
from sniffd.core.user_files import expand_home, replace_file, writing
from sniffd.settings.loading import load_settings

log = logging.getLogger(__name__)

_NEW, _SHIPPED = "new model", "shipped model"
_WORTHWHILE_GAIN = 0.05  # of the shipped model's error; two trainings on the same data differ by about this


def train(
    files: Captures = None,
    *,
    output: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    phones: Phones = None,
    config: Config = None,
    sensors: Sensors = None,
    time_offsets: TimeOffsets = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from random weights, not from the shipped model.")
    ] = False,
    workers: WorkerCount = None,
) -> None:
    """Fit a model to your own captures. It needs no head counts.

    It learns from the devices that kept their address, and is scored on those of them that it has not seen.
    """
    named, settings = named_sensors(files, sensors, time_offsets), load_settings(config)
    if find_spec("autograd") is None:
        raise UserError('training needs autograd; run `pip install ".[train]"` in the sniffd folder')
    _check_output(output := expand_home(output))

    from sniffd.counting.model import model_text, shipped_model
    from sniffd.counting.replay.workers import Workers
    from sniffd.research.evaluation.known_devices import count_every_way, score_rows
    from sniffd.research.evaluation.tables import write_known_device_scores
    from sniffd.research.simulation.recorded_phones import load_phones
    from sniffd.research.training import train as training
    from sniffd.research.training.known_devices import read_bursts

    recorded = load_phones([*map(expand_home, phones or ())])
    with recordings_with_progress(named) as recordings:
        bursts = read_bursts(recordings, settings.filter.ignored_prefixes())
    start = None if from_scratch else shipped_model()
    with Workers(worker_count(workers, named)) as pool:
        model, devices, held_out = training.train(bursts, recorded, start, pool)
    model = training.lawful(model, start)

    models = {_NEW: model}
    with suppress(UserError):  # after a change to the features, the shipped model no longer loads
        models[_SHIPPED] = shipped = shipped_model()
        seconds, limit_dbm = settings.window.length_seconds, settings.filter.min_rssi_dbm
        ratio = training.measure_ratio(model, shipped, bursts, seconds, limit_dbm)
        model = model.after(shipped.version, shipped.ratios, ratio)
    with writing(output):
        replace_file(output, model_text(model))

    rows = score_rows(held_out, count_every_way(held_out, models), days=[""] * len(held_out))
    print(
        f"Known devices  {devices}, of which one in {training.HELD_OUT_EVERY} was held out for these scores\n"
    )
    write_known_device_scores(rows, sys.stdout)
    print(f"\nWrote {output}.", end=" ")
    error = {row["method"]: float(row["relative_error"] or 0) for row in rows if row["devices"] == "any"}
    if devices < training.ENOUGH_DEVICES:
        print(
            f"The data is too thin to trust these scores: {training.ENOUGH_DEVICES} known devices would do. "
            "Keep the shipped model, and add captures of more days."
        )
    elif error[_NEW] > error.get(_SHIPPED, float("inf")) * (1 - _WORTHWHILE_GAIN):
        print("It is no better than the shipped model here, so keep that one.")
    else:
        print("To count with it, name it in the settings as `file` under [model].")


def _check_output(path: Path) -> None:
    """Refuses at once what would fail, or be lost, after long work."""
    from sniffd.counting.model import looks_like_model

    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise UserError(
            f"--output {path}: cannot write in {path.parent}; create it, or choose another folder"
        )
    if path.exists() and not looks_like_model(path):
        raise UserError(f"--output {path} exists, and is not a model; choose another name")
