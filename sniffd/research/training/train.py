"""The steps of training: hold some devices out, fit the two networks and the range, and check the laws."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from sniffd.core.errors import UserError
from sniffd.core.tick import COVERAGE
from sniffd.counting.model import Model
from sniffd.counting.network import Layer, Network
from sniffd.counting.ranges import MIN_LISTENED_FRACTION
from sniffd.counting.replay.workers import Workers
from sniffd.counting.window.rolling import BurstTable, WindowView
from sniffd.research.simulation.recorded_phones import RecordedPhone
from sniffd.research.training.chance import log_uniform, window_seconds
from sniffd.research.training.crowds import crowd_window
from sniffd.research.training.examples import pair_examples, share_examples
from sniffd.research.training.hard_crowds import hard_crowds
from sniffd.research.training.known_devices import KNOWN_AFTER_SECONDS, find_known_devices
from sniffd.research.training.labelled import CountedWindow, LabelledWindow
from sniffd.research.training.laws import LAWS, breaches
from sniffd.research.training.material import Material
from sniffd.research.training.networks import fit_pair_network, fit_share_network
from sniffd.research.training.overlays import KnownDeviceWindows, full_rooms
from sniffd.research.training.plain_crowds import training_crowd
from sniffd.research.training.scenes import Scene
from sniffd.research.training.scores import count_alone
from sniffd.research.training.traces import Source

log = logging.getLogger(__name__)

Window = TypeVar("Window", LabelledWindow, CountedWindow)
Examples = TypeVar("Examples")

MIN_DEVICES, ENOUGH_DEVICES = 20, 300
HELD_OUT_EVERY = 6
_WINDOWS_PER_DEVICE, _MIN_WINDOWS, _MAX_WINDOWS = 12, 1000, 15_000
_WINDOWS_IN_BATCH, _FULL_ROOMS_IN_BATCH = 48, 8
_PLAIN_CROWDS, _FULL_ROOMS = 0.25, 0.1  # for each of those windows
# Of the learning rate, so that a network keeps what it knows: from earlier rounds, or from a whole model.
_LATER_ROUND_PACE, _TRAINED_PACE = 0.3, 0.02
_STEPS = (0.5, 0.25, 0.1)  # the parts of its training that a model may keep, to keep the laws too
_HELD_OUT_WINDOWS, _RATIO_WINDOWS = 600, 1000
_ROUNDING_HOLDS_UP_TO = 5  # devices; so small a count is mostly within half a device of the truth


class Trained(NamedTuple):
    model: Model
    devices: int  # known ones
    held_out: Sequence[LabelledWindow]  # of devices that the networks have not seen


def train(
    bursts: BurstTable, phones: Sequence[RecordedPhone], start: Model | None, workers: Workers
) -> Trained:
    """`start` is a model to go on from."""
    known, rng = find_known_devices(bursts), np.random.default_rng(0)
    if (devices := len(np.unique(known.device))) < MIN_DEVICES:
        raise UserError(
            f"too little data: {devices} devices kept an address for {KNOWN_AFTER_SECONDS} s, and "
            f"training needs {MIN_DEVICES}, or better {ENOUGH_DEVICES}; add captures of more days"
        )
    is_held_out = known.device % HELD_OUT_EVERY == 0
    count = int(np.clip(_WINDOWS_PER_DEVICE * devices, _MIN_WINDOWS, _MAX_WINDOWS))
    log.info("simulating phones for %d windows", count)
    material = Material(known.only(~is_held_out), phones, count, rng)
    windows = list(material.windows(count, rng))
    windows += [training_crowd(rng, window_seconds(rng)) for _ in range(round(_PLAIN_CROWDS * count))]
    windows = [windows[at] for at in rng.permutation(len(windows)) if len(windows[at].heard.device)]

    pairs = _fit_pairs(windows, start.pair_network if start else None, rng, workers)
    examples = _in_batches(partial(share_examples, pairs), map(LabelledWindow.counted, windows), workers)
    shares, pace = (start.share_network, _TRAINED_PACE) if start else (None, 1.0)
    # A first, rough fit counts the parts of the full rooms.
    model = Model(
        pairs, fit_share_network(examples[::4], shares, pace, rng), range_factor=1, unheard_exponent=0
    )
    addresses = known.bursts["address"][is_held_out]
    rooms = full_rooms(
        bursts.compress(~np.isin(bursts["address"], addresses)), model, round(_FULL_ROOMS * count), rng
    )
    examples += _in_batches(partial(share_examples, pairs), rooms, workers, _FULL_ROOMS_IN_BATCH)
    examples += _in_batches(
        partial(share_examples, pairs), hard_crowds(material.synthetic, count, rng), workers
    )
    model = replace(model, share_network=fit_share_network(examples, shares, pace, rng))

    unseen = KnownDeviceWindows(known.only(is_held_out))
    held_out = [unseen.draw(rng) for _ in range(_HELD_OUT_WINDOWS)]
    factor, exponent = _range_factor(model, held_out), _unheard_exponent(material.synthetic)
    return Trained(replace(model, range_factor=factor, unheard_exponent=exponent), devices, held_out)


def lawful(model: Model, start: Model | None = None) -> Model:
    """The model or, if it breaks a law, the nearest on its way from `start` that keeps them all."""
    for candidate in [model, *(_part_way(start, model, step) for step in _STEPS if start)]:
        log.info("checking the laws")
        if not (breach := next((each for law in LAWS for each in breaches(law, candidate)), None)):
            return candidate
    raise UserError(
        f"the new model breaks a law of counting, so it is not written: {breach}\n"
        "Keep the shipped model, or add captures of more days."
    )


def _part_way(start: Model, end: Model, step: float) -> Model:
    def between(first: Network, last: Network) -> Network:
        layers = [
            Layer(*(old + step * (new - old) for old, new in zip(*pair, strict=True)))
            for pair in zip(first.layers, last.layers, strict=True)
        ]
        return Network(first.scaling, layers)

    return replace(
        end,
        pair_network=between(start.pair_network, end.pair_network),
        share_network=between(start.share_network, end.share_network),
        range_factor=start.range_factor + step * (end.range_factor - start.range_factor),
    )


def measure_ratio(
    model: Model, earlier: Model, bursts: BurstTable, seconds: float, min_rssi_dbm: int
) -> float:
    """One model's count over the other's, on this air."""
    starts = bursts["start"]
    windows = [
        WindowView(
            end,
            bursts[starts.searchsorted(end - seconds) : starts.searchsorted(end, "right")],
            seconds,
            False,
        )
        for end in starts[:: len(starts) // _RATIO_WINDOWS + 1]
    ]
    new, old = (
        sum(count.devices for count in count_alone(each, windows, min_rssi_dbm)) for each in (model, earlier)
    )
    return new / old if new and old else 1


def _fit_pairs(
    windows: Sequence[LabelledWindow], network: Network | None, rng: np.random.Generator, workers: Workers
) -> Network:
    """In rounds, since each network chooses the examples for the next."""
    examples, pace = [], _TRAINED_PACE if network else 1.0
    for part in (windows[::12], windows[1::4], windows[::2], windows[3::4]):
        examples += _in_batches(partial(pair_examples, network), part, workers)
        network, pace = fit_pair_network(examples, network, pace, rng), min(pace, _LATER_ROUND_PACE)
    assert network
    return network


def _in_batches(
    make: Callable[[list[Window]], Examples],
    windows: Iterable[Window],
    workers: Workers,
    size: int = _WINDOWS_IN_BATCH,
) -> list[Examples]:
    log.info("measuring windows")
    windows = iter(windows)
    jobs = ((None, batch) for batch in iter(lambda: list(islice(windows, size)), []))
    made = workers.map(partial(_for_each, make), jobs, lambda batch: sum(len(each.bursts) for each in batch))
    return [examples for _, examples in made]


def _for_each(make: Callable[[list[Window]], Examples], batches: list[list[Window]]) -> list[Examples]:
    return [*map(make, batches)]


def _range_factor(model: Model, held_out: Sequence[LabelledWindow]) -> float:
    """The least that makes the range hold often enough. `model` has a factor of 1."""
    windows = [window for window in held_out if window.devices > _ROUNDING_HOLDS_UP_TO] or held_out
    devices, _, high = np.transpose(count_alone(model, map(LabelledWindow.view, windows)))
    truth = np.array([window.devices for window in windows])
    miss = np.maximum(devices / truth, truth / devices) - 1
    return max(float(np.quantile(miss / np.maximum(high / devices - 1, 0.01), COVERAGE)), 1)


def _unheard_exponent(sources: Sequence[Source]) -> float:
    """How fast the devices heard grow with the time listened, in the crowds at the high end of the range."""
    rng, exponents = np.random.default_rng(0), []
    for window in filter(None, (crowd_window(Scene(30, models=8), sources, rng) for _ in range(300))):
        fraction = log_uniform(rng, MIN_LISTENED_FRACTION, 0.5)
        early = window.heard.device[window.heard.bursts["start"] < fraction * window.seconds]
        exponents.append(np.log((len(np.unique(early)) + 1) / (window.devices + 1)) / np.log(fraction))
    return float(np.quantile(exponents, (1 + COVERAGE) / 2))
