"""How many devices both scan under random addresses and have joined a network, and so are in both counts.

Such a device is heard at one signal in both. So each member of the smaller count is looked for in the larger:
is there one at its signal, more often than chance would give? Every fraction of overlap is taken as equally
likely beforehand. In a crowd the signal tells little, which leaves about half, with a wide range.
"""

from typing import NamedTuple

import numpy as np

from sniffd.counting.groups import Floats

_FRACTIONS = np.linspace(0.025, 0.975, 20)
# One device's data frames and scans are about as strong, or else differ by this much: standard deviations.
_SAME_POWER_DB, _OTHER_POWER_DB = 1.0, 4.0
_USUAL_SPREAD_DB, _PRIOR_DEVICES = 8.0, 2  # between the devices of a room, for where there are few
_MAX_ROWS = 2000  # more would tell no more, and a flood would take much memory
_LEVELS_DBM = np.arange(-110, 0.5, 0.5)


class Levels(NamedTuple):
    """A row for each station, or each cluster of scans."""

    devices: Floats
    dbm: Floats  # NaN without a reading
    error_db: Floats


class Overlap(NamedTuple):
    """As fractions of the smaller count."""

    fraction: float
    low: float
    high: float


def find_overlap(one: Levels, other: Levels) -> Overlap:
    fewer, more = sorted([one, other], key=lambda levels: levels.devices.sum())
    if not (total := fewer.devices.sum()):
        return Overlap(0, 0, 0)
    blur = np.hypot(np.median(fewer.error_db), more.error_db)
    matched = (
        sum(_density(more, np.hypot(blur, db), fewer.dbm) for db in (_SAME_POWER_DB, _OTHER_POWER_DB)) / 2
    )
    by_chance = _chance_density(more, fewer.dbm)
    ratio = np.nan_to_num(matched / (by_chance + 1e-4), nan=1)[:, None]
    # (rows, fractions). A cluster of many devices is still only one reading.
    likelihood = 1 - _FRACTIONS + _FRACTIONS * ratio
    log_posterior = np.minimum(fewer.devices, 1) @ np.log(likelihood)
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    shared = _FRACTIONS * ratio / likelihood
    mean = fewer.devices @ shared / total
    fraction = float(mean @ posterior)
    variance = (mean**2 + fewer.devices @ (shared * (1 - shared)) / total**2) @ posterior - fraction**2
    half_width = 1.4 * np.sqrt(max(variance, 0))  # it holds 80% of a flat distribution
    return Overlap(fraction, max(fraction - half_width, 0), min(fraction + half_width, 1))


def _density(levels: Levels, width_db: Floats, at_dbm: Floats) -> Floats:
    """The fraction of the devices per dB at these signals. NaN where either side has no reading."""
    known = np.flatnonzero(~np.isnan(levels.dbm))[:_MAX_ROWS]
    if not levels.devices[known].any():
        return np.full(len(at_dbm), np.nan)
    width = width_db[known]
    bells = np.exp(-(((_LEVELS_DBM[:, None] - levels.dbm[known]) / width) ** 2) / 2) / (
        width * np.sqrt(2 * np.pi)
    )
    density = bells @ levels.devices[known] / levels.devices[known].sum()
    return np.asarray(np.interp(at_dbm, _LEVELS_DBM, density))


def _chance_density(levels: Levels, at_dbm: Floats) -> Floats:
    """The same devices as one smooth heap, which keeps their mean and spread but no single one's signal."""
    known = ~np.isnan(levels.dbm)
    devices, dbm = levels.devices[known], levels.dbm[known]
    mean = devices @ dbm / (devices.sum() + 1e-9)
    squares = devices @ ((dbm - mean) ** 2 + levels.error_db[known] ** 2)
    variance = (squares + _PRIOR_DEVICES * _USUAL_SPREAD_DB**2) / (devices.sum() + _PRIOR_DEVICES)
    return np.asarray(np.exp(-((at_dbm - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance))
