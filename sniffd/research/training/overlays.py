"""Windows made by laying parts of real recordings over each other. Their timing and signal are real."""

import numpy as np

from sniffd.counting.groups import Groups, Mask
from sniffd.counting.window.rolling import sniffers_in
from sniffd.research.training.chance import log_uniform, pick, window_seconds
from sniffd.research.training.known_devices import disguise
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow, together

_LONGEST_PAUSE_SECONDS = 300  # a longer one is a gap between two captures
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
        sniffers = sniffers_in(parts[0].bursts)
        several = len(sniffers) > 1 and rng.random() < 0.6
        for _ in range(layers - 1):
            part = self._part(seconds, rng)
            if not several or sniffers_in(part.bursts) == sniffers:
                # A device is in one place at a time.
                parts.append(part.only(~np.isin(part.device, together(parts).device)))
        heard = together(parts if several else [_of_one_sniffer(part, rng) for part in parts])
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


def _of_one_sniffer(heard: LabelledBursts, rng: np.random.Generator) -> LabelledBursts:
    if len(heard.device):
        heard = heard.only(heard.bursts["sniffer"] == rng.choice(heard.bursts["sniffer"]))
        heard.bursts["sniffer"] = 0
    return heard


def _some_devices(heard: LabelledBursts, fraction: float, rng: np.random.Generator) -> Mask:
    devices = Groups(heard.device)
    return (rng.random(len(devices)) < fraction)[devices.labels]
