"""Windows whose truth is known, from a real room or a simulated one."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sniffd.calibration.device_counts import tick_of
from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.counting.window import WindowView
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings
from sniffd.tick import FrameTotals


class Case(NamedTuple):
    window: WindowView
    truth: float
    device: np.ndarray | None = None  # who sent each burst, where that is known


@dataclass
class Days:
    """Captures of a real room, and the file of their head counts."""

    captures: list[Path]
    counts: Path
    settings: Settings
    second_sniffer: Path | None = (
        None  # a folder of some of the days from another place, under the same names
    )

    @cached_property
    def cases(self):
        """The truth is the head count."""
        return self._cases([[capture] for capture in self.captures])

    @cached_property
    def cases_with_two_sniffers(self):
        pairs = ([each, self.second_sniffer / each.name] for each in self.captures if self.second_sniffer)
        return self._cases([pair for pair in pairs if pair[1].exists()])

    def _cases(self, days):
        interval = self.settings.window.interval_seconds
        people = {tick_of(count, interval): count.people for count in read_head_counts(self.counts)}
        return [
            Case(pending.window, people[pending.time])
            for day in days
            for _, pending in pending_ticks(
                [[read_capture(path)] for path in day], self.settings, FrameTotals()
            )
            if pending.time in people
        ]
