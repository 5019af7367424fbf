"""How many devices sent each cluster: one, or the sum of its scans' shares if that is more.

A scan's share is the part of a device that it stands for: a fifth, if that device sent five scans.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.observations import Observations
from sniffd.counting.groups import Floats, Groups, Indices, Mask
from sniffd.counting.model import Model
from sniffd.counting.network import measure
from sniffd.counting.phones.features import SHARE_FEATURES, Scans
from sniffd.counting.phones.rhythm import USUAL_WINDOW_SECONDS

_RSSI_NOISE_DB = 2.0  # a standard deviation; it softens the limit, so that a device near it counts in part
_USUAL_PAUSE_SECONDS = 60  # between a phone's scans
_ERROR_BY_RATE = 0.6
_SAME_SPACE = 0.2  # two sensors cover the same space if they both hear this fraction of the scans
_FEW_SCANS, _MANY_SCANS = 30, 100  # the first may be one device's with no sign of it, and the second not
_SIGN_BY_CHANCE, _UNEVEN_BY_CHANCE, _CROWD_SPREAD_DB = 0.15, 0.74, 3.5


class Devices(NamedTuple):
    """Each array has a row for each observation."""

    cluster: Indices
    counted: Floats  # (observations, limits): the devices that it counts for, at each signal limit
    variance: Floats  # its part of the square of the likely error, at the first limit


class _Sizes(NamedTuple):
    labels: Indices  # DBSCAN's, for each observation
    clusters: Groups  # the same, but with each certain observation by itself
    part: Floats  # of its cluster, for each observation
    devices: Floats  # for each cluster
    error: Floats  # likewise


def count_devices(observations: Observations, model: Model, limits_dbm: Floats) -> Devices:
    """Scans of any signal are clustered. A limit then keeps a part of each cluster."""
    labels, clusters, part, devices, error = _size_clusters(observations, model)
    in_range = probability_in_range(observations, labels, limits_dbm)
    in_range *= part[:, None]
    variance = (error * clusters.sum(in_range[:, 0])) ** 2
    return Devices(labels, devices[clusters.labels, None] * in_range, variance[clusters.labels] * part)


def _size_clusters(observations: Observations, model: Model) -> _Sizes:
    found = find_clusters(observations, model.pair_network)
    scans = Scans(found)
    clusters, outputs = scans.clusters, model.share_network.outputs(measure(SHARE_FEATURES, scans))
    share = expit(outputs[:, 0] - window_offset(observations.window_seconds))
    shares, least = clusters.sum(share), _least_by_rate(scans)
    estimated = np.maximum(shares, np.maximum(least, 1)) - beside_certain(scans, found.labels)
    devices = np.where(clusters.certain, 1, estimated)
    error = np.maximum(clusters.mean(expit(outputs[:, 1])) * (devices + 1), _ERROR_BY_RATE * least)
    return _Sizes(found.labels, clusters, share / shares[clusters.labels], devices, error * ~clusters.certain)


def window_offset(window_seconds: Floats) -> Floats:
    """In twice the time a device sends twice the scans, so each has half the share."""
    return np.asarray(np.log(window_seconds / USUAL_WINDOW_SECONDS))


def beside_certain(scans: Scans, labels: Indices) -> Mask:
    """For each cluster, whether DBSCAN put it with a lasting address, which counts one of its devices."""
    return np.asarray(np.bincount(labels, scans.observations.certain)[labels[scans.clusters.first_rows]] > 0)


def _least_by_rate(scans: Scans) -> Floats:
    """For each cluster, the devices that its scans take at the usual rate, less with signs of a faster.

    This bounds the network: it cannot take a crowd for a few talkative phones without cause.
    """
    clusters = scans.clusters
    signs = [
        *(each.max(axis=1) for each in scans.rhythm),
        scans.further_addresses - 0.1,
        8 * (abs(clusters.unevenness - _UNEVEN_BY_CHANCE) - 0.1),
        _CROWD_SPREAD_DB - clusters.spread_db,
    ]
    pause_seconds = _USUAL_PAUSE_SECONDS * np.exp(-8 * np.maximum(np.fmax.reduce(signs) - _SIGN_BY_CHANCE, 0))
    share = np.minimum(pause_seconds / scans.observations.window_seconds[clusters.first_rows], 1)
    sent = clusters.sum(1 / scans.observations.alone_by_chance)  # with those that were taken for another's
    return np.asarray(sent * share * np.interp(sent, [_FEW_SCANS, _MANY_SCANS], [0, 1]))


def probability_in_range(observations: Observations, cluster: Indices, limits_dbm: Floats) -> Floats:
    """(observations, limits).

    A scan without a reading is in range as often as the others of its cluster or, failing that, as
    those of its kind, or as all. Where there is no reading at all, every scan is in range.
    """
    dbm = _signal_dbm(observations)
    above = read = ndtr((dbm[:, None] - limits_dbm) / _RSSI_NOISE_DB)
    if np.isnan(dbm).any():
        for alike in map(Groups, (cluster, observations.kind, observations.window)):
            above = np.where(np.isnan(above), alike.mean(read)[alike.labels], above)
    above[np.isnan(above) | (limits_dbm == NO_SIGNAL_LIMIT_DBM)] = 1
    return np.asarray(above)


def _signal_dbm(observations: Observations) -> Floats:
    """The strongest reading, less up to 3 dB where a second sensor covers the same space and hears it weaker.

    That is their mean power. Otherwise a second sensor would give the corridor another chance at the limit.
    """
    if not observations.heard_twice.any():
        return np.asarray(np.fmax.reduce(observations.rssi_dbm, axis=1))
    strongest, second = -np.sort(-np.column_stack([observations.rssi_dbm, observations.start * np.nan]))[
        :, :2
    ].T
    weight = np.minimum(Groups(observations.window).mean(observations.heard_twice) / _SAME_SPACE, 1)[
        observations.window
    ]
    power = np.nan_to_num(10 ** ((second - strongest) / 10))  # as a fraction of the strongest
    return np.asarray(strongest + 10 * np.log10((1 + weight * power) / (1 + weight)))
