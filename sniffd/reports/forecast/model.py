"""Corrects the baseline by how the last hours went, and gives a range. Both are learned from the room's past.

There are three corrections: the latest count's deviation from the baseline, what that would gain if it grew
with the baseline, and the share by which the last hours lay above the baseline. How much of each lasts is
fitted to the forecasts that the last weeks would have had.
All of this is done on square roots, since the chance variation of a count grows with its root.

A position is a time on the room's clock, in steps since today's midnight.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sniffd.core.forecast import PastError
from sniffd.reports.forecast.usual_week import STEPS_A_DAY, Counts, Week, coming_week

_STEPS_AN_HOUR = STEPS_A_DAY // 24
_STEPS_A_WEEK = 7 * STEPS_A_DAY
# Hours ahead: how much of the corrections lasts, until a room's own past says otherwise.
_STARTING_WEIGHTS = {
    0.25: (0.85, 0, 0.1),
    0.5: (0.65, 0, 0.25),
    1: (0.37, 0, 0.42),
    2: (0.17, 0, 0.52),
    3: (0.11, 0, 0.53),
    6: (0.02, 0, 0.49),
    24: (0, 0, 0.3),
    72: (0, 0, 0.1),
    168: (0, 0, 0),
}
_PULL_TO_STARTING_WEIGHTS = 100
_FITTING_ROUNDS = 4
_SMALL_ERROR = 0.2
_TRIAL_DAYS, _SCORED_DAYS = 56, 28
_SCORED_HOURS = (1, 3, 24)
_FEWEST_TRIALS = 8
_RANGE = (0.1, 0.9)
_DAMPING = 1  # it keeps an early visitor from standing for a crowd
_RECENT_HOURS = 6
_FEW_VISITORS = 200  # summed over the recent steps; it keeps a few people from setting the share

_AGES = np.subtract.outer(np.arange(2 * STEPS_A_DAY), np.arange(2 * STEPS_A_DAY))
# A row for each step of yesterday and today, with the weights of the steps up to it.
_RECENCY = np.tril(np.exp(-np.abs(_AGES) / (_RECENT_HOURS * _STEPS_AN_HOUR)))


class Latest(NamedTuple):
    position: float
    mean: float  # of the last few minutes


@dataclass(frozen=True)
class Model:
    """It holds for one day. The arrays have a row for each of `leads`."""

    week: Week
    leads: Counts  # in steps ahead
    weights: Counts  # of the corrections
    margins: Counts  # from the expected root to those of the range's ends
    past_errors: tuple[PastError, ...]


class _Trials(NamedTuple):
    """Forecasts of the past, all equally far ahead. Counts are roots."""

    days_ago: Counts  # only days with counts add to it
    baseline: Counts
    corrections: Counts  # a column for each
    truth: Counts

    def expected(self, weights: Counts) -> Counts:
        return self.baseline + self.corrections @ weights

    def where(self, chosen: np.ndarray) -> "_Trials":
        return _Trials(*(column[chosen] for column in self))


def learn(days: Counts) -> Model | None:
    """`days` ends with yesterday. None unless some times of the week have had a count twice."""
    leads, weights, margins, errors = [], [], [], []
    for hours, trials in _try_on_the_past(days).items():
        if len(trials.truth) < _FEWEST_TRIALS:
            continue
        start = np.array(_STARTING_WEIGHTS[hours], float)
        leads.append(hours * _STEPS_AN_HOUR)
        weights.append(_fit(trials, start))
        margins.append(_margins(trials, weights[-1]))
        if hours in _SCORED_HOURS and (trials.days_ago < _SCORED_DAYS).any():
            errors.append(PastError(int(hours), *_error(trials, start)))
    if not leads:
        return None
    return Model(coming_week(days), np.array(leads), np.array(weights), np.array(margins), tuple(errors))


def predict(model: Model, two_days: Counts, latest: Latest | None, positions: Counts) -> Counts:
    """A row of expected, low, high and usual for each whole position; NaN where the week has no count.

    `two_days` is yesterday and today so far. Without a fresh count, the last of those takes its place.
    """
    week = _root(model.week.baseline).ravel()
    in_week = positions.astype(int) % _STEPS_A_WEEK
    baseline, counts = week[in_week], _root(two_days).ravel()
    behind = np.roll(week, STEPS_A_DAY)[: len(counts)]
    corrections, leads = np.zeros((len(positions), 3)), np.full(len(positions), np.inf)
    if len(known := np.flatnonzero(np.isfinite(counts + behind))):
        last = known[-1]
        position, count, then = last - STEPS_A_DAY, counts[last], behind[last]
        if latest and latest.position - position < 2:
            around = np.flatnonzero(np.isfinite(week))
            position, count = latest.position, _root(np.array(latest.mean))
            then = np.interp(position, around, week[around])
        corrections = _corrections(count, then, _recent_shares(counts, behind)[last], baseline)
        leads = positions - position

    def at_leads(table: Counts) -> list[Counts]:
        return [np.interp(leads, model.leads, column) for column in table.T]

    expected = baseline + (corrections * np.transpose(at_leads(model.weights))).sum(axis=1)
    ends = (expected + margin for margin in at_leads(model.margins))
    return np.column_stack([*map(_count, (expected, *ends)), model.week.usual.ravel()[in_week]])


def _corrections(count: Counts, baseline: Counts, share: Counts, later_baseline: Counts) -> Counts:
    deviation = count - baseline
    gain = deviation * (later_baseline - baseline) / (baseline + _DAMPING)
    columns = np.broadcast_arrays(deviation, gain, share * later_baseline)
    return np.column_stack([column.ravel() for column in columns])


def _recent_shares(counts: Counts, baseline: Counts) -> Counts:
    """At each step of two days, by what share the roots of the hours up to it lay above the baseline's."""
    known = np.isfinite(counts + baseline)
    above, size = (np.where(known, each * baseline, 0) for each in (counts - baseline, baseline))
    shares: Counts = _RECENCY @ above / (_RECENCY @ size + _FEW_VISITORS)
    return shares


def _try_on_the_past(days: Counts) -> dict[float, _Trials]:
    """By hours ahead: a forecast from each step of the last days, which knows only what came before it."""
    counted = np.flatnonzero(np.isfinite(days).any(axis=1))
    tried = [day for day in counted[-_TRIAL_DAYS:] if day >= counted[0] + 7]
    if not tried:
        return {}
    roots = np.append(_root(days), np.full(_STEPS_A_WEEK, np.nan))
    weeks = np.array([_root(coming_week(days[:day]).baseline).ravel() for day in tried])
    now = np.arange(STEPS_A_DAY)
    origins = np.add.outer(np.array(tried) * STEPS_A_DAY, now)
    two_days = np.arange(-STEPS_A_DAY, STEPS_A_DAY)
    shares = np.array(
        [
            _recent_shares(roots[day * STEPS_A_DAY + two_days], week[two_days])[STEPS_A_DAY:]
            for day, week in zip(tried, weeks, strict=True)
        ]
    )
    days_ago = np.repeat(np.arange(len(tried), dtype=float)[::-1], STEPS_A_DAY)

    def ahead(steps: int) -> _Trials:
        baseline = weeks[:, (now + steps) % _STEPS_A_WEEK]
        corrections = _corrections(roots[origins], weeks[:, now], shares, baseline)
        trials = _Trials(days_ago, baseline.ravel(), corrections, roots[origins + steps].ravel())
        return trials.where(np.isfinite(trials.truth + corrections.sum(axis=1)))

    return {hours: ahead(round(hours * _STEPS_AN_HOUR)) for hours in _STARTING_WEIGHTS}


def _fit(trials: _Trials, start: Counts) -> Counts:
    """The least absolute error, by reweighted least squares. With few trials it stays near the start."""
    weights, left = start, trials.truth - trials.expected(start)
    for _ in range(_FITTING_ROUNDS if len(left) else 0):
        importance = 1 / (np.abs(trials.truth - trials.expected(weights)) + _SMALL_ERROR)
        weighted = trials.corrections.T * importance / importance.mean()
        pull = _PULL_TO_STARTING_WEIGHTS * np.eye(len(start))
        weights = start + np.linalg.solve(weighted @ trials.corrections + pull, weighted @ left)
    return np.clip(weights, 0, 1)


def _margins(trials: _Trials, weights: Counts) -> Counts:
    """Busy times weigh more, or a room's empty nights would make its range too narrow for the day."""
    expected = trials.expected(weights)
    busyness = _count(expected) + 0.1
    low, high = np.quantile(trials.truth - expected, _RANGE, weights=busyness, method="inverted_cdf")
    return np.array([min(low, 0), max(high, 0)])


def _error(trials: _Trials, start: Counts) -> tuple[float, float]:
    """The mean error of the last weeks, and its share of their count, with weights from before them."""
    scored = trials.where(trials.days_ago < _SCORED_DAYS)
    weights = _fit(trials.where(trials.days_ago >= _SCORED_DAYS), start)
    truth = _count(scored.truth)
    error = float(np.abs(_count(scored.expected(weights)) - truth).mean())
    return error, error / float(truth.mean()) if truth.any() else 0


def _root(counts: Counts) -> Counts:
    """The 1 is added because a root is too steep near 0."""
    return np.sqrt(counts + 1)


def _count(roots: Counts) -> Counts:
    counts: Counts = np.maximum(roots, 1) ** 2 - 1
    return counts
