"""Fits a site's signal limit, and its map from devices to people, to head counts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls

from sniffd.calibration.device_counts import History, covered_counts, tick_of
from sniffd.calibration.head_counts import HeadCount
from sniffd.calibration.people import error_unit, to_people
from sniffd.counting.groups import Flags, Values
from sniffd.errors import UserError
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration

log = logging.getLogger(__name__)

FEWEST_COUNTS, ADVISED_OCCASIONS = 10, 24
FOLDS = 5
COVERAGE = 0.8

_OCCASION_SECONDS = 900  # counts that are closer together than this mostly repeat each other
_SEGMENTS = 16
_STIFFNESS = 30  # the cost of a bend; it falls with the square of the occasions
_CROWDS_DIFFER = 0.15  # the share by which another crowd of the same size brings more devices, or fewer
_ROUNDS = 20
_EXACT_ENOUGH_PEOPLE = 0.5


@dataclass(frozen=True)
class Observations:
    """Head counts in time order, and the devices counted at those times at each signal limit."""

    times: Values
    people: Values
    devices_above: Mapping[int, Values]

    @classmethod
    def of(cls, counts: list[HeadCount], history: History) -> Self:
        covered = covered_counts(counts, history.devices_above, history.interval_seconds)
        ticks = [history.devices_above[tick_of(count, history.interval_seconds)] for count in covered]
        limits = sorted(set(ticks[0]).intersection(*ticks))
        times, people = np.array(covered).T
        return cls(times, people, {limit: np.array([tick[limit] for tick in ticks]) for limit in limits})

    def only(self, rows: Flags) -> "Observations":
        above = {limit: devices[rows] for limit, devices in self.devices_above.items()}
        return Observations(self.times[rows], self.people[rows], above)

    @property
    def occasions(self) -> int:
        return len(np.unique(self.times // _OCCASION_SECONDS))

    @property
    def varied(self) -> bool:
        """Whether the room was seen at different sizes, which a bend in the map needs."""
        return bool(self.people.min() <= self.people.max() / 2)

    @property
    def error_of_a_guess(self) -> float:
        """The mean error of always giving the usual head count."""
        return float(np.abs(self.people - np.median(self.people)).mean())


@dataclass(frozen=True)
class SiteFit:
    min_rssi_dbm: int
    calibration: Calibration
    mean_error: float  # in people, cross-validated


@dataclass(frozen=True)
class _Map:
    limit_dbm: int
    devices: tuple[float, ...]
    people: tuple[float, ...]

    def estimates(self, observed: Observations) -> Values:
        counted = observed.devices_above[self.limit_dbm]
        return np.array([to_people(devices, self.devices, self.people) for devices in counted])


def check_enough(observed: Observations) -> None:
    """Refuses head counts that cannot give a calibration, and warns of those that give a weak one."""
    if len(observed.times) < FEWEST_COUNTS:
        raise UserError(
            f"too few head counts: {len(observed.times)} can be used and {FEWEST_COUNTS} are the least; "
            f"take {ADVISED_OCCASIONS} or more, with the room from empty to full"
        )
    occupied = observed.people > 0
    if not occupied.any():
        raise UserError("every head count is 0; add some from when the room is in use")
    if not any(devices[occupied].any() for devices in observed.devices_above.values()):
        raise UserError("no device was heard while people were there; check filter.ignore and --timezone")
    if observed.occasions < ADVISED_OCCASIONS:
        log.warning(
            "too few head counts to rely on: they fall in %d different quarter hours, and %d are advised",
            observed.occasions,
            ADVISED_OCCASIONS,
        )
    if not observed.varied:
        log.warning(
            "the head counts are much alike, so the map is a plain ratio; add emptier or fuller times"
        )


def fit_site(observed: Observations, usual_limit_dbm: int) -> SiteFit:
    """The error and the range come from counts that the fit has not seen."""
    best = _best_map(observed, usual_limit_dbm)
    estimates = _cross_validated(observed, usual_limit_dbm)
    errors = np.abs(estimates - observed.people)
    share = min(COVERAGE * (1 + 1 / observed.occasions), 1)  # few occasions call for a wider range
    spread = np.quantile(errors / list(map(error_unit, estimates)), share, method="higher")
    calibration = Calibration(
        format_version=CALIBRATION_FORMAT, devices=best.devices, people=best.people, spread=round(spread, 2)
    )
    return SiteFit(best.limit_dbm, calibration, errors.mean())


def _cross_validated(observed: Observations, usual_limit_dbm: int) -> Values:
    """The estimate at each head count, with both limit and map fitted without its block of time."""
    blocks = np.arange(len(observed.times)) * FOLDS // len(observed.times)
    return np.concatenate([
        _best_map(observed.only(blocks != block), usual_limit_dbm).estimates(observed.only(blocks == block))
        for block in range(FOLDS)
    ])  # fmt: skip


def _best_map(observed: Observations, usual_limit_dbm: int) -> _Map:
    """Of the limits whose error is the least, give or take a standard error, the nearest to the usual."""
    limits = sorted(observed.devices_above, key=lambda limit: abs(limit - usual_limit_dbm))
    maps = [_fit_map(observed, limit) for limit in limits]
    errors = [np.abs(one.estimates(observed) - observed.people).mean() for one in maps]
    good_enough = min(errors) * (1 + 1 / np.sqrt(observed.occasions))
    return next(one for one, error in zip(maps, errors, strict=True) if error <= good_enough)


def _fit_map(observed: Observations, limit_dbm: int) -> _Map:
    """Straight segments from the origin that never fall, with the least absolute error.

    Bends cost more the fewer the occasions, so that a few counts give nearly a straight line.
    """
    devices, people = observed.devices_above[limit_dbm], observed.people
    segments = _SEGMENTS if observed.varied else 1
    knots = np.linspace(0, _top(devices, people), segments + 1)
    if observed.varied:
        devices, people = _with_other_crowds(devices, people, knots[-1])
    # How much of each segment's rise a count gets. Past the last knot it grows as `to_people` does.
    shares = np.clip((devices[:, None] - knots[:-1]) / knots[1], 0, 1)
    shares *= np.maximum(devices / knots[-1], 1)[:, None]
    scale = max(people.mean(), 1)
    stiffness = _STIFFNESS * segments * len(people) / observed.occasions**2 / scale
    bends = np.diff(np.eye(segments), axis=0) * np.sqrt(stiffness)

    # Reweighted least squares tends to least absolute error, which a mistyped count cannot drag along.
    misses = np.full(len(people), scale)
    for _ in range(_ROUNDS):
        weights = misses**-0.5
        rises, _ = nnls(
            np.vstack([shares * weights[:, None], bends]), np.append(people * weights, np.zeros(len(bends)))
        )
        misses = np.maximum(np.abs(shares @ rises - people), _EXACT_ENOUGH_PEOPLE)
    return _Map(limit_dbm, tuple(knots.round(2)), (0, *rises.cumsum().round(2)))


def _with_other_crowds(devices: Values, people: Values, top: float) -> tuple[Values, Values]:
    """Adds each head count again with more devices and with fewer, so that the map learns no one crowd."""
    fewer, more = devices * (1 - _CROWDS_DIFFER), devices * (1 + _CROWDS_DIFFER)
    fit = more <= top  # both or neither, or the map would lean to one side
    same_people = np.tile(people[fit], 2)
    return np.concatenate([devices, fewer[fit], more[fit]]), np.concatenate([people, same_people])


def _top(devices: Values, people: Values) -> float:
    """Where the map ends: at the most devices seen, unless a freak count would leave it few useful knots."""
    in_use = devices[people > 0] if people.any() else devices
    return max(float(min(devices.max(), 2 * np.quantile(in_use, 0.9))), 1)
