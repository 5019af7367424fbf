"""Scores sniffd, and simpler rules, on the devices that kept their address. It needs no head counts."""

from collections.abc import Iterator, Sequence

import numpy as np

from sniffd.core.errors import UserError
from sniffd.counting.estimator import Count
from sniffd.counting.model import Model
from sniffd.counting.window.rolling import BurstTable
from sniffd.research.evaluation.baselines import count_addresses, count_signatures
from sniffd.research.evaluation.tables import Rows
from sniffd.research.training.known_devices import KNOWN_AFTER_SECONDS, disguise, find_known_devices
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow
from sniffd.research.training.scores import count_alone, score

_FEW_DEVICES = 5
_RULES = {"signatures": count_signatures, "addresses": count_addresses}


def known_device_windows(bursts: BurstTable, seconds: float) -> list[LabelledWindow]:
    """Each overlaps the next by half. They hold only the known devices, disguised."""
    known = find_known_devices(bursts)
    windows = list(disguised_windows(known, bursts, seconds)) if len(known.device) else []
    if not windows:
        raise UserError(
            f"no device kept an address for {KNOWN_AFTER_SECONDS} s in a full window of these captures, "
            "so there is nothing to score; record for longer"
        )
    return windows


def disguised_windows(
    known: LabelledBursts, all_bursts: BurstTable, seconds: float
) -> Iterator[LabelledWindow]:
    heard, step = disguise(known, np.random.default_rng(0)), seconds / 2
    halves = np.unique(heard.bursts["start"] // step)
    for start in np.union1d(halves - 1, halves) * step:
        # A window is full only if the sniffer was listening before it began.
        earlier, later = all_bursts["start"].searchsorted([start - seconds, start])
        window = heard.between(start, start + seconds)
        if earlier < later and len(window.device):
            yield LabelledWindow(window.shifted(-start), seconds)


def score_rows(windows: Sequence[LabelledWindow], models: dict[str, Model]) -> Rows:
    """A row for each method, in the windows with a few devices, with more, and in all."""
    truth = np.array([window.devices for window in windows])
    counts = {
        name: [count_alone(model, window.view()) for window in windows] for name, model in models.items()
    }
    for name, rule in _RULES.items():
        counts[name] = [Count(*[rule(window.heard.bursts)] * 3) for window in windows]
    parts = {
        f"1 to {_FEW_DEVICES}": truth <= _FEW_DEVICES,
        f"over {_FEW_DEVICES}": truth > _FEW_DEVICES,
        "any": truth > 0,
    }
    rows: Rows = []
    for part, chosen in parts.items():
        for method, counted in counts.items() if chosen.any() else ():
            figures = score(
                [counted[row] for row in np.flatnonzero(chosen)], truth[chosen].tolist()
            )._asdict()
            no_range = {} if method in models else {"coverage": None, "range_width": None}
            rounded = {name: round(value, 4) for name, value in figures.items()}
            rows.append({"devices": part, "method": method, **rounded, **no_range})
    return rows
