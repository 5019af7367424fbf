"""Windows whose truth is known, surveyed once so that they can be counted under many weights."""

from typing import NamedTuple

import numpy as np

from sniffd.calibration.device_counts import tick_of
from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.counting.ablation import ALL_INGREDIENTS
from sniffd.counting.alignment import align
from sniffd.counting.multiplicity import Multiplicity
from sniffd.counting.window import WindowView
from sniffd.counting.window_count import survey
from sniffd.replay import replay_ticks
from sniffd.tick import Tally


class Case(NamedTuple):
    window: WindowView
    truth: float
    size: int = 0
    setup: str = ""


def room_cases(captures, counts, settings):
    """The truth is the head count."""
    people = {
        tick_of(count, settings.window.interval_seconds): count.people for count in read_head_counts(counts)
    }
    return [
        Case(tick.window, people[tick.label])
        for capture in captures
        for _, tick in replay_ticks([[read_capture(capture)]], settings, Tally())
        if tick.label in people
    ]


class Surveyed:
    def __init__(self, cases, limit_dbm, uses=ALL_INGREDIENTS):
        self.truth = np.array([case.truth for case in cases])
        self.size = np.array([case.size for case in cases])
        self.setup = np.array([case.setup for case in cases])
        self.seconds = np.array([case.window.listened_seconds for case in cases])
        surveys = {
            number: survey(align(case.window.bursts), case.window.listened_seconds, uses)
            for number, case in enumerate(cases)
            if len(case.window.bursts)
        }
        parts = [one.multiplicity for one in surveys.values()]
        self._case = np.repeat([*surveys], [len(one.parties) for one in surveys.values()])
        self._within = np.concatenate(
            [one.shares_within(np.array([limit_dbm])) for one in surveys.values()]
        ).ravel()
        self._parties = Multiplicity(
            np.concatenate([part.first_device for part in parts]),
            np.concatenate([part.further_scans for part in parts]),
            {name: np.concatenate([part.evidence[name] for part in parts]) for name in parts[0].evidence},
        )

    def devices(self, weights):
        return np.bincount(self._case, self._parties.devices(weights) * self._within, len(self.truth))
