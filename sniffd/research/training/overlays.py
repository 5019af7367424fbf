"""Windows made by laying parts of real recordings over each other. Their timing and signal are real."""

from collections.abc import Iterator

import numpy as np

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.groups import Groups, Mask
from sniffd.counting.model import Model
from sniffd.counting.phones.devices import count_devices
from sniffd.counting.phones.rhythm import USUAL_WINDOW_SECONDS
from sniffd.counting.window.rolling import BurstTable, concatenate, sensors_in
from sniffd.research.training.chance import log_uniform, pick, window_seconds
from sniffd.research.training.known_devices import disguise
from sniffd.research.training.labelled import CountedWindow, LabelledBursts, LabelledWindow, together

_LONGEST_PAUSE_SECONDS = 300  # a longer one is a gap between two captures
_MOST_PARTS, _DAY_SECONDS = 24, 86_400
_GAIN_DB = 3.0  # a standard deviation; adapters differ, and so do rooms


class KnownDeviceWindows:
    def __init__(self, known: LabelledBursts) -> None:
        self._known = known
        # A window is drawn around a burst. Half of the draws are even over the devices, and half over time.
        devices = Groups(known.device)
        by_device = 1 / devices.sizes[devices.labels]
        by_time = np.minimum(np.diff(known.bursts["start"], prepend=-np.inf), _LONGEST_PAUSE_SECONDS)
        self._cumulative_odds = np.cumsum(by_device / by_device.sum() + by_time / by_time.sum()) / 2

    def draw(self, rng: np.random.Generator) -> LabelledWindow:
        seconds = window_seconds(rng)
        layers = pick(rng, (1, 10), (int(rng.integers(2, 7)), 9), (round(log_uniform(rng, 7, 40)), 1))
        parts = [self._part(seconds, rng)]
        sensors = sensors_in(parts[0].bursts)
        several = len(sensors) > 1 and rng.random() < 0.6
        for _ in range(layers - 1):
            part = self._part(seconds, rng)
            if not several or sensors_in(part.bursts) == sensors:
                # A device is in one place at a time.
                parts.append(part.only(~np.isin(part.device, together(parts).device)))
        heard = together(parts if several else [_of_one_sensor(part, rng) for part in parts])
        if rng.random() < 0.4:
            few = rng.permutation(np.unique(heard.device))[: rng.integers(1, 6)]
            heard = heard.only(np.isin(heard.device, few))
        heard.bursts["rssi_dbm"] += rng.normal(0, _GAIN_DB)
        keeps_address = _some_devices(heard, pick(rng, (0.0, 2), (rng.uniform(0, 0.6), 1)), rng)
        return LabelledWindow(disguise(heard, rng, keeps_address), seconds)

    def _part(self, seconds: float, rng: np.random.Generator) -> LabelledBursts:
        burst = min(self._cumulative_odds.searchsorted(rng.random()), len(self._known.device) - 1)
        start = self._known.bursts["start"][burst] - rng.uniform(0, seconds - 1)
        return self._known.between(start, start + seconds).shifted(-start)


def _of_one_sensor(heard: LabelledBursts, rng: np.random.Generator) -> LabelledBursts:
    if len(heard.device):
        heard = heard.only(heard.bursts["sensor"] == rng.choice(heard.bursts["sensor"]))
        heard.bursts["sensor"] = 0
    return heard


def _some_devices(heard: LabelledBursts, fraction: float, rng: np.random.Generator) -> Mask:
    devices = Groups(heard.device)
    return (rng.random(len(devices)) < fraction)[devices.labels]


def full_rooms(
    bursts: BurstTable, model: Model, count: int, rng: np.random.Generator
) -> Iterator[CountedWindow]:
    """Real windows with all their devices, laid over each other. They should count as their parts do.

    That needs no labels, so it also reaches the phones that change their address.
    """
    # Each day is drawn equally often, and within it the times at which most was heard.
    days = Groups(bursts["start"] // _DAY_SECONDS)
    drawn = rng.choice(len(bursts), count, p=1 / days.sizes[days.labels] / len(days))
    parts = []
    for middle in bursts.take(drawn):
        start = middle["start"] - rng.uniform(0, USUAL_WINDOW_SECONDS)
        part = bursts[slice(*bursts["start"].searchsorted([start, start + USUAL_WINDOW_SECONDS]))]
        parts.append(part := part.compress(part["sensor"] == middle["sensor"]))
        part["start"], part["end"], part["sensor"] = part["start"] - start, part["end"] - start, 0
        part["address"] ^= rng.integers(1, 2**63, dtype=np.uint64)  # a device in two parts is two
    observations = find_observations(parts, [USUAL_WINDOW_SECONDS] * count)
    counted = count_devices(observations, model, np.array([NO_SIGNAL_LIMIT_DBM])).counted[:, 0]
    by_burst = (counted / np.bincount(observations.of_burst))[observations.of_burst]
    counts_for = np.split(by_burst, np.cumsum([*map(len, parts)])[:-1])
    for _ in range(count):
        # One from each day, or a phone would be there twice with one signal, and count as two.
        shuffled = rng.permutation(count)
        chosen = shuffled[Groups(days.labels[drawn[shuffled]]).first_rows]
        chosen = chosen[: round(pick(rng, (1.0, 1), (log_uniform(rng, 3, _MOST_PARTS), 1)))]
        laid = concatenate([parts[each] for each in chosen])
        yield CountedWindow(laid, USUAL_WINDOW_SECONDS, np.concatenate([counts_for[each] for each in chosen]))
