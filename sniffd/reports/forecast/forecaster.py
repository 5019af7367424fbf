"""Makes a room's forecast from its past, by its clock and within its opening hours."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from sniffd.core.errors import UserError
from sniffd.core.forecast import MAX_HOURS, STEP_SECONDS, Expectation, Forecast, Step
from sniffd.core.tick import Unit
from sniffd.history.series import Counts, Flags, Times
from sniffd.reports.forecast.model import Latest, Model, learn, predict
from sniffd.reports.forecast.usual_week import STEPS_A_DAY, WEEKS
from sniffd.reports.periods import Period
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.spans import Spans, hours_of, open_spans
from sniffd.reports.sums import Sums
from sniffd.settings.opening_hours import read_week

_WEEKS_NEEDED = 2
_LATEST_SECONDS = 300
_EPOCH = date(1970, 1, 1)


class TooLittleHistoryError(UserError):
    pass


class Forecaster:
    """It learns from the past weeks once a day, so a further forecast reads only yesterday and today."""

    def __init__(self) -> None:
        self._learned_for: object = None
        self._model: Model | None = None
        self._days_missing = 0

    def forecast(self, past: RoomCounts, now: int, unit: Unit | None = None) -> Forecast:
        """From the ticks up to `now`, by default in the unit of the last. Raises TooLittleHistoryError."""
        today, unit = past.calendar.latest.local(now).date(), unit or _last_unit(past, now)
        self._learn(past, today, unit)
        if self._model is None:
            raise TooLittleHistoryError(
                f"a forecast needs {_WEEKS_NEEDED} weeks of counts of {unit}, which takes "
                f"{self._days_missing} more open day{'s' * (self._days_missing > 1)}"
            )
        two_days = _read_days(past, unit, today - timedelta(1), 2, now + 1)
        end = now + 3600 * MAX_HOURS + 1
        coming = _steps_of(past, today, Period(past.calendar.latest.midnight(today), end))
        split = int(np.searchsorted(coming.times, now, "right"))
        latest = None
        if coming.open[split - 1] and (count := _latest_count(past, unit, now)) is not None:
            latest = Latest(coming.positions[split - 1] + now % STEP_SECONDS / STEP_SECONDS, count)
        at_midnight = np.array([two_days[0], np.full(STEPS_A_DAY, np.nan)])
        tomorrow = int(np.searchsorted(coming.times, past.calendar.latest.midnight(today + timedelta(1))))
        whole_day = _predicted(self._model, at_midnight, None, coming, slice(tomorrow))
        ahead = _predicted(self._model, two_days, latest, coming, slice(split, None))
        return Forecast(now, unit, whole_day, ahead, self._model.past_errors)

    def _learn(self, past: RoomCounts, today: date, unit: Unit) -> None:
        if (situation := (today, unit, past.calibration)) == self._learned_for:
            return
        room = past.calendar.latest
        firsts = (today - timedelta(weeks=ago) for ago in range(WEEKS, 0, -1))
        # A week at a time, so that little is in memory, and no writer waits for long.
        days = np.concatenate([_read_days(past, unit, first, 7, room.midnight(today)) for first in firsts])
        open_a_week = sum(map(bool, read_week(room.opening_hours)))
        missing = _WEEKS_NEEDED * open_a_week - int(np.isfinite(days).any(axis=1).sum())
        self._model = learn(days) if missing <= 0 else None
        self._days_missing, self._learned_for = max(missing, 1), situation


class _Steps(NamedTuple):
    times: Times
    open: Flags
    positions: Counts  # on the room's clock, in steps since the first day's midnight; only where it is open
    spans: Spans


def _predicted(
    model: Model, two_days: Counts, latest: Latest | None, steps: _Steps, part: slice
) -> tuple[Step, ...]:
    rows = predict(model, two_days, latest, steps.positions[part]).round(1).tolist()
    return tuple(
        Step(time, is_open, Expectation(*row) if is_open and row[0] >= 0 else None)
        for time, is_open, row in zip(
            steps.times[part].tolist(), steps.open[part].tolist(), rows, strict=True
        )
    )


def _steps_of(past: RoomCounts, first_day: date, period: Period) -> _Steps:
    times = np.arange(period.start, period.end, STEP_SECONDS)
    spans = open_spans(hours_of(period, past.calendar.latest), [past.calendar])
    if not len(spans.since):
        return _Steps(times, np.zeros(len(times), bool), np.zeros(len(times)), spans)
    at = np.searchsorted(spans.since, times, "right") - 1
    hours = 24 * (spans.day[at] - (first_day - _EPOCH).days) + spans.hour_of_day[at]
    positions = (3600 * hours + times - spans.hour[at]) / STEP_SECONDS
    return _Steps(times, (at >= 0) & (times < spans.until[at]), positions, spans)


def _read_days(past: RoomCounts, unit: Unit, first: date, days: int, end: int) -> Counts:
    """The mean count around each step, in a row for each day. Nothing from `end` on is read."""
    room, counts = past.calendar.latest, np.full(days * STEPS_A_DAY, np.nan)
    period = Period(room.midnight(first), min(room.midnight(first + timedelta(days)), end))
    steps = _steps_of(past, first, period)
    if len(times := steps.times[steps.open]):
        series, _ = past.series([period], unit).within(steps.spans.since, steps.spans.until)
        sums = Sums.of(series, times - STEP_SECONDS // 2, times + STEP_SECONDS // 2)
        is_counted = sums.seconds["weight"] >= 1  # which a window that is still filling does not reach
        counts[steps.positions[steps.open].astype(int)] = np.where(is_counted, sums.means(), np.nan)
    return counts.reshape(days, STEPS_A_DAY)


def _latest_count(past: RoomCounts, unit: Unit, now: int) -> float | None:
    series = past.series([(now - _LATEST_SECONDS, now + 1)], unit)
    counts = series.counts["count"]
    fresh = counts[(series.since > now - _LATEST_SECONDS) & ~series.filling & np.isfinite(counts)]
    return float(fresh.mean()) if len(fresh) else None


def _last_unit(past: RoomCounts, now: int) -> Unit:
    last = past.series([(now, now + 1)], "devices").since
    return past.unit(int(last[-1]) if len(last) else now, now + 1)
