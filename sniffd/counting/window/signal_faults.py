"""Recognises a driver that gives no signal strength for some devices or all, or only a few values of it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from sniffd.counting.groups import Floats, Groups, Indices, row_keys
from sniffd.counting.window.rolling import BurstTable, sensors_in

_LATEST_BURSTS, _MIN_STUCK_BURSTS = 24, 21
# One device that stands still may well keep its signal. So it takes three signatures to fill the list.
_MAX_BURSTS_PER_SIGNATURE = 8
_SEARCHED_BURSTS = 240  # which bounds the time in a crowd
_STILL_STUCK_FRACTION = 0.25

_STUCK_FRACTION = _MIN_STUCK_BURSTS / _LATEST_BURSTS
_MAX_STUCK_VALUES, _SENDERS_PER_VALUE, _CLOSE_DB = 3, 3, 10
_MIN_UNREAD_FRACTION, _BY_CHANCE = 0.03, 1e-5

_Reading = tuple[float, float, bytes]  # a burst's start, signal and signature, without its tokens


class SignalFaults:
    """Takes a room's windows in order. It judges each sensor's latest bursts, however long ago."""

    def __init__(self) -> None:
        self._latest: dict[int, list[_Reading]] = {}
        self._stuck_dbm: dict[int, float] = {}
        self.absent = False

    def find_stuck(self, bursts: BurstTable) -> list[int]:
        """The sensors whose signal is stuck. Also sets `absent`."""
        stuck, self.absent = [], False
        for sensor in sensors_in(bursts):
            own = bursts["sensor"] == sensor
            latest_dbm = self._update_latest(sensor, bursts.compress(own))
            self.absent |= all(map(math.isnan, latest_dbm))
            ((commonest, times),) = Counter(latest_dbm).most_common(1)
            found_dbm = commonest if times >= _MIN_STUCK_BURSTS else None
            dbm = found_dbm or self._stuck_dbm.get(sensor, np.nan)
            at_level = own & (bursts["rssi_dbm"] == dbm)
            # The fault lasts for as long as the window holds many such readings. The sensor's others may be
            # means of real and stuck ones, so they go too.
            if found_dbm or at_level.sum() > _STILL_STUCK_FRACTION * own.sum():
                self._stuck_dbm[sensor] = dbm
                stuck.append(sensor)
            else:
                self._stuck_dbm.pop(sensor, None)
        return stuck

    def _update_latest(self, sensor: int, bursts: BurstTable) -> list[float]:
        oldest, newest = (
            bursts["start"].min(),
            bursts.take(bursts["start"].argsort()[::-1][:_SEARCHED_BURSTS]),
        )
        readings = zip(
            newest["start"].tolist(), newest["rssi_dbm"].tolist(), row_keys(newest["signature"]), strict=True
        )
        earlier = (reading for reading in self._latest.get(sensor, ()) if reading[0] < oldest)
        latest: list[_Reading] = []
        taken: dict[bytes, int] = {}
        for reading in islice(chain(readings, earlier), _SEARCHED_BURSTS):
            taken[reading[2]] = times = taken.get(reading[2], 0) + 1
            if times <= _MAX_BURSTS_PER_SIGNATURE:
                latest.append(reading)
            if len(latest) == _LATEST_BURSTS:
                break
        self._latest[sensor] = latest
        return [dbm for _, dbm, _ in latest]


def has_few_values(bursts: BurstTable, senders: Groups) -> bool:
    """Whether nearly all of one sensor's readings take one to three values, though many senders are heard.

    A burst holds the mean of its frames' readings, which may lie between those values. So it is also asked
    whether the means are mixtures of the lowest and the highest.
    """
    if len(bursts) < _MIN_STUCK_BURSTS:
        return False
    rows = (senders.ranks() < _MAX_BURSTS_PER_SIGNATURE) & ~np.isnan(bursts["rssi_dbm"])
    dbm, frames, sender = bursts["rssi_dbm"][rows], bursts["frames"][rows], senders.labels[rows]
    if _few_values(dbm, sender) or _few_values(dbm[frames == 1], sender[frames == 1]):
        return True
    if len(dbm) < _MIN_STUCK_BURSTS or not _beyond_chance([dbm.min(), dbm.max()], sender):
        return False
    at_highest = frames * (dbm - dbm.min()) / np.ptp(dbm)  # frames of each burst, if it is such a mixture
    return bool(np.mean(abs(at_highest - at_highest.round()) < 0.001) >= _STUCK_FRACTION)


def _few_values(dbm: NDArray[np.float32], sender: Indices) -> bool:
    values, readings = [], 0
    for value, count in Counter(dbm.tolist()).most_common(_MAX_STUCK_VALUES):
        values.append(value)
        if (readings := readings + count) >= max(_MIN_STUCK_BURSTS, _STUCK_FRACTION * len(dbm)):
            return _beyond_chance(values, sender)
    return False


def _beyond_chance(values: Sequence[float], sender: Indices) -> bool:
    """People who sit together have signals that lie close, so such values take more senders."""
    close = 0 < max(values) - min(values) < _CLOSE_DB
    return len(set(sender.tolist())) >= len(values) * _SENDERS_PER_VALUE * (2 if close else 1)


def lacks_readings(bursts: BurstTable, senders: Groups) -> bool:
    """Whether most of one sensor's readings are missing, or those of some senders more than of others.

    A few that are missing at random do no harm, since the others stand in for them. But a driver that loses
    the weak ones makes the devices outside look like those in the room.
    """
    unread = np.isnan(bursts["rssi_dbm"])
    if unread.mean() < _MIN_UNREAD_FRACTION:
        return False
    if unread.all() or (len(bursts) >= _LATEST_BURSTS and unread.mean() > 1 / 2):
        return True
    # A G-test. If frames lose their readings at random, then bursts of one length lose theirs equally often.
    lengths = Groups(np.minimum(bursts["frames"], 3))
    cells = Groups(np.column_stack([lengths.labels, senders.labels]))
    gain = _log_likelihood(cells.sum(unread), cells.sizes) - _log_likelihood(
        lengths.sum(unread), lengths.sizes
    )
    return len(cells) > len(lengths) and bool(chdtrc(len(cells) - len(lengths), 2 * gain) < _BY_CHANCE)


def _log_likelihood(unread: Floats, sizes: Indices) -> float:
    """Of these counts, if each group has a rate of its own."""
    return float(np.sum(xlogy(unread, unread / sizes) + xlogy(sizes - unread, 1 - unread / sizes)))


def by_source(probes: BurstTable, stations: BurstTable) -> Iterator[tuple[BurstTable, Groups]]:
    """Each sensor's bursts of each kind, with their senders. A driver may fail on one kind alone."""
    for bursts, sender in ((probes, "signature"), (stations, "address")):
        for sensor in sensors_in(bursts):
            own = bursts.compress(bursts["sensor"] == sensor)
            yield own, Groups(own[sender])
