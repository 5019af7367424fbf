"""What a model is trained on: real windows first, and simulated crowds for what those lack."""

from collections.abc import Iterator, Sequence

import numpy as np

from sniffd.research.simulation.recorded_phones import RecordedPhone
from sniffd.research.training.chance import pick
from sniffd.research.training.crowds import crowd_window
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow
from sniffd.research.training.overlays import KnownDeviceWindows
from sniffd.research.training.scenes import random_scene
from sniffd.research.training.traces import (
    Source,
    gadget_trace,
    known_device_sources,
    recorded_source,
    synthetic_source,
)

_FIRST_SYNTHETIC_MODEL = 1000  # `sniffd simulate` and the tests use the numbers below it
_WINDOWS_PER_SYNTHETIC_MODEL, _WINDOWS_PER_GADGET = 75, 300
# Of the windows. All but the first are simulated crowds, and differ in whose scans they replay.
_KNOWN_DEVICES, _RECORDED_PHONES, _COPIES_OF_KNOWN_DEVICES, _SYNTHETIC_PHONES = 0.33, 0.47, 0.08, 0.12
_PHONES_FOR_A_FULL_SHARE = 10


class Material:
    def __init__(
        self, known: LabelledBursts, phones: Sequence[RecordedPhone], windows: int, rng: np.random.Generator
    ) -> None:
        """`windows` is how many will be drawn."""
        numbers = range(_FIRST_SYNTHETIC_MODEL, _FIRST_SYNTHETIC_MODEL + windows)
        self.synthetic = [synthetic_source(number) for number in numbers[::_WINDOWS_PER_SYNTHETIC_MODEL]]
        self._gadgets = [gadget_trace(number) for number in numbers[::_WINDOWS_PER_GADGET]]
        self._real = KnownDeviceWindows(known)
        crowds = [
            (_in_proportion(phones), _RECORDED_PHONES),
            (known_device_sources(known, rng), _COPIES_OF_KNOWN_DEVICES),
            (self.synthetic, _SYNTHETIC_PHONES),
        ]
        self._odds: list[tuple[Sequence[Source] | None, float]] = [
            (None, _KNOWN_DEVICES),
            *(
                (sources, share * min(len(sources) / _PHONES_FOR_A_FULL_SHARE, 1))
                for sources, share in crowds
            ),
        ]

    def windows(self, count: int, rng: np.random.Generator) -> Iterator[LabelledWindow]:
        for _ in range(count):
            if sources := pick(rng, *self._odds):
                window = crowd_window(random_scene(rng), sources, rng, self._gadgets)
            else:
                window = self._real.draw(rng)
            if window and len(window.heard.device):
                yield window


def _in_proportion(phones: Sequence[RecordedPhone]) -> list[Source]:
    """Each phone is in the list as often as its weight says."""
    least = min((phone.weight for phone in phones), default=1)
    return [source for phone in phones for source in [recorded_source(phone)] * round(phone.weight / least)]
