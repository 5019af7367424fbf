"""Fits a site's signal limit, and its map from devices to people, to head counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from sniffd.calibration.device_counts import ByTimeAndLimit, DeviceCounts, covered_counts, tick_of
from sniffd.calibration.head_counts import HeadCount
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM
from sniffd.counting.groups import Floats, Mask
from sniffd.counting.people import error_scale, to_people
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration

COVERAGE = 0.8

OCCASION_SECONDS = 900  # head counts in one quarter hour are one occasion: they are not independent
_MANY_OCCASIONS = 100
_JOINED_WEIGHTS, _MIN_GAIN = (0.5, 1, 3), 0.05
_SEGMENTS = 16
_SMOOTHNESS_PENALTY = 30  # the cost of a change of slope, before dividing by (number of occasions)²
_JITTER = 0.15  # how much the number of devices varies between crowds of the same size
_ITERATIONS = 20
_MIN_RESIDUAL_PEOPLE = 0.5


@dataclass(frozen=True)
class CalibrationData:
    """Head counts in time order, and the devices counted at those times at each signal limit."""

    times: Floats
    people: Floats
    counted_above: Mapping[int, Floats]  # from probe requests, until `with_joined` adds to it
    joined_above: Mapping[int, Floats] | None = None  # only if every head count has one
    devices_above: Mapping[int, Floats] = field(default_factory=dict)  # the count without a calibration
    warnings: Sequence[Sequence[str]] = ()  # of each head count's tick
    without_joined: int = 0  # how many of the head counts have a tick with no data frames read
    # The rest is of head counts from the page, which may be older than the signal limit and the model.
    unconfirmed: frozenset[HeadCount] = frozenset()
    devices_then: Floats | None = None
    limit_then_dbm: int | None = None

    @classmethod
    def of(cls, counts: list[HeadCount], counted: DeviceCounts) -> Self:
        if not counts:
            return cls(np.zeros(0), np.zeros(0), {})
        covered = covered_counts(counts, counted.probing_above, counted.interval_seconds)
        ticks = [tick_of(count, counted.interval_seconds) for count in covered]
        limits = sorted(set.intersection(*(set(counted.probing_above[tick]) for tick in ticks)))
        without_joined = sum(not counted.joined_above.get(tick) for tick in ticks)

        def by_limit(series: ByTimeAndLimit) -> dict[int, Floats]:
            return {
                limit: np.array([series.get(tick, {}).get(limit, 0) for tick in ticks]) for limit in limits
            }

        times, people = np.array(covered).T
        return cls(
            times,
            people,
            by_limit(counted.probing_above),
            None if without_joined else by_limit(counted.joined_above),
            by_limit(counted.devices_above),
            [counted.warnings.get(tick, ()) for tick in ticks],
            without_joined,
        )

    def with_joined(self, weight: float) -> "CalibrationData":
        """The one count that a calibration with this weight maps."""
        joined = self.joined_above or dict.fromkeys(self.counted_above, np.zeros(1))
        above = {limit: devices + weight * joined[limit] for limit, devices in self.counted_above.items()}
        return CalibrationData(self.times, self.people, above)

    def only(self, rows: Mask) -> Self:
        def kept(series: Mapping[int, Floats]) -> dict[int, Floats]:
            return {limit: devices[rows] for limit, devices in series.items()}

        return replace(
            self,
            times=self.times[rows],
            people=self.people[rows],
            counted_above=kept(self.counted_above),
            joined_above=self.joined_above and kept(self.joined_above),
            devices_above=kept(self.devices_above),
            warnings=list(compress(self.warnings, rows)),
            devices_then=None if self.devices_then is None else self.devices_then[rows],
        )

    @property
    def counts(self) -> list[HeadCount]:
        return list(map(HeadCount, self.times.tolist(), self.people.tolist()))

    @property
    def occasions(self) -> int:
        return len(np.unique(self.times // OCCASION_SECONDS))

    @property
    def folds(self) -> int:
        """For cross-validation. A fifth of many head counts is weeks, and without those a fit looks worse."""
        return 10 if self.occasions >= _MANY_OCCASIONS else 5

    @property
    def varied(self) -> bool:
        """Whether the head counts differ enough to fit more than one slope."""
        return bool(self.people.min() <= self.people.max() / 2)

    @property
    def has_signal(self) -> bool:
        """Without readings every limit gives the same count, and any limit but none would be a pretence."""
        if (everyone := self.counted_above.get(NO_SIGNAL_LIMIT_DBM)) is None:
            return True
        nearest = self.counted_above[max(self.counted_above)]
        return bool(np.sum(nearest < everyone) > np.count_nonzero(everyone) / 2)

    @property
    def error_of_a_guess(self) -> float:
        """The mean error of always giving the usual head count."""
        return float(np.abs(self.people - np.median(self.people)).mean())

    def devices_at(self, limit_dbm: int) -> Floats:
        """The count without a calibration. It interpolates between two limits."""
        above = self.devices_above or self.counted_above
        by_head_count = np.array(list(above.values())).T
        return np.array([np.interp(limit_dbm, list(above), counts) for counts in by_head_count])

    def error_of(self, estimates: Floats) -> float:
        return float(np.abs(estimates - self.people).mean())

    def error_of_devices(self, limit_dbm: int) -> float:
        """The mean error of taking each device for a person."""
        return self.error_of(self.devices_at(limit_dbm))


@dataclass(frozen=True)
class CalibrationFit:
    min_rssi_dbm: int
    calibration: Calibration
    mean_error: float  # in people, cross-validated
    errors_by_weight: Mapping[float, float] = field(default_factory=dict)  # of each joined_weight tried


@dataclass(frozen=True)
class _Map:
    limit_dbm: int
    devices: tuple[float, ...]
    people: tuple[float, ...]

    def estimates(self, data: CalibrationData) -> Floats:
        counted = data.counted_above[self.limit_dbm]
        return np.array([to_people(devices, self.devices, self.people) for devices in counted])


def fit_calibration(data: CalibrationData, usual_limit_dbm: int) -> CalibrationFit:
    """The error and the range come from counts that the fit has not seen."""
    weights = (0, *_JOINED_WEIGHTS) if data.joined_above else (0,)
    fits = {weight: _fit_weighted(data, weight, usual_limit_dbm) for weight in weights}
    best = min(fits.values(), key=lambda fit: fit.mean_error)
    # The best of several is a little lucky, so it has to win by more than that.
    chosen = best if best.mean_error < (1 - _MIN_GAIN) * fits[0].mean_error else fits[0]
    return replace(chosen, errors_by_weight={weight: fit.mean_error for weight, fit in fits.items()})


def _fit_weighted(data: CalibrationData, joined_weight: float, usual_limit_dbm: int) -> CalibrationFit:
    data = data.with_joined(joined_weight)
    if not data.has_signal:
        data = replace(data, counted_above={NO_SIGNAL_LIMIT_DBM: data.counted_above[NO_SIGNAL_LIMIT_DBM]})
    best = _best_map(data, usual_limit_dbm)
    estimates = _cross_validated(data, usual_limit_dbm)
    errors = np.abs(estimates - data.people)
    quantile = min(COVERAGE * (1 + 1 / data.occasions), 1)  # few occasions call for a wider range
    spread = np.quantile(errors / list(map(error_scale, estimates)), quantile, method="higher")
    calibration = Calibration(
        format_version=CALIBRATION_FORMAT,
        signal_limit_dbm=best.limit_dbm,
        devices=best.devices,
        people=best.people,
        spread=round(spread, 2),
        joined_weight=joined_weight,
    )
    return CalibrationFit(best.limit_dbm, calibration, float(errors.mean()))


def _cross_validated(data: CalibrationData, usual_limit_dbm: int) -> Floats:
    """The estimate at each head count, with both limit and map fitted without its block of time."""
    blocks = np.arange(len(data.times)) * data.folds // len(data.times)
    return np.concatenate([
        _best_map(data.only(blocks != block), usual_limit_dbm).estimates(data.only(blocks == block))
        for block in range(data.folds)
    ])  # fmt: skip


def _best_map(data: CalibrationData, usual_limit_dbm: int) -> _Map:
    """Of the limits whose error is within a standard error of the least, the nearest to the usual one."""
    limits = sorted(data.counted_above, key=lambda limit: abs(limit - usual_limit_dbm))
    maps = [_fit_map(data, limit) for limit in limits]
    errors = [np.abs(one.estimates(data) - data.people).mean() for one in maps]
    good_enough = min(errors) * (1 + 1 / np.sqrt(data.occasions))
    return next(one for one, error in zip(maps, errors, strict=True) if error <= good_enough)


def _fit_map(data: CalibrationData, limit_dbm: int) -> _Map:
    """A monotone piecewise-linear regression through the origin, with the least absolute error.

    Changes of slope are penalised, and more so with few occasions, which then give nearly a straight line.
    """
    from scipy.optimize import nnls  # a room without head counts saves its memory

    devices, people = data.counted_above[limit_dbm], data.people
    segments = _SEGMENTS if data.varied else 1
    knots = np.linspace(0, _last_knot(devices, people), segments + 1)
    if data.varied:
        devices, people = _with_jitter(devices, people, knots[-1])
    # (counts, segments): the part of each segment that lies below a count, scaled up past the last knot.
    basis = np.clip((devices[:, None] - knots[:-1]) / knots[1], 0, 1)
    basis *= np.maximum(devices / knots[-1], 1)[:, None]
    scale = max(people.mean(), 1)
    penalty = _SMOOTHNESS_PENALTY * segments * len(people) / data.occasions**2 / scale
    slope_changes = np.diff(np.eye(segments), axis=0) * np.sqrt(penalty)

    # Iteratively reweighted least squares converges to the least absolute error, which resists outliers.
    residuals = np.full(len(people), scale)
    for _ in range(_ITERATIONS):
        weights = residuals**-0.5
        rises, _ = nnls(
            np.vstack([basis * weights[:, None], slope_changes]),
            np.append(people * weights, np.zeros(len(slope_changes))),
        )
        residuals = np.maximum(np.abs(basis @ rises - people), _MIN_RESIDUAL_PEOPLE)
    return _Map(limit_dbm, tuple(knots.round(2)), (0, *rises.cumsum().round(2)))


def _with_jitter(devices: Floats, people: Floats, last_knot: float) -> tuple[Floats, Floats]:
    """Adds two copies of each head count, with 15% fewer and more devices, to keep from overfitting."""
    fewer, more = devices * (1 - _JITTER), devices * (1 + _JITTER)
    # A copy past the last knot is left out, and so is its partner: alone, it would bias the map upwards.
    kept = more <= last_knot
    same_people = np.tile(people[kept], 2)
    return np.concatenate([devices, fewer[kept], more[kept]]), np.concatenate([people, same_people])


def _last_knot(devices: Floats, people: Floats) -> float:
    """The most devices seen, but at most twice their 90th percentile, so that outliers waste no knots."""
    in_use = devices[people > 0] if people.any() else devices
    return max(float(min(devices.max(), 2 * np.quantile(in_use, 0.9))), 1)
