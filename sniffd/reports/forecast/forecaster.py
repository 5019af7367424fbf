"""Makes a room's forecast from its past, by its clock and within its opening hours."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from sniffd.core.errors import UserError
from sniffd.core.forecast import MAX_HOURS, STEP_SECONDS, Expectation, Forecast, Step
from sniffd.core.tick import Unit
from sniffd.history.calendar import Calendar
from sniffd.history.series import Counts, Flags, Times
from sniffd.reports.forecast.model import Latest, Model, learn, predict
from sniffd.reports.forecast.usual_week import STEPS_A_DAY, WEEKS
from sniffd.reports.periods import Period
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.spans import Spans, hours_of, open_days, open_spans
from sniffd.reports.sums import Sums
from sniffd.settings.dates import dated_hours
from sniffd.settings.opening_hours import Periods, read_week

_WEEKS_NEEDED = 2
_LATEST_SECONDS = 300
_DAYS_AHEAD = MAX_HOURS // 24 + 1  # one more, for a day on which the clocks change
_DAYS_TO_FOLLOW = 3
_STEPS_THAT_A_COUNT_TELLS = 3 * 3600 // STEP_SECONDS
_EPOCH = date(1970, 1, 1)

_Kind = tuple[Periods, ...] | None  # a day's special hours, if it has any


class TooLittleHistoryError(UserError):
    pass


class _Learned(NamedTuple):
    model: Model
    knows_such_days: bool


class Forecaster:
    """It learns from the past weeks once a day, so a further forecast reads only yesterday and today.

    Days with the same special hours are of one kind, and so are all without. Each kind has its own model,
    so that a vacation says nothing about the term.
    """

    def __init__(self) -> None:
        self._learned_for: object = None
        self._by_kind: dict[_Kind, _Learned] = {}
        self._days_missing = 0

    def forecast(self, stored: RoomCounts, now: int, unit: Unit | None = None) -> Forecast:
        """From the ticks up to `now`, by default in the unit of the last. Raises TooLittleHistoryError."""
        today, unit = stored.calendar.latest.local(now).date(), unit or _last_unit(stored, now)
        self._learn(stored, today, unit)
        if not self._by_kind:
            raise TooLittleHistoryError(
                f"a forecast needs {_WEEKS_NEEDED} weeks of counts of {unit}, which takes "
                f"{self._days_missing} more open day{'s' * (self._days_missing > 1)}"
            )
        two_days = _read_days(stored, unit, today - timedelta(1), 2, now + 1)
        end = now + 3600 * MAX_HOURS + 1
        coming = _steps_of(stored, today, Period(stored.calendar.latest.midnight(today), end))
        split = int(np.searchsorted(coming.times, now, "right"))
        latest = None
        if coming.open[split - 1] and (count := _latest_count(stored, unit, now)) is not None:
            latest = Latest(coming.positions[split - 1] + now % STEP_SECONDS / STEP_SECONDS, count)
        days = [today + timedelta(ahead) for ahead in range(-1, _DAYS_AHEAD + 1)]
        kinds = [_kind(stored.calendar, day) for day in days]
        midnights = [stored.calendar.latest.midnight(day) for day in days[2:]]
        day_of_step = 1 + np.searchsorted(midnights, coming.times, "right")
        whole_day, ahead = np.full((2, len(coming.times), 4), np.nan)
        for kind, learned in self._by_kind.items():
            is_alike = np.array([each == kind for each in kinds])
            is_told = is_alike[:2] | (not learned.knows_such_days)
            recent = np.where(is_told[:, None], two_days, np.nan)
            at_midnight = np.array([recent[0], np.full(STEPS_A_DAY, np.nan)])
            positions = coming.positions[own := is_alike[day_of_step]]
            whole_day[own] = _predicted(learned, at_midnight, None, positions)
            ahead[own] = _predicted(learned, recent, latest if is_told[1] else None, positions)
        today_ends = int(np.searchsorted(day_of_step, 2))
        errors = self._by_kind[kinds[1]].model.past_errors
        return Forecast(
            now, unit, _as_steps(coming, whole_day)[:today_ends], _as_steps(coming, ahead)[split:], errors
        )

    def _learn(self, stored: RoomCounts, today: date, unit: Unit) -> None:
        if (situation := (today, unit, stored.calibration, stored.calendar)) == self._learned_for:
            return
        room = stored.calendar.latest
        firsts = (today - timedelta(weeks=ago) for ago in range(WEEKS, 0, -1))
        # A week at a time, so that little is in memory.
        days = np.concatenate([_read_days(stored, unit, first, 7, room.midnight(today)) for first in firsts])
        is_counted = np.isfinite(days).any(axis=1)
        needed = _WEEKS_NEEDED * sum(map(bool, read_week(room.opening_hours)))
        missing = needed - int(is_counted.sum())
        self._by_kind, self._days_missing, self._learned_for = {}, max(missing, 1), situation
        if missing > 0 or not (of_all := learn(days)):
            return
        kinds = [_kind(stored.calendar, today + timedelta(at)) for at in range(-len(days), _DAYS_AHEAD + 1)]
        for kind in dict.fromkeys(kinds[len(days) :]):
            is_alike = np.array([each == kind for each in kinds[: len(days)]])
            if is_alike[is_counted].all():
                self._by_kind[kind] = _Learned(of_all, True)
                continue
            has_enough = (is_alike & is_counted).sum() >= (
                _WEEKS_NEEDED * sum(map(bool, kind)) if kind else needed
            )
            own = learn(np.where(is_alike[:, None], days, np.nan)) if has_enough else None
            # The model of all days follows their level once a few are of this kind.
            has_followed = is_alike[is_counted][-_DAYS_TO_FOLLOW:].all()
            self._by_kind[kind] = _Learned(own or of_all, bool(own or has_followed))


def _kind(calendar: Calendar, day: date) -> _Kind:
    special = dated_hours(calendar.on(day).special_hours)
    return next((tuple(read_week((hours,))) for dates, hours in special if dates.include(day)), None)


class _Steps(NamedTuple):
    times: Times
    open: Flags
    positions: Counts  # on the room's clock, in steps since the first day's midnight; only where it is open
    spans: Spans


def _predicted(learned: _Learned, two_days: Counts, latest: Latest | None, positions: Counts) -> Counts:
    """Of days like no others, the range is from nobody to half as many more, but for the next hours."""
    rows = predict(learned.model, two_days, latest, positions)
    if not learned.knows_such_days:
        doubt = np.clip((positions - latest.position) / _STEPS_THAT_A_COUNT_TELLS, 0, 1) if latest else 1
        rows[:, 1] *= 1 - doubt
        rows[:, 2] *= 1 + doubt / 2
    return rows


def _as_steps(steps: _Steps, rows: Counts) -> tuple[Step, ...]:
    return tuple(
        Step(time, is_open, Expectation(*row) if is_open and row[0] >= 0 else None)
        for time, is_open, row in zip(
            steps.times.tolist(), steps.open.tolist(), rows.round(1).tolist(), strict=True
        )
    )


def _steps_of(stored: RoomCounts, first_day: date, period: Period) -> _Steps:
    times = np.arange(period.start, period.end, STEP_SECONDS)
    spans = open_spans(clock := hours_of(period, stored.calendar.latest), open_days(clock, stored.calendar))
    if not len(spans.since):
        return _Steps(times, np.zeros(len(times), bool), np.zeros(len(times)), spans)
    at = np.searchsorted(spans.since, times, "right") - 1
    hours = 24 * (spans.day[at] - (first_day - _EPOCH).days) + spans.hour_of_day[at]
    positions = (3600 * hours + times - spans.hour[at]) / STEP_SECONDS
    return _Steps(times, (at >= 0) & (times < spans.until[at]), positions, spans)


def _read_days(stored: RoomCounts, unit: Unit, first: date, days: int, end: int) -> Counts:
    """The mean count around each step, in a row for each day. Nothing from `end` on is read."""
    room, counts = stored.calendar.latest, np.full(days * STEPS_A_DAY, np.nan)
    period = Period(room.midnight(first), min(room.midnight(first + timedelta(days)), end))
    steps = _steps_of(stored, first, period)
    if len(times := steps.times[steps.open]):
        series, _ = stored.series([period], unit).within(steps.spans.since, steps.spans.until)
        sums = Sums.of(series, times - STEP_SECONDS // 2, times + STEP_SECONDS // 2)
        is_counted = sums.seconds["weight"] >= 1  # which a window that is still filling does not reach
        counts[steps.positions[steps.open].astype(int)] = np.where(is_counted, sums.means(), np.nan)
    return counts.reshape(days, STEPS_A_DAY)


def _latest_count(stored: RoomCounts, unit: Unit, now: int) -> float | None:
    series = stored.series([(now - _LATEST_SECONDS, now + 1)], unit)
    counts = series.counts["count"]
    fresh = counts[(series.since > now - _LATEST_SECONDS) & ~series.filling & np.isfinite(counts)]
    return float(fresh.mean()) if len(fresh) else None


def _last_unit(stored: RoomCounts, now: int) -> Unit:
    last = stored.series([(now, now + 1)], "devices").since
    return stored.unit(int(last[-1]) if len(last) else now, now + 1)
