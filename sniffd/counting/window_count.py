"""Counts one window by itself. This is the slow step, and it keeps no state, so any process can do it."""

from typing import NamedTuple

import numpy as np

from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.model import Model
from sniffd.counting.phones.clustered import ClusteredWindow
from sniffd.counting.phones.count import count_phones
from sniffd.counting.stations.joined import Unjoined, find_unjoined, senders_of
from sniffd.counting.window.rolling import BurstTable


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
    signal_stuck: bool  # at some sniffer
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


def count_window(window: PreparedWindow) -> WindowCount:
    bursts, fixed_device, first_station, listened_seconds, limits_dbm, model, *_ = window
    is_fixed = fixed_device >= 0
    is_probe = np.arange(len(bursts)) < (len(bursts) if first_station is None else first_station)
    probes, nobody = bursts.compress(is_probe & ~is_fixed), np.zeros(len(limits_dbm))
    stations = (
        None if first_station is None else senders_of(bursts.compress(~is_probe & ~is_fixed), limits_dbm)
    )

    def equipment_among(rows: Mask) -> Floats:
        sent = bursts.compress(rows)
        sent["address"] = fixed_device[rows]  # one that changes its address is still one device
        return senders_of(sent, limits_dbm).in_range.sum(axis=0) if len(sent) else nobody

    probing, relative_margin, unjoined = nobody, 0.0, Unjoined(nobody, 0, 0)
    if len(probes):
        clustered = ClusteredWindow(probes, listened_seconds)
        counts = count_phones(clustered, model, limits_dbm)
        probing = counts.devices.sum(axis=0)
        relative_margin = model.range_factor * counts.error / max(probing[0], 1)
        unjoined = find_unjoined(stations, probes, clustered, counts) if stations else Unjoined(probing, 0, 0)
    return WindowCount(
        probing=probing,
        relative_margin=relative_margin,
        unjoined=unjoined,
        joined=stations.in_range.sum(axis=0) if stations else nobody,
        fixed_probing=equipment_among(is_probe & is_fixed),
        fixed_joined=equipment_among(~is_probe & is_fixed),
        addresses=len(set(bursts["address"][is_probe].tolist())),
        signatures=len(Groups(bursts["signature"][is_probe])),
    )
