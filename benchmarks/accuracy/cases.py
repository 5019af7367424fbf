"""Windows whose truth is known, clustered once so that they can be counted under many coefficients."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sniffd.calibration.device_counts import tick_of
from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.counting.ablation import FULL_METHOD
from sniffd.counting.alignment import align
from sniffd.counting.clustering import cluster_bursts
from sniffd.counting.multiplicity import Multiplicity
from sniffd.counting.window import WindowView
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings
from sniffd.tick import NO_SIGNAL_LIMIT_DBM, FrameTotals


class Case(NamedTuple):
    window: WindowView
    truth: float
    size: int = 0
    setup: str = ""


@dataclass
class Days:
    """Captures of a real room, and the file of their head counts."""

    captures: list[Path]
    counts: Path
    settings: Settings

    @cached_property
    def cases(self):
        """The truth is the head count."""
        interval = self.settings.window.interval_seconds
        people = {tick_of(count, interval): count.people for count in read_head_counts(self.counts)}
        return [
            Case(pending.window, people[pending.time])
            for capture in self.captures
            for _, pending in pending_ticks([[read_capture(capture)]], self.settings, FrameTotals())
            if pending.time in people
        ]

    def clustered(self, ablation=FULL_METHOD):
        return ClusteredCases(self.cases, self.settings.filter.min_rssi_dbm, ablation)


class ClusteredCases:
    """`truth`, `size`, `setup` and `seconds` have a row for each case."""

    def __init__(self, cases, limit_dbm=NO_SIGNAL_LIMIT_DBM, ablation=FULL_METHOD):
        self.truth = np.array([case.truth for case in cases])
        self.size = np.array([case.size for case in cases])
        self.setup = np.array([case.setup for case in cases])
        self.seconds = np.array([case.window.listened_seconds for case in cases])
        clusterings = {
            number: cluster_bursts(align(case.window.bursts), case.window.listened_seconds, ablation)
            for number, case in enumerate(cases)
            if len(case.window.bursts)
        }
        # The rest have a row for each subcluster of every case.
        parts = [one.multiplicity for one in clusterings.values()]
        self._case = np.repeat([*clusterings], [len(one.subclusters) for one in clusterings.values()])
        limits_dbm = np.array([limit_dbm])
        self._in_range = np.concatenate([one.fraction_in_range(limits_dbm) for one in clusterings.values()])
        self._multiplicity = Multiplicity(
            np.concatenate([part.first_device for part in parts]),
            np.concatenate([part.further_scans for part in parts]),
            {name: np.concatenate([part.predictors[name] for part in parts]) for name in parts[0].predictors},
        )

    def devices(self, coefficients):
        """The count of each case, without smoothing."""
        devices = self._multiplicity.devices(coefficients) * self._in_range.ravel()
        return np.bincount(self._case, devices, len(self.truth))
