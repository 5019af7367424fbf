"""An owner's changes to the rooms' calendars. What holds today is changed in the settings too."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

from pydantic import ValidationError

from sniffd.core.errors import SettingsError, UserError
from sniffd.daemon.room import Room
from sniffd.daemon.room.reading import reading_rooms
from sniffd.daemon.site import Site
from sniffd.history.calendar import DATE_LISTS, RULES, Calendar, Entry, Setting, dates_of, listed_in
from sniffd.settings.room import RoomSettings
from sniffd.settings.validation import plain_message


class Calendars:
    """Of the one room with this name or, without a name, of all that the site has and had."""

    def __init__(self, site: Site, rooms: Sequence[Room], name: str) -> None:
        self._site, self._rooms, self._name = site, rooms, name

    def read(self) -> dict[str, Calendar]:
        with reading_rooms(self._rooms, with_former=not self._name) as rooms:
            return {room.history.room_name: room.calendar for room in rooms}

    def set_rule(self, setting: Setting, typed: str, also_for_the_past: bool) -> None:
        """In the building's calendar, a room that has a value of its own keeps it."""
        before, value, (now, today) = self.read(), _checked(setting, typed), self._now()
        if (value or None) != (self._present(setting) or None):
            self._site.change({f"room.{setting}": _for_the_page(value)}, self._name)
        value = self._present(setting)  # a room that is left without one has the building's
        new = Entry(setting=setting, value=value, since=date.min if also_for_the_past else today, entered=now)

        def changed(calendar: Calendar) -> Calendar:
            earlier = calendar.entries_of(setting) or [Entry(setting=setting, value=None)]
            return calendar.with_entries(
                setting, [*(each for each in earlier if each.since < new.since), new]
            )

        following = (room.name for room in self._rooms if getattr(room.settings.room, setting) == value)
        self._write({name: before[name] for name in following}, changed)

    def correct(self, key: str, typed: str, since: date | None, remove: bool) -> None:
        """The entry with this key, in every room that has it."""
        before, (_, today) = self.read(), self._now()
        found = {name: each for name, own in before.items() for each in own.entries if each.key == key}
        if not found:
            raise UserError("the calendar has changed meanwhile; load the page again")
        old = next(iter(found.values()))
        new = [] if remove else _corrected(old, typed, since, today)
        if old.setting in DATE_LISTS and old.listed:
            self._change_list(old, new, [room for room in self._rooms if room.name in found])

        def changed(calendar: Calendar) -> Calendar:
            others = [each for each in calendar.entries_of(old.setting) if each.key != key]
            if old.setting in DATE_LISTS:
                return calendar.with_entries(old.setting, others + new)
            if any(each.since == other.since for each in new for other in others):
                raise SettingsError.of({"since": "another entry begins on that day; remove one of the two"})
            first, *later = sorted(others + new, key=lambda each: each.since) or [old]
            result = calendar.with_entries(
                old.setting, [first.model_copy(update={"since": date.min}), *later]
            )
            if result.entries_of(old.setting)[-1].value != calendar.entries_of(old.setting)[-1].value:
                raise UserError("that would change what holds today; here only the past is corrected")
            return result

        self._write({name: before[name] for name in found}, changed)

    def _change_list(self, old: Entry, new: Sequence[Entry], rooms: Sequence[Room]) -> None:
        site, name = self._site, f"room.{old.setting}"
        on_page = {room.name: site.page.rooms.get(room.name, {}) for room in rooms if room.name}
        for level, values in (on_page | ({} if self._name else {"": site.page.settings})).items():
            own = RoomSettings.model_validate({old.setting: values.get(name) or ()})
            if old.value in (lines := [each.value for each in listed_in(own)]):
                lines[lines.index(old.value) : lines.index(old.value) + 1] = [each.value for each in new]
                site.change({name: [*map(str, lines)] or None}, level)
        still_listed = any(
            each.value == old.value for room in rooms for each in listed_in(room.settings.room)
        )
        if still_listed and old.value not in [each.value for each in new]:
            where = "the building's settings, or a settings file," if self._name else "a settings file"
            raise UserError(f"{where} has this entry; correct it there")

    def _present(self, setting: Setting) -> Any:
        return getattr(
            (self._site.by_room()[self._name] if self._name else self._site.settings).room, setting
        )

    def _now(self) -> tuple[int, date]:
        room = self._rooms[0]
        with room.store.reading() as history:
            return (now := room.store.now(history)), room.settings.room.local(now).date()

    def _write(self, calendars: Mapping[str, Calendar], change: Callable[[Calendar], Calendar]) -> None:
        with self._rooms[0].store.writing() as history, history.database.transaction():
            for name, calendar in calendars.items():
                history.of_room(name).put_calendar(change(calendar))


def _corrected(old: Entry, typed: str, since: date | None, today: date) -> list[Entry]:
    if old.setting in DATE_LISTS:
        room = RoomSettings.model_construct(**{old.setting: _checked(old.setting, typed)})
        new = [old.model_copy(update={"value": each.value}) for each in listed_in(room)]
        if not old.listed and any(dates_of(each).last >= today for each in new):
            raise SettingsError.of(
                {"value": "this entry is for days that have passed; add others under Settings"}
            )
        return new
    if since and since > max(today, old.since):
        raise SettingsError.of({"since": "that day is still to come; choose today or an earlier one"})
    value = _checked(old.setting, typed) if old.setting in RULES else old.value
    return [old.model_copy(update={"value": value, "since": since or old.since})]


def _checked(setting: Setting, typed: str) -> Any:
    values = {setting: typed.strip().splitlines() if setting == "opening_hours" else typed.strip()}
    try:
        return getattr(RoomSettings.model_validate(values if typed.strip() else {}), setting)
    except ValidationError as error:
        raise SettingsError.of({"value": plain_message(error.errors()[0])}) from None


def _for_the_page(value: Any) -> Any:
    return list(value) or None if isinstance(value, tuple) else value
