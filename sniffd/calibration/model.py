"""The one model of how a room's devices become people. docs/method.md describes it.

People are `ratio * (devices - background)`, and may level off, since a room has only so many seats. The
devices are those above a signal limit, plus a weight times those that have joined a network. Each combination
of these unknowns on a grid has a probability, which the head counts update in turn by Bayes' rule.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sniffd.calibration.device_counts import DeviceCounts
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.counting.groups import Floats
from sniffd.counting.people import People, at_limit, people_of
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration

Grid = NDArray[np.float32]  # by joined weight, signal limit, levelling, background and ratio

_JOINED_WEIGHTS = np.array([0, 0.5, 1, 3], np.float32)
_LIMITS_DBM = np.maximum(SIGNAL_LIMITS_DBM, -95)  # no limit is taken as two steps past the farthest
# Past a quantile of the head counts, people grow with a power of the devices. The first is a straight line.
_LEVELLINGS = np.array([(0.5, 1), (0.25, 0.5), (0.5, 0.5), (0.5, 0), (0.75, 0)], np.float32)
_QUANTILES, _POWERS = _LEVELLINGS[:, 0], _LEVELLINGS[:, 1, None, None]
_BACKGROUNDS = np.array([0, 0.5, *range(1, 13), 14, 16, 18, 20], np.float32)[:, None]
_RATIOS = np.exp(np.linspace(-1.6, 1.6, 33, dtype=np.float32))

# These were chosen on days of the Brno lab. The first three say how far a room tends to be from the usual.
_LOG_RATIO_SCALE, _LIMIT_SCALE_DB, _POWER_SCALE = 0.35, 6, 0.5
# A head count misses in √(people + 1), by Student's t.
_NOISE, _DEGREES_OF_FREEDOM, _SMALL_CROWD = 0.3, 2, 12
_SLIP = 0.002  # no number is less likely than this, so that a mistyped one does little harm
_ODD_NOISES = 6
_SAME_DAY_CORRELATION = 0.25
# In a regular room, as where each person is given a tablet, one map meets every head count with this part of
# the noise. Then one day is as good as another, so each weighs in full. Few rooms are like that.
_REGULAR_NOISE, _REGULAR_CHANCE = 0.4, 0.02
# The chance that the room has become another, as when its sensor is moved. This is how old counts fade.
_CHANGE_PER_COUNT, _CHANGE_PER_YEAR = 0.002, 0.3
# The range starts at the lab's, which weighs as a few head counts, and then follows the room's latest misses.
_USUAL_SPREAD_NOISES, _USUAL_SPREAD_WEIGHT, _SPREAD_PER_MISS, _SPREAD_MEMORY = 3.3, 6, 1.45, 15

SAME_DAY_SECONDS = 12 * 3600
_YEAR_SECONDS = 365 * 86_400
_LATEST = 3  # equipment that was heard at this many head counts in a row is taken to be always there
_MAP_POINTS, _FAR = 17, 20  # one more point lies that many times as far out as the last of these
_KNOWN_UP_TO = 1.1  # times the most devices at a head count. Past that, nothing says that people level off.


class Observation(NamedTuple):
    """A head count, and what sniffd heard at its time."""

    time: float
    people: float
    heard: DeviceCounts
    said: People | None = None  # if the room was calibrated then


class Usual(NamedTuple):
    """What is expected of a room before its first head count."""

    limit_dbm: int
    ratio: float = 1  # people for each device


class Fit(NamedTuple):
    calibration: Calibration
    ratio: float  # people for each device
    limit_chances: dict[int, float]
    odd: list[bool]  # for each head count: whether neither the earlier ones nor the later ones explain it


def fit(observations: Sequence[Observation], usual: Usual) -> Fit:
    """`observations` are in time order, and there is at least one."""
    times, people = np.array([(each.time, each.people) for each in observations]).T
    joined_weights = _JOINED_WEIGHTS if observations[-1].heard.joined_above else _JOINED_WEIGHTS[:1]
    devices, not_fixed = _devices(observations, joined_weights)
    crowds = np.maximum(people[people > 0] if people.any() else people, 1)
    knees = np.quantile(crowds, _QUANTILES).astype(np.float32)[:, None, None]
    noise, weights = float(_noise(np.median(crowds))), _weights(times)

    belief = _Belief(_prior(usual, len(joined_weights)))
    years = np.diff(times, prepend=times[0]) / _YEAR_SECONDS
    unchanged = np.exp(-_CHANGE_PER_COUNT * weights - _CHANGE_PER_YEAR * years).tolist()
    expected = np.zeros(len(people))
    for at, weight in enumerate(weights.tolist()):
        belief.allow_for_a_change(unchanged[at])
        predicted = _people(devices[at], not_fixed[at], knees)
        expected[at] = np.vdot(belief.chances, predicted)
        belief.update((np.sqrt(predicted + 1) - math.sqrt(people[at] + 1)) / noise, weight)
    chances = belief.chances

    # A calibration has one weight and one limit: the likeliest, and the median.
    joined = int(chances.sum(axis=(1, 2, 3, 4)).argmax())
    limit_chances = _normalised(chances[joined].sum(axis=(1, 2, 3)))
    limit = int(np.searchsorted(limit_chances.cumsum(), 0.5))
    devices = devices[:, joined, limit]
    equipment = max(float((devices - not_fixed[:, joined, limit])[-_LATEST:].min()), 0)
    mapping = _Mapping.of(_normalised(chances[joined, limit]), devices, equipment, knees)
    calibration = Calibration(
        format_version=CALIBRATION_FORMAT,
        signal_limit_dbm=SIGNAL_LIMITS_DBM[limit],
        joined_weight=float(joined_weights[joined]),
        devices=mapping.devices,
        people=mapping.people,
        spread=round(_spread(expected, people, weights, noise), 2),
        relative_spread=mapping.relative_spread,
        counted_at=int(times[-1]),
    )
    in_hindsight = np.array([people_of(calibration, each.heard, each.time).people for each in observations])
    odd = _are_far_apart(people, expected) & _are_far_apart(people, in_hindsight)
    by_limit = dict(zip(SIGNAL_LIMITS_DBM, limit_chances.tolist(), strict=True))
    return Fit(calibration, mapping.ratio, by_limit, odd.tolist())


class _Belief:
    """The probability of each combination on the grid, in an ordinary room and in a regular one."""

    def __init__(self, prior: Grid) -> None:
        self._if_ordinary = self._if_regular = prior
        self._regular = _REGULAR_CHANCE
        self._after_a_change = _normalised(np.sqrt(prior))  # a room that has changed may well be unusual

    @property
    def chances(self) -> Grid:
        return (1 - self._regular) * self._if_ordinary + self._regular * self._if_regular

    def allow_for_a_change(self, unchanged: float) -> None:
        self._if_ordinary = unchanged * self._if_ordinary + (1 - unchanged) * self._after_a_change
        self._regular *= unchanged

    def update(self, misses: NDArray[np.floating], weight: float) -> None:
        """`misses` has how far each combination is from one head count, in units of the noise."""
        ordinary = (1 + misses**2 / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 1) / 2) + _SLIP
        regular = np.exp(-((misses / _REGULAR_NOISE) ** 2) / 2) / _REGULAR_NOISE + _SLIP
        for_regular = self._regular * float(np.vdot(self._if_regular, regular))
        for_ordinary = (1 - self._regular) * float(np.vdot(self._if_ordinary, ordinary))
        self._regular = for_regular / (for_regular + for_ordinary)
        self._if_ordinary = _normalised(self._if_ordinary * ordinary**weight)
        self._if_regular = _normalised(self._if_regular * regular)


class _Mapping(NamedTuple):
    devices: tuple[float, ...]
    people: tuple[float, ...]
    relative_spread: float
    ratio: float

    @classmethod
    def of(cls, belief: Grid, counted: Grid, equipment: float, knees: Grid) -> Self:
        """The mean of all maps, by their probability. `counted` has the devices at each head count.

        It allows for the known `equipment`, so that it also holds where that has yet to be recognised.
        """
        top = max(_KNOWN_UP_TO * float(counted.max()), 4)
        points = np.linspace(0, top, _MAP_POINTS, dtype=np.float32)
        maps = _people(points, np.maximum(points - equipment, 0), knees)
        mean = (belief * maps).sum(axis=(1, 2, 3))
        doubt = math.sqrt((belief * (maps[-1] - mean[-1]) ** 2).sum()) / float(mean[-1] + 1)
        # In a room that is fuller than ever, each further device brings as many people as those so far.
        their_own = np.maximum(counted - (belief * np.maximum(_BACKGROUNDS, equipment)).sum(), 0).sum()
        ratio = float((np.interp(counted, points, mean).sum() + 1) / (their_own + 1))
        devices, people = [*points, _FAR * top], [*mean, mean[-1] + (_FAR - 1) * top * ratio]
        return cls(_rounded(devices), _rounded(people), round(doubt, 2), ratio)


def _devices(observations: Sequence[Observation], joined_weights: Grid) -> tuple[Grid, Grid]:
    """By head count, joined weight and limit: the devices, and the most of them that may not be equipment."""
    table = [
        [[at_limit(series, limit) for limit in SIGNAL_LIMITS_DBM] for series in each.heard[:3]]
        for each in observations
    ]
    not_fixed, probing, joined = np.array(table, np.float32).swapaxes(0, 1)[:, :, None]
    return probing + joined_weights[:, None] * joined, (1 + joined_weights[:, None]) * not_fixed


def _people(devices: Grid, not_fixed: Grid, knees: Grid) -> Grid:
    """Adds an axis each for the levelling, the background and the ratio."""
    straight = _RATIOS * np.maximum(devices[..., None, None, None] - _BACKGROUNDS, 0)
    levelled = knees * np.maximum(straight / knees, 1) ** _POWERS
    return np.asarray(np.minimum(np.minimum(straight, _RATIOS * not_fixed[..., None, None, None]), levelled))


def _prior(usual: Usual, joined_weights: int) -> Grid:
    moved_db = abs(_LIMITS_DBM - max(usual.limit_dbm, _LIMITS_DBM[0]))[:, None, None, None]
    cost = abs(np.log(_RATIOS / usual.ratio)) / _LOG_RATIO_SCALE + moved_db / _LIMIT_SCALE_DB
    cost = cost + (1 - _POWERS) / _POWER_SCALE
    return _normalised(np.array([np.exp(-cost) / (1 + _BACKGROUNDS) ** 2] * joined_weights, np.float32))


def _weights(times: Floats) -> Floats:
    """The head counts of one day see the same people and phones, so together they weigh as only a few."""
    first, last = (np.searchsorted(times, times + side * SAME_DAY_SECONDS) for side in (-1, 1))
    return np.asarray(1 / (1 + _SAME_DAY_CORRELATION * (last - first - 1)))


def _noise(people: Floats) -> Floats:
    """Large crowds differ by a share of their size, which on the scale of roots grows with them."""
    return np.asarray(_NOISE * np.sqrt(np.maximum(people / _SMALL_CROWD, 1)))


def _spread(expected: Floats, people: Floats, weights: Floats, noise: float) -> float:
    usual = _USUAL_SPREAD_NOISES * noise
    spreads = np.minimum(_SPREAD_PER_MISS * abs(expected - people) / np.sqrt(expected + 1), 4 * usual)
    weights = np.append(_USUAL_SPREAD_WEIGHT, weights)
    fading = np.exp((weights.cumsum() - weights.sum()) / _SPREAD_MEMORY)
    return float(np.average([usual, *spreads], weights=weights * fading))


def _are_far_apart(people: Floats, estimates: Floats) -> NDArray[np.bool_]:
    misses = abs(np.sqrt(people + 1) - np.sqrt(estimates + 1))
    return np.asarray(misses > _ODD_NOISES * _noise(np.minimum(people, estimates)))


def _normalised(chances: NDArray[np.floating]) -> Grid:
    return np.asarray(chances / chances.sum())


def _rounded(values: Sequence[float]) -> tuple[float, ...]:
    return tuple(round(float(value), 2) for value in values)
