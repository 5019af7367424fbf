"""The start and the end of a report: as people type them, or as the history suggests."""

import logging
import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from sniffd.calibration.typed_times import parse_time, unix_time
from sniffd.core.errors import UserError
from sniffd.history.rows import DAY_SECONDS, NEVER
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings.room import RoomSettings

log = logging.getLogger(__name__)

MAX_DAYS = 3660
_LONG_GAP_SECONDS = 14 * DAY_SECONDS
_STRAY_SECONDS = 3600


class Period(NamedTuple):
    """In Unix seconds. It includes its start, and not its end."""

    start: int
    end: int

    def in_words(self, room: RoomSettings) -> str:
        return f"from {room.local(self.start):%Y-%m-%d %H:%M} to {room.local(self.end):%Y-%m-%d %H:%M}"

    def days(self, room: RoomSettings) -> tuple[date, date]:
        """The first and the last."""
        return room.local(self.start).date(), room.local(self.end - 1).date()

    def before(self, room: RoomSettings) -> "Period":
        """As many whole months earlier or else, so that the weekdays match, whole weeks."""
        start, end = (room.local(bound).replace(tzinfo=None) for bound in self)
        if all(bound == datetime(bound.year, bound.month, 1) for bound in (start, end)):
            first, last = (12 * bound.year + bound.month - 1 for bound in (start, end))
            year, month = divmod(2 * first - last, 12)
            return Period(room.midnight(date(year, month + 1, 1)), self.start)
        shift = timedelta(weeks=-((start - end) // timedelta(weeks=1)))
        return Period._make(
            round((bound - shift).replace(tzinfo=room.zone).timestamp()) for bound in (start, end)
        )


def choose_period(rooms: Sequence[RoomCounts], typed_start: str | None, typed_end: str | None) -> Period:
    """Without a start or an end, it has the whole of the first day with a count, or of the last."""
    room, name = rooms[0].calendar.latest, rooms[0].name if len(rooms) == 1 else "the history"
    start, end = (
        parse_bound(typed_start, room.zone, is_end=False),
        parse_bound(typed_end, room.zone, is_end=True),
    )
    if start is None or end is None:
        if not (days := [day for stored in rooms for day in counted_days(stored)]):
            raise UserError(f"{name} has no counts yet; a daemon saves them every few minutes")
        whole = Period(room.midnight(min(days)), room.midnight(max(days) + timedelta(1)))
        if (start or 0) >= whole.end or (end is not None and end <= whole.start):
            raise UserError(f"{name} has counts only from {min(days)} to {max(days)}")
        start, end = whole.start if start is None else start, whole.end if end is None else end
    period = Period(start, end)
    if start >= end:
        raise UserError(f"{name}: there is no time {period.in_words(room)}; check its start and its end")
    if end - start > MAX_DAYS * DAY_SECONDS:
        raise UserError(
            f"{name}: {period.in_words(room)} is over {MAX_DAYS:,} days; "
            "choose a later start or an earlier end"
        )
    return period


def earlier_period(
    room: RoomCounts, period: Period, typed_start: str | None, typed_end: str | None
) -> Period:
    """The one to compare with. By default it is as long as `period`, and just before it."""
    settings = room.calendar.latest
    if typed_start and typed_end:
        return choose_period([room], typed_start, typed_end)
    if typed_end:
        raise UserError("the period to compare with has an end, but no start; give both")
    if (start := parse_bound(typed_start, settings.zone, is_end=False)) is None:
        return period.before(settings)
    length = settings.local(period.end).replace(tzinfo=None) - settings.local(period.start).replace(
        tzinfo=None
    )
    return Period(start, round((settings.local(start) + length).timestamp()))


def end_of_the_past(rooms: Sequence[RoomCounts], now: float) -> int:
    """Time that is still to come is not missing. Counts from later than `now` show it to be wrong."""
    ticks = [room.history.next_interval(last) for room in rooms if (last := room.history.last_time())]
    if any(time > now for time, _ in filter(None, ticks)):
        return NEVER
    return max([int(now), *(time + seconds for time, seconds in filter(None, ticks))])


def counted_days(stored: RoomCounts) -> list[date]:
    """In order. What a wrong clock left long before or after the rest is not among them."""
    room, history = stored.calendar.latest, stored.history
    runs: list[list[date]] = []
    start = 0
    while (found := history.next_time(start)) is not None:
        if not runs or found - start > _LONG_GAP_SECONDS:
            runs.append([])
        runs[-1].append(day := room.local(found).date())
        start = max(room.midnight(day + timedelta(1)), found + 1)
    if len(runs) < 2:
        return runs[0] if runs else []
    periods = [Period(room.midnight(run[0]), room.midnight(run[-1] + timedelta(1))) for run in runs]
    seconds = [history.counted_seconds(*period, most_ticks=10 * _STRAY_SECONDS) for period in periods]

    lasting = [at for at in range(len(runs)) if seconds[at] > min(_STRAY_SECONDS, max(seconds) / 10)]
    sound = [at for at in lasting if periods[at].start < time.time() + _LONG_GAP_SECONDS] or lasting or [0]
    for run in runs[: sound[0]] + runs[sound[-1] + 1 :]:
        log.warning(
            "%s has some counts on %s, far from the rest, as from a wrong clock; "
            "--from and --to can include them",
            stored.name,
            run[0],
        )
    return [day for run in runs[sound[0] : sound[-1] + 1] for day in run]


def parse_bound(text: str | None, zone: tzinfo | None, *, is_end: bool, name: str = "") -> int | None:
    """A month, a day or a moment. As an end, a month or a day is included. Errors call it by `name`."""
    if text is None:
        return None
    bound, text = name or ("the end" if is_end else "the start"), text.strip()
    is_month = bool(re.fullmatch(r"\d{4}-\d\d?", text))
    moment = None if is_month else _unambiguous(text, bound)
    if moment:
        if (seconds := unix_time(moment, zone)) is None:
            raise UserError(f"{bound} {text}: the clocks change then; add its offset, like +01:00")
        return round(seconds)
    if not (day := _unambiguous(f"{text}{'-01' if is_month else ''} 00:00", bound)):
        raise UserError(
            f"{bound} {text[:40]!r} is no time; write it like 2025-03, 2025-03-13 or 2025-03-13T09:30"
        )
    if is_end:
        day = (day + timedelta(31)).replace(day=1) if is_month else day + timedelta(1)
    return round(day.replace(tzinfo=zone).timestamp())


def _unambiguous(text: str, bound: str) -> datetime | None:
    readings = {moment for day_first in (True, False) if (moment := parse_time(text[:80], day_first))}
    if len(readings) > 1:
        one, other = sorted(readings)
        raise UserError(
            f"{bound} may be {one:%d %B} or {other:%d %B}; write the year first, like {one:%Y-%m-%d}"
        )
    return next(iter(readings), None)
