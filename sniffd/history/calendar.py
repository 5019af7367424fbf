"""A room's calendar: its hours, capacity and special dates over time, and the days on which it was in use.

It changes only where a user has changed something: in the settings, or on the calendar's page.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel

from sniffd.settings.dates import Dates, closed_dates, dated_hours, split_at_dates
from sniffd.settings.opening_hours import Periods, midnight_to_midnight, read_literally, read_week
from sniffd.settings.room import RoomSettings, machine_timezone

Setting = Literal["opening_hours", "capacity", "in_use", "closed", "special_hours"]
IDENTITY = ("name", "floor", "timezone")  # these hold at all times
RULES: tuple[Setting, ...] = ("opening_hours", "capacity")  # a value holds until the next
DATE_LISTS: tuple[Setting, ...] = ("closed", "special_hours")  # each entry names its own days


class Entry(BaseModel, frozen=True):
    """A value of a rule or of `in_use`, or one line of a list of dates."""

    setting: Setting
    value: bool | int | str | tuple[str, ...] | None
    since: date = date.min
    entered: int = 0  # in Unix seconds, or 0 if that is not known
    listed: bool = True  # false for dates that have passed, and have left the settings

    @property
    def key(self) -> str:
        """The same in every room that has this entry."""
        return self.model_dump_json(exclude={"entered"})


@dataclass(frozen=True)
class Calendar:
    name: str | None = None
    floor: str | None = None
    timezone: str | None = None
    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, room: RoomSettings) -> Self:
        """With these settings at all times."""
        return cls().overridden(room.model_dump())

    def entries_of(self, setting: Setting) -> list[Entry]:
        return sorted(
            (entry for entry in self.entries if entry.setting == setting), key=lambda each: each.since
        )

    def with_entries(self, setting: Setting, entries: Iterable[Entry]) -> Self:
        """In place of all of that setting. One that changes nothing is left out."""
        kept: list[Entry] = []
        for entry in sorted(entries, key=lambda each: each.since):
            if entry.value not in [each.value for each in (kept if setting in DATE_LISTS else kept[-1:])]:
                kept.append(entry)
        others = [entry for entry in self.entries if entry.setting != setting]
        return replace(self, entries=tuple(sorted(others + kept, key=lambda each: each.setting)))

    @cached_property
    def latest(self) -> RoomSettings:
        """As the settings last had it."""
        return self._settings(date.max, [entry for entry in self.entries if entry.listed])

    def on(self, day: date) -> RoomSettings:
        """What held then."""
        days, rooms = self._versions
        return rooms[bisect_right(days, day) - 1]

    def in_use(self, day: date) -> bool:
        return self._value("in_use", day) is not False

    def in_use_between(self, first: date, last: date) -> bool:
        return self.in_use(first) or any(
            each.value and first < each.since <= last for each in self._rules["in_use"]
        )

    def changes_between(self, first: date, last: date) -> bool:
        return any(first < entry.since <= last for entry in self.entries)

    def open_on(self, day: date) -> tuple[Periods, int | None]:
        """The open periods from midnight to midnight, and the capacity."""
        if not self.in_use(day):
            return (), 0
        hours = (self.on(each).hours_on(each) for each in (day - timedelta(1), day))
        return midnight_to_midnight(*hours), self.on(day).capacity

    def is_open(self, time: float) -> bool | None:
        """None where nothing is set about that."""
        local = self.latest.local(time)
        if self.on(local.date()).is_open(time) is None:
            return None
        minute = 60 * local.hour + local.minute
        return any(opens <= minute < closes for opens, closes in self.open_on(local.date())[0])

    @property
    def unclear_hours(self) -> Any:
        """The latest as they were typed, if they are from before hours with two meanings were refused."""
        typed = self._value("opening_hours", date.max) or ()
        return () if typed == self.latest.opening_hours else typed

    def overridden(self, values: Mapping[str, Any]) -> Self:
        """With these values at all times. They are not checked."""
        calendar = replace(self, **{name: values[name] for name in IDENTITY if name in values})
        listed = listed_in(RoomSettings.model_construct(**values))
        for setting in (each for each in (*RULES, *DATE_LISTS) if each in values):
            if setting in RULES:
                calendar = calendar.with_entries(setting, [Entry(setting=setting, value=values[setting])])
            else:
                calendar = calendar.with_entries(
                    setting, (each for each in listed if each.setting == setting)
                )
        return calendar

    def following(self, room: RoomSettings, now: int) -> Self:
        """With what a daemon's settings have changed since they were last seen."""
        zone = room.timezone or machine_timezone() or self.timezone
        calendar = replace(self, name=room.name, floor=room.floor, timezone=zone)
        for setting in RULES:
            calendar = calendar._changed(setting, getattr(room, setting), now)
        for setting in DATE_LISTS:
            calendar = calendar._with_list(setting, room, now)
        return calendar

    def taken_into_use(self, now: int) -> Self:
        """For a room that its hub has. One that is new, or back, is in use from today."""
        *earlier, last = self.entries_of("in_use") or [Entry(setting="in_use", value=True)]
        if not last.value and last.since < self._day(now):
            earlier, last = [*earlier, last], Entry(setting="in_use", value=True, since=self._day(now))
        elif not last.value:
            last = earlier.pop() if earlier else Entry(setting="in_use", value=True)
        seen = last.model_copy(update={"entered": last.entered or now})
        return self.with_entries("in_use", [*earlier, seen])

    def retired(self, now: int, last_tick: int | None) -> Self:
        """For a room that its hub no longer has. If no hub was seen to have it, it ended with its counts."""
        use = self.entries_of("in_use") or [Entry(setting="in_use", value=True)]
        if not use[-1].value:
            return self
        since = max(self._day(now if use[-1].entered else last_tick or 0), use[-1].since) + timedelta(1)
        return self.with_entries(
            "in_use", [*use, Entry(setting="in_use", value=False, since=since, entered=now)]
        )

    def replaying(self, room: RoomSettings, first: int | None, last: int | None) -> Self:
        """A replay changes only what its settings name, from its first tick on and up to `last`, if given."""
        values = room.model_dump(exclude_unset=True)
        first_time = {name: value for name, value in values.items() if value and not self._is_set(name)}
        calendar = self.overridden({"timezone": self.timezone or machine_timezone()} | first_time)
        if first is None or (self.name and not room.name):  # it may be of another room
            return calendar
        calendar = calendar.overridden({name: values[name] for name in IDENTITY if values.get(name)})
        since, after = calendar._day(first), calendar._day(last) + timedelta(1) if last else date.max
        for setting in (each for each in RULES if each in values):
            entries = [entry for entry in calendar._whole(setting) if not since <= entry.since <= after]
            entries.append(Entry(setting=setting, value=values[setting], since=since))
            if last:
                entries.append(Entry(setting=setting, value=calendar._value(setting, after), since=after))
            calendar = calendar.with_entries(setting, entries)
        for setting in DATE_LISTS:
            known = [entry.value for entry in calendar.entries_of(setting)]
            new = [each for each in listed_in(room) if each.setting == setting and each.value not in known]
            others = [entry for entry in calendar.entries_of(setting) if not _is_corrected(entry, new)]
            calendar = calendar.with_entries(setting, others + new)
        return calendar

    def moved(self, start: int, end: int, seconds: int) -> Self:
        """For what was entered between these times of a clock that was wrong by that much."""

        def move(entry: Entry) -> Entry:
            if not start <= entry.entered < end:
                return entry
            days = self._day(entry.entered + seconds) - self._day(entry.entered)
            since = entry.since + days if entry.since >= self._day(entry.entered) else entry.since
            return entry.model_copy(update={"entered": entry.entered + seconds, "since": since})

        return replace(self, entries=tuple(map(move, self.entries)))

    def _changed(self, setting: Setting, value: Any, now: int) -> Self:
        """From today on. A first value also serves the past, and one of the same day corrects the last."""
        *earlier, last = self._whole(setting)
        if (value or None) == (last.value or None):
            return self
        since = max(self._day(now), last.since)
        if not self._is_set(setting) and value:
            earlier, since = [], date.min
        elif last.entered and self._day(last.entered) == self._day(now):
            since = last.since
        elif last.since < since:
            earlier.append(last)
        return self.with_entries(
            setting, [*earlier, Entry(setting=setting, value=value, since=since, entered=now)]
        )

    def _with_list(self, setting: Setting, room: RoomSettings, now: int) -> Self:
        """Dates that were set in time may leave the settings once they have passed, and still hold."""
        known = {entry.value: entry for entry in self.entries_of(setting)}
        typed = [entry for entry in listed_in(room) if entry.setting == setting]
        new = [entry for entry in typed if entry.value not in known]
        listed = [
            known.pop(entry.value, entry.model_copy(update={"entered": now})).model_copy(
                update={"listed": True}
            )
            for entry in typed
        ]
        passed = [
            entry.model_copy(update={"listed": False})
            for entry in known.values()
            if not entry.listed
            or (
                self._day(entry.entered) <= dates_of(entry).last < self._day(now)
                and not _is_corrected(entry, new)
            )
        ]
        return self.with_entries(setting, listed + passed)

    def _is_set(self, name: str) -> bool:
        if name in IDENTITY:
            return bool(getattr(self, name))
        is_unclear = name == "opening_hours" and self.unclear_hours
        return not is_unclear and any(entry.value for entry in self.entries if entry.setting == name)

    def _whole(self, setting: Setting) -> list[Entry]:
        """A rule's entries, of which there is at least one."""
        return self.entries_of(setting) or [Entry(setting=setting, value=None)]

    def _day(self, time: int) -> date:
        return self.latest.local(time).date()

    def _value(self, setting: Setting, day: date) -> Any:
        return next((entry.value for entry in self._rules[setting] if entry.since <= day), None)

    @cached_property
    def _rules(self) -> dict[Setting, list[Entry]]:
        """The latest first."""
        return {setting: self.entries_of(setting)[::-1] for setting in (*RULES, "in_use")}

    @cached_property
    def _versions(self) -> tuple[list[date], list[RoomSettings]]:
        days = sorted({date.min, *(entry.since for entry in self.entries)})
        return days, [self._settings(day, self.entries) for day in days]

    def _settings(self, day: date, entries: Iterable[Entry]) -> RoomSettings:
        hours = self._value("opening_hours", day) or ()
        try:
            read_week(hours)
        except ValueError:
            hours = read_literally(hours)
        values = {name: getattr(self, name) for name in IDENTITY}
        values |= {name: tuple(each.value for each in entries if each.setting == name) for name in DATE_LISTS}
        return RoomSettings.model_construct(
            capacity=self._value("capacity", day), opening_hours=hours, **values
        )


def listed_in(room: RoomSettings) -> list[Entry]:
    closed = [Entry(setting="closed", value=part) for line in room.closed for part in split_at_dates(line)]
    return closed + [Entry(setting="special_hours", value=line) for line in room.special_hours]


def dates_of(entry: Entry) -> Dates:
    line = (str(entry.value),)
    return closed_dates(line)[0] if entry.setting == "closed" else dated_hours(line)[0][0]


def _is_corrected(entry: Entry, new: Iterable[Entry]) -> bool:
    return any(dates_of(entry).meet(*dates_of(other)) for other in new)
