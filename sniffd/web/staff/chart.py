"""A day, a week or a month of counts, in steps that a chart can show. It is served as `chart.json`."""

import math
import re
from datetime import timedelta

from starlette.requests import Request

from sniffd.errors import UserError
from sniffd.history.file import DAY_SECONDS, History
from sniffd.history.sums import Span, Summary, summed
from sniffd.room import Room
from sniffd.status import Status
from sniffd.tick import UNITS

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
    return room.store.read_what_is_left(lambda history: _chart(status, history, end - length, end, step))


def _chart(status: Status, history: History, start: int, end: int, step: int) -> dict[str, object]:
    local, first_time = status.settings.room.local, min([end, *(history.span() or ())])
    # A step that is shorter than the interval would look like an outage.
    step = max(step, status.settings.window.interval_seconds, history.longest_interval(start, end))
    last = (end - 1) // step
    first = math.ceil(start / step)  # the step before is cut short, and might look like an outage
    if first_time < end:
        first = min(max(first, first_time // step), last - _FEWEST_STEPS)
    times = range(first * step, end, step)
    steps = history.summaries([Span(local(time), time, min(time + step, end)) for time in times])
    return {
        "start": start,
        "end": end,
        "step_seconds": step,
        "first_time": first_time,
        "stored": status.history is not None,
        "last_month": f"{local(status.now).replace(day=1) - timedelta(1):%Y-%m}",
        "unit": summed(steps).unit,
        "steps": list(map(_step, times, steps)),
    }


def _step(time: int, summary: Summary) -> dict[str, object]:
    """It has its offset, so that the page shows the room's time, whatever zone the viewer is in."""
    step: dict[str, object] = {
        "time": time,
        "offset": int((summary.start.utcoffset() or timedelta()).total_seconds()),
    }
    for unit in UNITS:
        if tally := summary.tally(unit):
            means = {name: round(getattr(tally, name), 1) for name in ("mean", "low", "high")}
            step[unit] = {**means, "peak": tally.peak, "peak_time": tally.peak_time}
    return step
