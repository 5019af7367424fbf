"""A room's settings over time, so that new opening hours or a new capacity do not rewrite the past."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Self

from sniffd.settings.opening_hours import Periods, midnight_to_midnight, read_literally, read_week
from sniffd.settings.room import RoomSettings, machine_timezone

_LASTING = {"name", "floor", "timezone"}
_DATED = {"capacity", "opening_hours", "special_hours", "closed"}


@dataclass(frozen=True)
class Timeline:
    # From each day on, in order. The first day is date.min.
    versions: Mapping[date, RoomSettings]
    # As they were typed, if they were stored before hours with two meanings were refused.
    unclear_hours: tuple[str, ...] = ()

    @classmethod
    def from_records(cls, records: Mapping[str, Any]) -> Self:
        stored = {name: value for name, value in records.items() if name in _LASTING | _DATED}
        unclear = tuple(RoomSettings.model_construct(**stored).opening_hours)
        try:
            read_week(unclear)
            unclear = ()
        except ValueError:
            stored["opening_hours"] = read_literally(unclear)
        room = RoomSettings(**stored)
        versions = {
            date.fromisoformat(day): RoomSettings(**stored | values)
            for day, values in records.get("changes", {}).items()
        }
        return cls(versions or {date.min: room}, unclear)

    def to_records(self) -> dict[str, object]:
        changes = {str(day): room.model_dump(include=_DATED) for day, room in self.versions.items()}
        return self.latest.model_dump(include=_LASTING | _DATED) | {"changes": changes}

    @property
    def latest(self) -> RoomSettings:
        return self.versions[max(self.versions)]

    def on(self, day: date) -> RoomSettings:
        """The settings that held then."""
        return self._with_later_dates[self._in_force(day)]

    def open_on(self, day: date) -> tuple[Periods, int | None]:
        """The opening hours of that day, and the capacity. A report asks for each day several times."""
        if day not in self._open_days:
            hours = (self.on(each).hours_on(each) for each in (day - timedelta(1), day))
            self._open_days[day] = midnight_to_midnight(*hours), self.on(day).capacity
        return self._open_days[day]

    def is_open(self, time: float) -> bool | None:
        local = self.latest.local(time)
        if self.on(local.date()).is_open(time) is None:
            return None
        minute = 60 * local.hour + local.minute
        return any(opens <= minute < closes for opens, closes in self.open_on(local.date())[0])

    def overridden(self, values: Mapping[str, object]) -> Self:
        """With these values at all times. They are not checked."""
        versions = {day: room.model_copy(update=values) for day, room in self.versions.items()}
        return type(self)(versions, () if "opening_hours" in values else self.unclear_hours)

    def filled_in(self, room: RoomSettings) -> Self:
        """What is set for the first time also serves the past."""
        known = {name for name in _LASTING | _DATED for each in self.versions.values() if getattr(each, name)}
        known -= {"opening_hours"} if self.unclear_hours and room.opening_hours else set()
        values = {"timezone": machine_timezone()} | room.model_dump(exclude_defaults=True)
        return self.overridden({name: values[name] for name in (_LASTING | _DATED) - known if name in values})

    def changed(self, room: RoomSettings, since: int, until: int | None = None) -> Self:
        """With these settings from the day of `since`: for good, or up to and with the day of `until`."""
        lasting = room.model_dump(include=_LASTING)
        lasting["timezone"] = room.timezone or machine_timezone() or self.latest.timezone
        before = self.filled_in(room).overridden(lasting)
        first = before.latest.local(since).date()
        versions = {day: each for day, each in before.versions.items() if day < first}
        versions[first] = before.latest.model_copy(update=room.model_dump(include=_DATED))
        if until is not None:
            after = before.latest.local(until).date() + timedelta(1)
            versions[after] = before.versions[before._in_force(after)]
            versions |= {day: each for day, each in before.versions.items() if day > after}
        dumps = [None, *(each.model_dump() for each in versions.values())]
        return type(self)(
            {day: each for at, (day, each) in enumerate(versions.items()) if dumps[at] != dumps[at + 1]}
        )

    def _in_force(self, day: date) -> date:
        days = list(self.versions)
        return days[bisect_right(days, day) - 1]

    @cached_property
    def _open_days(self) -> dict[date, tuple[Periods, int | None]]:
        return {}

    @cached_property
    def _with_later_dates(self) -> dict[date, RoomSettings]:
        """A closure or a vacation is often typed after it began, so the latest dates hold at all times."""
        return {
            day: room.model_copy(
                update={
                    name: tuple(dict.fromkeys(getattr(self.latest, name) + getattr(room, name)))
                    for name in ("closed", "special_hours")
                }
            )
            for day, room in self.versions.items()
        }
