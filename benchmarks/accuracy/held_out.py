"""Phone models that training has not seen. Each window is counted by itself, at any signal."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from benchmarks.accuracy.phone_models import by_model, split_by_model
from sniffd.counting.clusters.observations import PERSISTENT_SECONDS
from sniffd.counting.groups import Groups
from sniffd.counting.ranges import Count
from sniffd.counting.replay.workers import Workers
from sniffd.research.evaluation.baselines import count_signatures
from sniffd.research.training.crowds import crowd_window
from sniffd.research.training.scenes import Scene
from sniffd.research.training.scores import count_alone, score
from sniffd.research.training.traces import HOPPING, TWO_BANDS, Tuning, recorded_source
from sniffd.research.training.train import train

# size: crowds of it. The error of a small crowd is the noisier.
SIZES = {5: 80, 10: 60, 20: 40, 50: 20, 100: 10, 200: 6}
USUAL = Scene(0, drift=0.15)
# Each is scored over all the sizes, unless it gives its own.
OTHER_SCENES = {
    "screens mostly on": replace(USUAL, talkative_odds=1000),
    "screens mostly off": replace(USUAL, talkative_odds=0.001),
    "25 phones of one model": replace(USUAL, phones=25, models=1),
    "hopping": replace(USUAL, tuning=HOPPING),
    "hopping over two bands": replace(USUAL, tuning=TWO_BANDS),
    "three sensors": replace(USUAL, sensors=3, scans_heard=0.6, noise_db=3),
    "1,000 phones": replace(USUAL, phones=1000, variants=10),
}
ALONE = Scene(1, tuning=Tuning(()), recorded_noise=True, drift=0)


def print_new_phones(phones, fitted, _scored):
    """It trains as `make model` does, with half of the phone models, and counts the other half."""
    halves, bursts = split_by_model(phones, 0), fitted.bursts()
    folds = [_fold(bursts, *halves), _fold(bursts, *halves[::-1])]
    print(f"{len(phones)} phones of {len(by_model(phones))} models, in two halves, both ways round")
    alone = [count for _, counts in folds for count in counts]
    print(f"One phone alone counts {fmean(alone):.2f}, and at worst {max(alone):.2f}")
    print(f"{'':26}", *(f"{column:>8}" for column in [*SIZES, "Mean", "In range", "Width"]))
    for title in folds[0][0]:
        scores = np.mean([table[title] for table, _ in folds], axis=0)
        _, _, errors, _, in_range, width = scores.T
        cells = [f"{error:.0%}" for error in errors] if len(errors) > 1 else ["-"] * len(SIZES)
        cells += [f"{errors.mean():.1%}", f"{in_range.mean():.0%}", f"{width.mean():.0%}"]
        print(f"{title:26}", *(f"{cell:>8}" for cell in cells))
    print(
        "Each half's mean error:",
        *(f"{fmean(s.relative_error for s in table['sniffd']):.0%}" for table, _ in folds),
    )


def crowds(scene, sources):
    """A list of windows for each size."""
    rng = np.random.default_rng(0)
    sizes = {scene.phones: max(1500 // scene.phones, 3)} if scene.phones else SIZES
    return [
        [window for _ in range(count) if (window := crowd_window(replace(scene, phones=size), sources, rng))]
        for size, count in sizes.items()
    ]


def score_model(model, windows):
    return score(count_alone(model, [each.view() for each in windows]), [each.devices for each in windows])


def _fold(bursts, seen, unseen):
    model, sources = train(bursts, seen, None, Workers(1)).model, [*map(recorded_source, unseen)]
    usual = crowds(USUAL, sources)
    table = {
        "sniffd": [score_model(model, windows) for windows in usual],
        "counting signatures": [
            score(map(_count_signatures, windows), [each.devices for each in windows]) for windows in usual
        ],
    }
    for title, scene in OTHER_SCENES.items():
        table[title] = [score_model(model, windows) for windows in crowds(scene, sources)]
    rng = np.random.default_rng(0)
    alone = ([crowd_window(ALONE, [source], rng) for _ in range(40)] for source in sources)
    return table, [1 + score_model(model, [*filter(None, windows)]).relative_bias for windows in alone]


def _count_signatures(window):
    """One data set has scrambled local bits. To be fair, only a persistent address counts by itself."""
    by_address, bursts = Groups(window.heard.bursts["address"]), window.heard.bursts.copy()
    seconds = by_address.max(bursts["end"]) + by_address.max(-bursts["start"])
    bursts["local"] = (seconds <= PERSISTENT_SECONDS)[by_address.labels]
    return Count(*[count_signatures(bursts)] * 3)
