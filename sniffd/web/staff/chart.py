"""A day, a week or a month of counts, in steps that a chart can show. It is served as `chart.json`."""

import math
import re
from datetime import timedelta

import numpy as np
from starlette.requests import Request

from sniffd.core.errors import UserError
from sniffd.core.forecast import Expectation
from sniffd.core.tick import UNITS, Tick
from sniffd.daemon.room import Room
from sniffd.history.calendar import Calendar
from sniffd.history.rows import DAY_SECONDS
from sniffd.outputs.status import Status
from sniffd.reports.forecast.tables import describe_errors
from sniffd.reports.room_counts import RoomCounts
from sniffd.reports.sums import Summary, Sums
from sniffd.settings.room import RoomSettings

# span: (its length, the length of a step), in seconds
_SPANS = {"day": (DAY_SECONDS, 60), "week": (7 * DAY_SECONDS, 900), "month": (30 * DAY_SECONDS, 3600)}
_FEWEST_STEPS = 10


def chart_data(room: Room, request: Request) -> dict[str, object]:
    """`back` is the number of spans before the present one."""
    span, back = request.query_params.get("span", "day"), request.query_params.get("back", "0")
    if span not in _SPANS or not re.fullmatch(r"[0-9]{1,3}", back):
        raise UserError("span is day, week or month, and back is 0 to 999")
    status, (length, step) = room.status(), _SPANS[span]
    end = status.now + 1 - int(back) * length
    chart = room.store.read_what_is_left(
        lambda history: _chart(status, room.counts(history), end - length, end, step)
    )
    return chart | {"forecast": _forecast(status, 0 if int(back) else length // 4, step)}


def _forecast(status: Status, seconds: int, step: int) -> dict[str, object]:
    """Its steps for this long, and a sentence on how far off it has been, or on why there is none."""
    if (forecast := status.forecast) is None:
        problem = status.forecast_problem
        return {"unit": None, "steps": [], "note": f"{problem.capitalize()}." if problem else ""}
    steps = [
        {
            "time": time,
            "offset": _offset(status.settings.room, time),
            "closed": not is_open,
            "forecast": count and _with_error(count, status.tick)._asdict(),
        }
        for time, is_open, count in forecast.until(status.now + seconds)
        if time > status.now and time % step == 0
    ]
    return {"unit": forecast.unit, "steps": steps, "note": describe_errors(forecast)}


def _with_error(count: Expectation, tick: Tick | None) -> Expectation:
    """The forecast is of sniffd's count, which is itself off. That error grows with the root of the count."""
    if tick is None:
        return count
    now, low, high = (getattr(tick, tick.unit + end) for end in ("", "_low", "_high"))
    growth = math.sqrt((count.expected + 1) / (now + 1))
    below = math.hypot(count.expected - count.low, growth * (now - low))
    above = math.hypot(count.high - count.expected, growth * (high - now))
    return count._replace(low=round(max(count.expected - below, 0), 2), high=round(count.expected + above, 2))


def _chart(status: Status, counts: RoomCounts, start: int, end: int, step: int) -> dict[str, object]:
    room, first_time = status.settings.room, min([end, *(counts.history.span() or ())])
    last = (end - 1) // step
    first = math.ceil(start / step)  # the step before is cut short, and might look like an outage
    if first_time < end:
        first = min(max(first, first_time // step), last - _FEWEST_STEPS)
    times = np.arange(first * step, end, step)
    unit = counts.unit(first * step, end)
    series = counts.series([(first * step, end)], unit, ranges=True)
    steps = Sums.of(series, times, np.minimum(times + step, end)).summaries()
    this_month = room.local(status.now).date().replace(day=1)
    last_month = (this_month - timedelta(1)).replace(day=1)
    counted_at = counts.history.next_time(room.midnight(last_month))
    return {
        "start": start,
        "end": end,
        "step_seconds": step,
        "first_time": first_time,
        "stored": status.history is not None,
        "last_month": f"{last_month:%Y-%m}"
        if counted_at and counted_at < room.midnight(this_month)
        else None,
        "unit": unit,
        "steps": [_step(counts.calendar, summary) for summary in steps],
    }


def _offset(room: RoomSettings, time: int) -> int:
    """Each step has one, so that the page shows the room's time, whatever zone the viewer is in."""
    return int((room.local(time).utcoffset() or timedelta()).total_seconds())


def _step(calendar: Calendar, summary: Summary) -> dict[str, object]:
    step: dict[str, object] = {"time": summary.since, "offset": _offset(calendar.latest, summary.since)}
    if all(calendar.is_open(summary.since + at) is False for at in (0, summary.open_seconds - 1)):
        step["closed"] = True
    for unit in UNITS:
        if tally := summary.tallies.get(unit):
            ends = {end: round(summary.tallies[f"{unit}_{end}"].mean, 1) for end in ("low", "high")}
            step[unit] = {
                "mean": round(tally.mean, 1),
                **ends,
                "peak": tally.peak,
                "peak_time": tally.peak_time,
            }
    return step
