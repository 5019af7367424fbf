"""Sums a history up by hour, day or weekday, in the room's time zone and within its opening hours."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import cache
from itertools import groupby
from typing import TypeVar

from sniffd.errors import UserError
from sniffd.history.file import DAY_SECONDS, History
from sniffd.history.sums import Span, Summary, summed
from sniffd.settings.opening_hours import WEEKDAYS, minute_of_week, open_minutes
from sniffd.settings.room import RoomSettings

MAX_DAYS = 3660
Key = TypeVar("Key", bound=Hashable)


class By(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEKDAY = "weekday"


@dataclass(frozen=True)
class Report:
    name: str
    room: RoomSettings
    start: int
    end: int
    hours: Sequence[Summary]  # in order; an hour is in several parts if the room closes and opens within it

    @property
    def total(self) -> Summary:
        return summed(self.hours)

    def rows(self, by: By) -> list[Summary]:
        if by is By.HOUR:  # the offset tells apart the hour that is repeated when the clocks go back
            return list(self.grouped(lambda start: start.isoformat()).values())
        if by is By.DAY:
            days = self.grouped(datetime.date).values()
            return [row._replace(start=self.room.local(_midnight(row.start, self.room))) for row in days]
        return [row for _, row in sorted(self.grouped(datetime.weekday).items())]

    def grouped(self, key: Callable[[datetime], Key]) -> dict[Key, Summary]:
        groups = defaultdict(list)
        for hour in self.hours:
            groups[key(hour.start)].append(hour)
        return {name: summed(hours) for name, hours in groups.items()}


def label(row: Summary, by: By) -> str:
    if by is By.WEEKDAY:
        return WEEKDAYS[row.start.weekday()]
    return f"{row.start:%a %Y-%m-%d %H:%M}" if by is By.HOUR else f"{row.start:%a %Y-%m-%d}"


def make_report(
    history: History, name: str, room: RoomSettings, start: int | None, end: int | None
) -> Report:
    """Without a start or an end, it has the whole of the first day with a count, or of the last."""
    if start is None or end is None:
        if (span := history.span()) is None:
            raise UserError(f"{name} has no counts yet; a daemon saves them every few minutes")
        first, last = map(room.local, span)
        if (start or 0) > span[1] or (end is not None and end <= span[0]):
            raise UserError(f"{name} has counts only from {first:%Y-%m-%d} to {last:%Y-%m-%d}")
        start = _midnight(first, room) if start is None else start
        end = _midnight(last, room, days_later=1) if end is None else end
    period = f"from {room.local(start):%Y-%m-%d %H:%M} to {room.local(end):%Y-%m-%d %H:%M}"
    if start >= end:
        raise UserError(f"{name}: there is no time {period}; check its start and its end")
    if end - start > MAX_DAYS * DAY_SECONDS:
        raise UserError(f"{name}: {period} is over {MAX_DAYS:,} days; choose a later start or an earlier end")
    if not (hours := history.summaries(list(_open_spans(room, start, end)))):
        raise UserError(f"{name} is closed {period}; choose other times, or other opening hours")
    return Report(name, room, start, end, hours)


def _midnight(moment: datetime, room: RoomSettings, days_later: int = 0) -> int:
    return round(datetime.combine(moment.date() + timedelta(days_later), time(), room.zone).timestamp())


def _open_spans(room: RoomSettings, start: int, end: int) -> Iterator[Span]:
    """It steps in Unix time, so a day may have 23 hours or 25."""
    while start < end:
        local = room.local(start)
        hour, hour_start = local.replace(minute=0, second=0), start - 60 * local.minute - local.second
        for opens, closes in _open_parts(room.opening_hours, minute_of_week(hour)):
            if (since := max(hour_start + opens, start)) < (until := min(hour_start + closes, end)):
                yield Span(hour, since, until)
        start = hour_start + 3600


@cache
def _open_parts(opening_hours: tuple[str, ...], first_minute: int) -> list[tuple[int, int]]:
    """Of one hour of the week, in seconds from its start."""
    opened = open_minutes(opening_hours)
    runs = groupby(range(60), lambda minute: first_minute + minute in opened)
    parts = [list(minutes) for is_open, minutes in runs if is_open]
    return [(60 * part[0], 60 * (part[-1] + 1)) for part in parts]
