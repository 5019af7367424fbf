"""Counts windows, each by itself. This is the slow step, and it keeps no state, so any process can do it.

In a quiet room nearly all the time goes to calling numpy, so many windows take one pass through the arrays.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.groups import Floats, Indices, Mask, row_keys
from sniffd.counting.model import Model
from sniffd.counting.phones.devices import count_devices
from sniffd.counting.stations.joined import Scanning, Unjoined, find_unjoined, senders_of
from sniffd.counting.window.rolling import BurstTable
from sniffd.counting.window.signal_faults import by_source, has_few_values, lacks_readings


class PreparedWindow(NamedTuple):
    """A window's aligned bursts, with what earlier windows have shown about them."""

    bursts: BurstTable  # stuck signals are NaN
    fixed_device: Indices  # for each burst, a number for the equipment that sent it, or -1
    first_station: int | None  # the rows from here on are of data frames; None unless those are read
    listened_seconds: float
    limits_dbm: Floats
    model: Model
    fixed_devices: int
    stayed_at: float  # when a device that stays was last heard
    signal_stuck: bool  # at some sensor
    signal_absent: bool


class WindowCount(NamedTuple):
    """Each array has the devices at every signal limit, not yet smoothed."""

    probing: Floats
    relative_margin: float
    unjoined: Unjoined
    joined: Floats
    fixed_probing: Floats  # the fixed equipment that was heard, which the others leave out
    fixed_joined: Floats
    addresses: int  # distinct among the probe requests, at any signal and with the fixed equipment
    signatures: int  # likewise
    few_signal_values: bool  # at some sensor
    readings_lacking: bool


def count_windows(windows: Sequence[PreparedWindow]) -> list[WindowCount]:
    """They share one model and one list of limits."""
    probes = [*map(_probes_to_count, windows)]
    heard = [
        (bursts, each.listened_seconds) for bursts, each in zip(probes, windows, strict=True) if len(bursts)
    ]
    scanning = _count_scans(heard, windows[0].model, windows[0].limits_dbm)
    return [
        _sum_up(each, next(scanning) if len(bursts) else None)
        for bursts, each in zip(probes, windows, strict=True)
    ]


def _probes_to_count(window: PreparedWindow) -> BurstTable:
    """They are copied only if some must go, since in a flood the copy is large."""
    probes, is_fixed = window.bursts[: window.first_station], window.fixed_device[: window.first_station] >= 0
    return probes.compress(~is_fixed) if is_fixed.any() else probes


def _count_scans(
    heard: Sequence[tuple[BurstTable, float]], model: Model, limits_dbm: Floats
) -> Iterator[Scanning]:
    windows, seconds = zip(*heard, strict=True)
    observations = find_observations(windows, seconds)
    cluster, counted, variance = count_devices(observations, model, limits_dbm)
    rows = pairwise(observations.window.searchsorted(np.arange(len(windows) + 1)))
    of_bursts = np.split(observations.of_burst, np.cumsum([*map(len, windows)])[:-1])
    for bursts, own, of_burst in zip(windows, starmap(slice, rows), of_bursts, strict=True):
        yield Scanning(
            tokens=bursts["address"],
            of_burst=of_burst - own.start,
            cluster=cluster[own],
            certain=observations.certain[own],
            rssi_dbm=observations.rssi_dbm[own],
            counted=counted[own],
            variance=variance[own],
        )


def _sum_up(window: PreparedWindow, scanning: Scanning | None) -> WindowCount:
    bursts, fixed_device, first_station, _, limits_dbm, model, *_ = window
    is_fixed, nobody, probes = fixed_device >= 0, np.zeros(len(limits_dbm)), bursts[:first_station]
    is_probe = np.arange(len(bursts)) < len(probes)
    stations = (
        None if first_station is None else senders_of(bursts.compress(~is_probe & ~is_fixed), limits_dbm)
    )

    def equipment_among(rows: Mask) -> Floats:
        if not rows.any():
            return nobody
        sent = bursts.compress(rows)
        sent["address"] = fixed_device[rows]  # one that changes its address is still one device
        return np.asarray(senders_of(sent, limits_dbm).in_range.sum(axis=0))

    probing = scanning.counted.sum(axis=0) if scanning else nobody
    error = math.sqrt(scanning.variance.sum()) if scanning else 0
    sources = by_source(probes, bursts[len(probes) :])
    # A stuck sensor's readings were blanked, which is not for lack of them.
    read = [each for each in sources if not (window.signal_stuck and np.isnan(each[0]["rssi_dbm"]).all())]
    return WindowCount(
        probing=probing,
        relative_margin=model.range_factor * error / max(probing[0], 1),
        unjoined=find_unjoined(stations, scanning) if stations and scanning else Unjoined(probing, 0, 0),
        joined=stations.in_range.sum(axis=0) if stations else nobody,
        fixed_probing=equipment_among(is_probe & is_fixed),
        fixed_joined=equipment_among(~is_probe & is_fixed),
        addresses=len(set(probes["address"].tolist())),
        signatures=len(set(row_keys(probes["signature"]))),
        few_signal_values=any(starmap(has_few_values, read)),
        readings_lacking=any(starmap(lacks_readings, read)),
    )
