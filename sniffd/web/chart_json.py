"""A day, a week or a month of counts, in steps that a chart can show. It is served as `chart.json`."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from http import HTTPStatus
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import Any

from sniffd.history.file import DAY_SECONDS, History, HistoryError, history_in_memory, open_history
from sniffd.tick import COUNT_FIELDS
from sniffd.web.messages import Request, Response, json_response, refusal
from sniffd.web.room import Room

# span: (its length, the length of a step), in seconds
_SPANS = {"day": (DAY_SECONDS, 60), "week": (7 * DAY_SECONDS, 900), "month": (30 * DAY_SECONDS, 3600)}
_FEWEST_STEPS = 10

Counts = tuple[Any, ...]  # the COUNT_FIELDS of a tick


def chart_data(room: Room, request: Request) -> Response:
    """`back` is the number of spans before the present one."""
    span, back = request.query.get("span", "day"), request.query.get("back", "0")
    if span not in _SPANS or not re.fullmatch(r"[0-9]{1,3}", back):
        return refusal(HTTPStatus.BAD_REQUEST, "span is day, week or month, and back is 0 to 999")
    length, step = _SPANS[span]
    end = room.now() + 1 - int(back) * length
    try:
        with open_history(room.recorder.path) if room.recorder else history_in_memory() as history:
            return json_response(_chart(room, history, end - length, end, step))
    except HistoryError:  # the page's health names that fault
        with history_in_memory() as history:
            return json_response(_chart(room, history, end - length, end, step))


def _chart(room: Room, history: History, start: int, end: int, step: int) -> dict[str, object]:
    recent = list(map(attrgetter(*COUNT_FIELDS), room.read_recent_ticks()))
    first_time = min([end, *(history.span() or ()), *(counts[0] for counts in recent[:1])])
    # A step that is shorter than the interval would look like an outage.
    step = max(step, room.settings.window.interval_seconds, history.longest_interval(start, end))
    steps = {
        number: _summed_up(counts)
        for number, counts in groupby(_counts(history, recent, start, end), lambda each: each[0] // step)
    }
    last = (end - 1) // step
    first = math.ceil(start / step)  # the step before is cut short, and might look like an outage
    if steps:
        first = min(max(first, first_time // step), last - _FEWEST_STEPS)
    local = room.settings.room.local
    return {
        "start": start,
        "end": end,
        "step_seconds": step,
        "first_time": first_time,
        "stored": room.recorder is not None,
        "last_month": f"{local(room.now()).replace(day=1) - timedelta(1):%Y-%m}",
        "steps": [
            {"time": time, "offset": _offset_seconds(room, time), **steps.get(time // step, {})}
            for time in range(first * step, (last + 1) * step, step)
        ],
    }


def _counts(history: History, recent: Iterable[Counts], start: int, end: int) -> Iterator[Counts]:
    """The stored ticks, and then the recent ones that are not saved yet."""
    saved_until = start
    for counts in history.counts(start, end):
        saved_until = counts[0] + 1
        yield counts
    yield from (counts for counts in recent if saved_until <= counts[0] < end)


def _summed_up(ticks: Iterable[Counts]) -> dict[str, list[float]]:
    """For each kind of count: the mean, the mean low and high ends, the peak, and the time of the peak."""
    columns = dict(zip(COUNT_FIELDS, zip(*ticks, strict=True), strict=True))
    kinds = {}
    for kind in ("devices", "people"):
        series = ([each for each in columns[kind + end] if each is not None] for end in ("", "_low", "_high"))
        counts, lows, highs = series
        if counts:
            means = (round(fmean(each), 1) for each in (counts, lows, highs))
            kinds[kind] = [*means, max(counts), columns["time"][columns[kind].index(max(counts))]]
    return kinds


def _offset_seconds(room: Room, time: int) -> int:
    """The page shows the room's time, whatever zone the viewer is in."""
    return (room.settings.room.local(time).utcoffset() or timedelta()) // timedelta(seconds=1)
