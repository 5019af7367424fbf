"""Chooses the signal limit from a few head counts. docs/calibration.md has the rule and its reasons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sniffd.calibration.fit import OCCASION_SECONDS
from sniffd.calibration.odd_counts import find_odd
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM, SIGNAL_LIMITS_DBM
from sniffd.counting.groups import Floats

# These three were tuned on days of the Brno lab.
_COST_PER_DB = 0.02  # of moving the limit
_EMPTY_WEIGHT = 0.5
_QUIET_DEVICES = 0.25

_APART_DEVICES = 0.5  # what people must add to the empty room's count
_FIRM_DAYS, _FIRM_PEOPLE = 3, 3
_FARTHEST_DBM = SIGNAL_LIMITS_DBM[1]  # with no limit at all, the street is counted

ByLimit = Mapping[int, float]


class Observation(NamedTuple):
    time: float
    people: float
    devices_above: ByLimit
    confirmed: bool = True  # it is to be used even if it looks like a slip


class LimitChoice(NamedTuple):
    """The means are of the devices in range at `limit_dbm`, and None where nothing was observed."""

    limit_dbm: int  # the one in use, unless another is clearly better
    when_empty: float | None = None
    when_in_use: float | None = None
    people: float | None = None  # the mean while in use
    firm: bool = False

    @property
    def separates(self) -> bool:
        """Whether the room in use is told from the empty one."""
        if self.when_in_use is None or self.when_empty is None:
            return False
        return self.when_in_use - self.when_empty >= _APART_DEVICES


def choose_limit(
    observed: Sequence[Observation], limit_dbm: int, when_closed: ByLimit | None = None
) -> LimitChoice:
    """Needs the room both empty and in use. `when_closed` stands in if it was never counted empty."""
    limits = sorted({*SIGNAL_LIMITS_DBM, limit_dbm})
    present, occasions = limits.index(limit_dbm), _occasions(observed)
    people = np.array([each.people for each in occasions if each.people])
    in_use = _table([each.devices_above for each in occasions if each.people], limits)
    seen_empty = [each.devices_above for each in occasions if not each.people]
    empty = _table(seen_empty or [*filter(None, [when_closed])], limits)

    days = {each.time // 86_400 for each in occasions if each.people}
    firm = bool(seen_empty and len(days) >= _FIRM_DAYS and people.max() >= _FIRM_PEOPLE)

    def choice(at: int) -> LimitChoice:
        return LimitChoice(limits[at], _mean(empty[:, at]), _mean(in_use[:, at]), _mean(people), firm)

    if not (len(empty) and len(in_use)):
        return choice(present)
    # No limit leaves out what lies beside the sensor, such as the phone of whoever says that it is empty.
    beside = empty[:, -1].mean()
    misses = _EMPTY_WEIGHT * _misses(empty - beside, np.zeros(len(empty))) + _misses(in_use - beside, people)
    # Head counts of one day are much alike, so their weight grows only with the root of their number.
    costs = misses / np.sqrt(len(empty) + len(in_use)) + _COST_PER_DB * _moves_db(limits, limit_dbm)
    # Once the empty room is quiet, any further devices are those of its people, who may carry several.
    first_quiet = int(np.argmax(empty.mean(axis=0) - beside < _QUIET_DEVICES))
    allowed = [at for at in range(max(first_quiet, present) + 1) if limits[at] != NO_SIGNAL_LIMIT_DBM]
    best = choice(min([present, *allowed], key=costs.__getitem__))
    return best if best.separates else choice(present)


def _occasions(observed: Sequence[Observation]) -> list[Observation]:
    """The last of each kind in a quarter hour, without numbers of people that no limit would explain."""
    people = np.array([each.people for each in observed])
    odd = find_odd(people, np.array([each.devices_above[_FARTHEST_DBM] for each in observed]))
    kept = (
        each
        for each, is_odd in zip(observed, odd, strict=True)
        if each.confirmed or not (is_odd and each.people)
    )
    return list({(each.time // OCCASION_SECONDS, each.people > 0): each for each in kept}.values())


def _table(counts: Sequence[ByLimit], limits: Sequence[int]) -> Floats:
    """A row for each count, and a column for each limit."""
    rows = [np.interp(limits, SIGNAL_LIMITS_DBM, [each[at] for at in SIGNAL_LIMITS_DBM]) for each in counts]
    return np.reshape(rows, (len(counts), len(limits)))


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _misses(devices: Floats, people: Floats) -> Floats:
    """For each limit. On the scale of roots, a small crowd and a large one stray by about as much."""
    return np.asarray(((np.sqrt(devices.clip(0) + 1) - np.sqrt(people[:, None] + 1)) ** 2).sum(axis=0))


def _moves_db(limits: Sequence[int], limit_dbm: int) -> Floats:
    """No limit is one step past the farthest."""
    return np.asarray(abs(np.maximum(limits, _FARTHEST_DBM - 5.0) - max(limit_dbm, _FARTHEST_DBM - 5)))
