"""Bursts whose senders are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.window.alignment import align
from sniffd.counting.window.rolling import BurstTable, WindowView, concatenate


class LabelledBursts(NamedTuple):
    bursts: BurstTable
    device: Indices  # who sent each

    def only(self, rows: Mask | slice) -> "LabelledBursts":
        return LabelledBursts(self.bursts[rows], self.device[rows])

    def between(self, start: float, end: float) -> "LabelledBursts":
        """The bursts must be in order of time."""
        return self.only(slice(*np.searchsorted(self.bursts["start"], [start, end])))

    def shifted(self, seconds: float) -> "LabelledBursts":
        """A copy."""
        bursts = self.bursts.copy()
        bursts["start"] += seconds
        bursts["end"] += seconds
        return LabelledBursts(bursts, self.device)


class CountedWindow(NamedTuple):
    """Its bursts are aligned."""

    bursts: BurstTable
    seconds: float
    counts_for: Floats  # the part of a device that each burst stands for


class LabelledWindow(NamedTuple):
    """It starts at time 0, and holds at least one burst."""

    heard: LabelledBursts
    seconds: float

    @property
    def bursts(self) -> BurstTable:
        return self.heard.bursts

    @property
    def devices(self) -> int:
        return len(np.unique(self.heard.device))

    def counted(self) -> CountedWindow:
        devices = Groups(self.heard.device)
        return CountedWindow(align(self.heard.bursts), self.seconds, 1 / devices.sizes[devices.labels])

    def view(self) -> WindowView:
        return WindowView(self.seconds, self.heard.bursts, self.seconds, degraded=False)


def together(parts: Sequence[LabelledBursts]) -> LabelledBursts:
    return LabelledBursts(
        concatenate([part.bursts for part in parts]), np.concatenate([part.device for part in parts])
    )
