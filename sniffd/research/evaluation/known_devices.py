"""Scores sniffd, and simpler rules, on the devices that kept their address. It needs no head counts."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from sniffd.core.errors import UserError
from sniffd.counting.groups import Floats, Groups
from sniffd.counting.model import Model
from sniffd.counting.ranges import Count
from sniffd.counting.window.rolling import BurstTable, strongest_mean_dbm
from sniffd.research.evaluation.baselines import count_addresses, count_signatures
from sniffd.research.evaluation.days import DECIMALS, Row, intervals
from sniffd.research.training.known_devices import KNOWN_AFTER_SECONDS, disguise, find_known_devices
from sniffd.research.training.labelled import LabelledBursts, LabelledWindow
from sniffd.research.training.scores import count_alone, score

_FEW_DEVICES = 5
_RULES = {"signatures": count_signatures, "addresses": count_addresses}
_DAY_SECONDS = 86_400


def known_device_windows(
    bursts: BurstTable, seconds: float, min_rssi_dbm: int
) -> dict[float, LabelledWindow]:
    """By their start. Each overlaps the next by half. They hold the known devices in range, disguised."""
    known, step, windows = _in_range(find_known_devices(bursts), min_rssi_dbm), seconds / 2, {}
    heard = disguise(known, np.random.default_rng(0)) if len(known.device) else known
    halves = np.unique(heard.bursts["start"] // step)
    for start in (np.union1d(halves - 1, halves) * step).tolist():
        # A window is full only if the sensor was listening before it began.
        earlier, later = bursts["start"].searchsorted([start - seconds, start])
        window = heard.between(start, start + seconds)
        if earlier < later and len(window.device):
            windows[start] = LabelledWindow(window.shifted(-start), seconds)
    if not windows:
        raise UserError(
            f"no device kept an address for {KNOWN_AFTER_SECONDS} s in a full window of these captures, at "
            f"{min_rssi_dbm} dBm or more, so there is nothing to score; record for longer"
        )
    return windows


def count_every_way(windows: Sequence[LabelledWindow], models: Mapping[str, Model]) -> dict[str, list[Count]]:
    counts = {name: count_alone(model, map(LabelledWindow.view, windows)) for name, model in models.items()}
    return counts | {
        name: [Count(*[rule(each.heard.bursts)] * 3) for each in windows] for name, rule in _RULES.items()
    }


def relative_errors(
    windows: Sequence[LabelledWindow], counts: Mapping[str, Sequence[Count]]
) -> dict[str, Floats]:
    truth = [window.devices for window in windows]
    return {method: abs(np.array(counted)[:, 0] / truth - 1) for method, counted in counts.items()}


def score_rows(
    windows: Sequence[LabelledWindow], counts: Mapping[str, Sequence[Count]], days: Sequence[str]
) -> list[Row]:
    """A row for each method, in the windows with a few devices, with more, and in all."""
    truth, errors = np.array([window.devices for window in windows]), relative_errors(windows, counts)
    parts = {
        f"1 to {_FEW_DEVICES}": truth <= _FEW_DEVICES,
        f"over {_FEW_DEVICES}": truth > _FEW_DEVICES,
        "any": truth > 0,
    }
    rows: list[Row] = []
    for part, chosen in parts.items():
        if not chosen.any():
            continue
        ends = intervals(
            np.array(days)[chosen].tolist(), {method: each[chosen] for method, each in errors.items()}
        )
        for method, counted in counts.items():
            figures = score(compress(counted, chosen), truth[chosen].tolist())
            no_range = {"coverage": None, "range_width": None} if method in _RULES else {}
            rounded = {name: round(value, DECIMALS) for name, value in figures._asdict().items()}
            rows.append({"devices": part, "method": method, **rounded, **no_range, **ends[method]})
    return rows


def _in_range(known: LabelledBursts, min_rssi_dbm: int) -> LabelledBursts:
    """By a device's mean signal over the day, at the sensor that hears it best."""
    stays = Groups.within(known.device, known.bursts["start"] // _DAY_SECONDS)
    dbm = strongest_mean_dbm(known.bursts, stays)
    return known.only(~(dbm < min_rssi_dbm)[stays.labels])
