"""All that visitors learn of a room. The pages and the JSON are made from this, and never see a count."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple

from sniffd.core.reasons import Reason
from sniffd.outputs.status import SourceKind, Status
from sniffd.settings.opening_hours import WEEKDAYS
from sniffd.settings.room import RoomSettings
from sniffd.settings.rooms import check_left_out
from sniffd.web.public.levels import Busyness, Level, blurred
from sniffd.web.public.outlook import HalfHour, expected_today, outlook

Reader = Callable[[], Status]
_DAYS_SEARCHED = 366


class PublicRoom(NamedTuple):
    id: str  # as in fusion.rooms; empty for a daemon's only room
    name: str
    floor: str | None
    capacity: int | None
    source: SourceKind
    level: Level
    share: float | None
    opens: datetime | None  # while it is closed
    sentence: str | None
    today: tuple[HalfHour, ...]
    half_hour: datetime  # the start of the present one

    @classmethod
    def of(cls, status: Status) -> "PublicRoom":
        room = status.settings.room
        now, (level, share), today = room.local(status.now), _busyness(status), expected_today(status)
        opens = _next_opening(room, now) if level is Level.CLOSED else None
        sentence = _when_it_opens(opens, now) if opens else outlook(today, status.now, level)
        half_hour = now.replace(minute=now.minute // 30 * 30, second=0)
        return cls(
            status.name,
            status.title,
            room.floor,
            room.capacity,
            status.source,
            level,
            share,
            opens,
            sentence,
            today,
            half_hour,
        )

    def without_count(self) -> "PublicRoom":
        return self._replace(level=Level.UNKNOWN, share=None, opens=None, sentence=None, today=())


def is_left_out(status: Status, names: Iterable[str]) -> bool:
    return any(name.casefold() in (status.name.casefold(), status.title.casefold()) for name in names)


def shown_rooms(readers: Sequence[Reader]) -> list[Reader]:
    statuses = [read() for read in readers]
    check_left_out({status.name: status.settings for status in statuses})
    names = [name for status in statuses for name in status.settings.public.leave_out]
    return [read for read, status in zip(readers, statuses, strict=True) if not is_left_out(status, names)]


def _busyness(status: Status) -> Busyness:
    room, tick = status.settings.room, status.tick
    if room.is_open(status.now) is False:
        return Busyness(Level.CLOSED)
    if tick is None:
        return Busyness(Level.UNKNOWN)
    busyness = blurred(getattr(tick, tick.unit), tick.unit, room.capacity)
    # The count rises while the window fills, so only "full" is certain by then.
    too_early = busyness.level is not Level.FULL and Reason.PARTIAL_WINDOW in tick.warnings
    return Busyness(Level.UNKNOWN) if too_early else busyness


def _next_opening(room: RoomSettings, now: datetime) -> datetime | None:
    for day in (now.date() + timedelta(ahead) for ahead in range(_DAYS_SEARCHED)):
        for minute, _ in room.open_periods(day):
            opens = datetime.combine(day, time(*divmod(minute, 60)), room.zone).timestamp()
            if opens > now.timestamp():
                return room.local(opens)
    return None


def _when_it_opens(opens: datetime, now: datetime) -> str:
    days = (opens.date() - now.date()).days
    date = WEEKDAYS[opens.weekday()] if days < 7 else f"{opens.day} {opens:%B}"
    day = {0: "", 1: "tomorrow "}.get(days, f"on {date} ")
    return f"Opens {day}at {opens:%H:%M}"
