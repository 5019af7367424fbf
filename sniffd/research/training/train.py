"""The steps of training: hold some devices out, fit the two networks in turn, and then fit the range."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from sniffd.core.errors import UserError
from sniffd.core.tick import COVERAGE
from sniffd.counting.model import Model
from sniffd.counting.replay.workers import Workers
from sniffd.counting.window.rolling import BurstTable, WindowView
from sniffd.research.simulation.recorded_phones import RecordedPhone
from sniffd.research.training.crowds import crowd_window
from sniffd.research.training.examples import cluster_examples, pair_examples
from sniffd.research.training.known_devices import KNOWN_AFTER_SECONDS
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow
from sniffd.research.training.material import Material
from sniffd.research.training.networks import fit_cluster_network, fit_pair_network
from sniffd.research.training.overlays import KnownDeviceWindows
from sniffd.research.training.scenes import Scene
from sniffd.research.training.scores import count_alone
from sniffd.research.training.traces import Source

log = logging.getLogger(__name__)

Example = TypeVar("Example")

MIN_DEVICES, ENOUGH_DEVICES = 20, 300
HELD_OUT_EVERY = 6
_WINDOWS_PER_DEVICE, _MIN_WINDOWS = 12, 1000
_HELD_OUT_WINDOWS, _RATIO_WINDOWS = 600, 1000
_ROUNDING_HOLDS_UP_TO = 5  # devices; so small a count is mostly within half a device of the truth


class Trained(NamedTuple):
    model: Model
    devices: int  # known ones
    held_out: Sequence[LabelledWindow]  # of devices that the networks have not seen


def train(
    known: LabelledBursts,
    phones: Sequence[RecordedPhone],
    start: Model | None,
    workers: Workers,
    most_windows: int = 14_000,
    alter: Callable[[LabelledWindow], LabelledWindow] = lambda window: window,
) -> Trained:
    """`start` is a model to go on from. `alter` changes each window first, as an ablation does."""
    devices, rng = len(np.unique(known.device)), np.random.default_rng(0)
    if devices < MIN_DEVICES:
        raise UserError(
            f"too little data: {devices} devices kept an address for {KNOWN_AFTER_SECONDS} s, and "
            f"training needs {MIN_DEVICES}, or better {ENOUGH_DEVICES}; add captures of more days"
        )
    is_held_out = known.device % HELD_OUT_EVERY == 0
    windows = int(np.clip(_WINDOWS_PER_DEVICE * devices, _MIN_WINDOWS, most_windows))
    log.info("simulating phones for %d windows", windows)
    material = Material(known.only(~is_held_out), phones, windows, rng)

    def examples(make: Callable[[LabelledWindow], Example], count: int) -> list[Example]:
        drawn = _with_progress(map(alter, material.windows(count, rng)), count)
        made = workers.map(
            make, ((None, window) for window in drawn), lambda window: len(window.heard.device)
        )
        return [example for _, example in made]

    pairs = fit_pair_network(
        examples(pair_examples, windows // 2), start.pair_network if start else None, rng
    )
    by_window = examples(partial(cluster_examples, pairs), windows)
    clusters = fit_cluster_network(by_window, start.cluster_network if start else None, rng)

    unseen = KnownDeviceWindows(known.only(is_held_out))
    held_out = [alter(unseen.draw(rng)) for _ in range(_HELD_OUT_WINDOWS)]
    model = Model(
        pairs, clusters, range_factor=1, unheard_exponent=_unheard_exponent(material.synthetic, rng)
    )
    return Trained(replace(model, range_factor=_range_factor(model, held_out)), devices, held_out)


def with_ratios(model: Model, earlier: Model, bursts: BurstTable, seconds: float, min_rssi_dbm: int) -> Model:
    """Notes how its counts compare with an earlier model's on this air, so that calibrations carry over."""
    starts, totals = bursts["start"], np.zeros(2)
    for end in starts[:: len(starts) // _RATIO_WINDOWS + 1]:
        recent = bursts[starts.searchsorted(end - seconds) : starts.searchsorted(end, "right")]
        window = WindowView(end, recent, seconds, degraded=False)
        totals += [count_alone(each, window, min_rssi_dbm).devices for each in (model, earlier)]
    ratio = totals[0] / totals[1] if totals.all() else 1
    ratios = {version: ratio * before for version, before in {**earlier.ratios, earlier.version: 1}.items()}
    return replace(
        model, ratios={version: each for version, each in ratios.items() if version != model.version}
    )


def _with_progress(windows: Iterable[LabelledWindow], count: int) -> Iterator[LabelledWindow]:
    for number, window in enumerate(windows):
        if number % 1000 == 0:
            log.info("measuring windows: %d of %d", number, count)
        yield window


def _range_factor(model: Model, held_out: Sequence[LabelledWindow]) -> float:
    """The least that makes the range hold often enough. `model` has a factor of 1."""
    larger = [window for window in held_out if window.devices > _ROUNDING_HOLDS_UP_TO]
    needed = []
    for window in larger or held_out:
        devices, _, high = count_alone(model, window.view())
        miss = max(devices / window.devices, window.devices / devices) - 1
        needed.append(miss / max(high / devices - 1, 0.01))
    return max(float(np.quantile(needed, COVERAGE)), 1)


def _unheard_exponent(sources: Sequence[Source], rng: np.random.Generator) -> float:
    """How fast the devices heard grow with the time listened, in all but the quietest fifth of the crowds."""
    exponents = []
    for window in filter(None, (crowd_window(Scene(30, models=8), sources, rng) for _ in range(300))):
        fraction = rng.uniform(0.05, 0.5)
        early = window.heard.device[window.heard.bursts["start"] < fraction * window.seconds]
        exponents.append(np.log((len(np.unique(early)) + 1) / (window.devices + 1)) / np.log(fraction))
    return float(np.quantile(exponents, COVERAGE))
