"""The tables of crowds. Each window is counted by itself, with no smoothing and no signal limit."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.accuracy.crowds import Scene, crowd_case
from benchmarks.accuracy.examples import Batch, examples_of
from benchmarks.accuracy.fitting import Material, in_parallel
from benchmarks.accuracy.model_file import model_text
from benchmarks.accuracy.phone_models import by_model, split_by_model
from benchmarks.accuracy.training import fit_network
from sniffd.counting.ablation import FULL_METHOD, Ablation

SPLITS = 2
# size: crowds of it. The error of a small crowd is the noisier.
SIZES = {5: 40, 10: 30, 20: 20, 50: 10, 100: 6, 200: 4}
USUAL = Scene(0, drift=0.15)
# Each is scored over all the sizes, unless it gives its own.
OTHER_SCENES = {
    "screens mostly on": replace(USUAL, talkative_odds=1000),
    "screens mostly off": replace(USUAL, talkative_odds=0.001),
    "25 phones of one model": replace(USUAL, phones=25, models=1),
    "3.5 dB of noise": replace(USUAL, noise_db=3.5),
    "hopping": replace(USUAL, tuning="hopping"),
    "hopping over two bands": replace(USUAL, tuning="hopping over two bands"),
    "three sniffers": replace(USUAL, sniffers=3, scans_heard=0.6, noise_db=3),
    "a window of 60 s": replace(USUAL, seconds=60),
    "a window of 900 s": replace(USUAL, seconds=900),
    "1,000 phones": replace(USUAL, phones=1000, variants=10),
    "3,000 phones": replace(USUAL, phones=3000, variants=10),
}
_CUE_GROUPS = ("timers", "sequences", "follow_ups", "networks", "relatives")
_ABLATION_SCALE = 1 / 8


def write_model(phones, fitted, _scored):
    material = Material(phones, fitted)
    (model,) = material.fit_models([material.common_examples() + material.recorded_examples(phones)])
    path = Path(files("sniffd.counting") / "model.toml")
    path.write_text(model_text(model))
    print(f"Wrote {path}")


def print_held_out(phones, fitted, _scored):
    """All constants are fitted as `refit` does, with half of the models, and count crowds of the others."""
    material = Material(phones, fitted)
    pairs = [split_by_model(phones, seed) for seed in range(SPLITS)]
    folds = [fold for pair in pairs for fold in (pair, pair[::-1])]
    common = material.common_examples()
    models = material.fit_models([common + material.recorded_examples(seen) for seen, _ in folds])
    unseen = [material.sources_of(phones) for _, phones in folds]
    print(f"{len(phones)} phones of {len(by_model(phones))} models, in {SPLITS} splits, both ways round")
    print(f"{'':26}", *(f"{column:>8}" for column in [*SIZES, "Mean", "Coverage", "Width"]))

    usual = [_batches(USUAL, sources) for sources in unseen]
    _print_row("sniffd", _counted(usual, models))
    for name in ("signatures", "addresses"):
        _print_row(f"counting {name}", [[(one.truth, getattr(one, name)) for one in fold] for fold in usual])
    for title, scene in OTHER_SCENES.items():
        _print_row(title, _counted(in_parallel(_batches, [scene] * len(unseen), unseen), models))
    print("Each half's mean error:", *(f"{np.mean(_errors([fold])):.0%}" for fold in _counted(usual, models)))


def print_ablation(phones, fitted, scored):
    """On an eighth of the examples. It fits with one half of the recorded models, and scores on the other."""
    material = Material(phones, fitted)
    seen, unseen = split_by_model(phones, 0)
    scenes = USUAL, OTHER_SCENES["25 phones of one model"], OTHER_SCENES["hopping over two bands"]
    print(f"{'Left out, and refitted':26}{'Crowds':>8}{'One model':>11}{'Two bands':>11}{'Room':>8}")
    for part in ("nothing", *Ablation._fields):
        ablation = FULL_METHOD if part == "nothing" else Ablation(**{part: False})
        examples = material.common_examples(ablation, _ABLATION_SCALE)
        examples += material.recorded_examples(seen, ablation, _ABLATION_SCALE)
        crowds = [_batches(scene, material.sources_of(unseen), ablation) for scene in scenes]
        room = Batch(examples_of(scored.cases[::2], scored.settings.filter.min_rssi_dbm, ablation))
        left_out = [(), *((group,) for group in _CUE_GROUPS if part == "nothing")]
        for cues, model in zip(
            left_out, in_parallel(fit_network, [examples] * len(left_out), left_out), strict=True
        ):
            usual, one_model, two_bands = (np.mean(_errors(_counted([each], [model]))) for each in crowds)
            people = np.mean(abs(room.count(model)[0] - room.truth))
            title = f"the cues of {cues[0]}" if cues else part.removeprefix("keep_")
            print(f"{title:26}{usual:8.1%}{one_model:11.1%}{two_bands:11.1%}{people:8.2f}", flush=True)


def _batches(scene, sources, ablation=FULL_METHOD):
    """One for each size of crowd."""
    rng = np.random.default_rng(0)
    sizes = {scene.phones: max(1500 // scene.phones, 2)} if scene.phones else SIZES
    return [
        Batch(
            examples_of(
                (crowd_case(replace(scene, phones=size), sources, rng) for _ in range(crowds)),
                ablation=ablation,
            )
        )
        for size, crowds in sizes.items()
    ]


def _counted(folds, models):
    """For each fold and size: the truth, the count, and the ends of its range."""
    return [
        [(batch.truth, *batch.count_with_range(model)) for batch in batches]
        for batches, model in zip(folds, models, strict=True)
    ]


def _by_size(folds, measure):
    return [np.mean([np.mean(measure(*columns)) for columns in size]) for size in zip(*folds, strict=True)]


def _errors(folds):
    return _by_size(folds, lambda truth, devices, *_: abs(devices / truth - 1))


def _print_row(title, folds):
    errors = _errors(folds)
    cells = [f"{error:.0%}" for error in errors] if len(errors) > 1 else ["-"] * len(SIZES)
    cells.append(f"{np.mean(errors):.1%}")
    if len(folds[0][0]) > 2:
        coverage = _by_size(folds, lambda truth, _, low, high: (low <= truth) & (truth <= high))
        width = _by_size(folds, lambda truth, _, low, high: (high - low) / truth)
        cells += [f"{np.mean(coverage):.0%}", f"{np.mean(width):.0%}"]
    print(f"{title:26}", *(f"{cell:>8}" for cell in cells), flush=True)
