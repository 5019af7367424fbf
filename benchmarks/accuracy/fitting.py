"""Makes what the estimator is fitted on, and fits it."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.accuracy.crowds import Scene, crowd_case, random_scene
from benchmarks.accuracy.examples import examples_of
from benchmarks.accuracy.traces import gadget_source, recorded_source, synthetic_source
from benchmarks.accuracy.training import fit_network, fit_unheard_exponent, with_range
from sniffd.counting.ablation import FULL_METHOD

# The numbers of synthetic models. `sniffd simulate` and the tests use others, below 1000.
_FITTED_MODELS, _RANGE_MODELS, _GADGETS = range(1000, 1320), range(1320, 1400), range(2000, 2060)
SYNTHETIC_SCENES, SCENES_PER_RECORDED_PHONE, _RANGE_SCENES = 12_000, 170, 1000
_PARTS = 2  # a list of scenes is made in this many processes, each with a seed of its own


def in_parallel(work, *columns):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, *columns))


class Material:
    """The sources of simulated crowds, and the fitted days of the real room."""

    def __init__(self, phones, fitted_days):
        self.recorded = dict(
            zip((phone.name for phone in phones), in_parallel(recorded_source, phones), strict=True)
        )
        self.synthetic = in_parallel(synthetic_source, _FITTED_MODELS)
        self.unseen_synthetic = in_parallel(synthetic_source, _RANGE_MODELS)
        self._gadgets = in_parallel(gadget_source, _GADGETS)
        self._fitted_days = fitted_days

    def sources_of(self, phones):
        return [self.recorded[phone.name] for phone in phones]

    def random_examples(self, sources, scenes, ablation=FULL_METHOD):
        work = partial(_random_examples, sources, self._gadgets, scenes // _PARTS, ablation)
        return [example for part in in_parallel(work, range(_PARTS)) for example in part]

    def common_examples(self, ablation=FULL_METHOD, scale=1.0):
        """Those that hold no recorded phone."""
        synthetic = self.random_examples(self.synthetic, round(scale * SYNTHETIC_SCENES), ablation)
        days, step = self._fitted_days, round(1 / scale)
        # Every other head count with two sniffers is taken. More would lower the count with one.
        room = [*days.cases, *days.cases_with_two_sniffers[::2]][::step]
        return synthetic + examples_of(room, days.settings.filter.min_rssi_dbm, ablation)

    def recorded_examples(self, phones, ablation=FULL_METHOD, scale=1.0):
        scenes = round(scale * SCENES_PER_RECORDED_PHONE * len(phones))
        return self.random_examples(self.sources_of(phones), scenes, ablation)

    def fit_models(self, each_ones_examples):
        """The range of each is fitted on synthetic models that its network has not seen."""
        rng = np.random.default_rng(0)
        crowds = (crowd_case(Scene(30, models=8), self.unseen_synthetic, rng) for _ in range(300))
        exponent = fit_unheard_exponent(crowds, rng)
        unseen = self.random_examples(self.unseen_synthetic, _RANGE_SCENES)
        return [
            with_range(network, unseen, exponent) for network in in_parallel(fit_network, each_ones_examples)
        ]


def _random_examples(sources, gadgets, scenes, ablation, seed):
    rng = np.random.default_rng([seed, len(sources)])
    cases = (crowd_case(random_scene(rng), sources, rng, gadgets) for _ in range(scenes))
    return examples_of(cases, ablation=ablation)
