"""The page that shows the calendar as reports use it, and takes corrections. Also the machine's clock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import zip_longest
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.daemon.accounts import Right
from sniffd.daemon.calendars import Calendars
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.history import clock
from sniffd.history.calendar import DATE_LISTS, RULES, Calendar, Entry, Setting, dates_of
from sniffd.settings.rooms import room_title
from sniffd.web.access import read_change
from sniffd.web.staff.layout import NO_STORE, form_page, refusals_as_pages


class _Rule(BaseModel):
    setting: Literal["opening_hours", "capacity"]
    value: str = Field(max_length=2000)
    also_for_the_past: bool


class _Correction(BaseModel):
    key: str
    value: str = Field("", max_length=2000)
    since: date | None = Field(None, ge=date(2000, 1, 1))
    remove: bool = False


class Line(NamedTuple):
    entry: Entry
    last_day: date | None  # None if it still holds in any room
    rooms: list[str]  # empty if it is the same for all


def calendar_routes(site: Site, rooms: Sequence[Room], name: str = "", prefix: str = "") -> list[Route]:
    """For the whole site, or for the one of a hub's rooms that has this name."""

    def calendars() -> Calendars:
        if not (rooms and rooms[0].store.path):
            raise UserError("there is no calendar, since there is no room with a history yet")
        return Calendars(site, rooms, name)

    def page(request: Request) -> Response:
        read, settings = calendars().read(), site.by_room()[name] if name else site.settings
        return form_page(
            request,
            "calendar",
            ["calendar.js"],
            title="The building" if site.is_hub and not name else room_title(name, settings),
            is_building=site.is_hub and not name,
            room=settings.room,
            inherited_hours=site.settings.room.opening_hours if name else (),
            fixed=site.fixed(name)
            if site.folder
            else dict.fromkeys(map("room.{}".format, RULES), "the settings"),
            lines=partial(_lines, read),
            always=date.min,
        )

    def set_rule(request: Request) -> Response:
        example = '{"setting": "capacity", "value": "24", "also_for_the_past": false}'
        rule = read_change(request, Right.CHANGE_SETTINGS, _Rule, example)
        calendars().set_rule(rule.setting, rule.value, rule.also_for_the_past)
        return JSONResponse({})

    def correct(request: Request) -> Response:
        example = '{"key": KEY, "value": TEXT, "since": DAY}, with a day from 2000 on'
        body = read_change(request, Right.CHANGE_SETTINGS, _Correction, example)
        calendars().correct(body.key, body.value, body.since, body.remove)
        return JSONResponse({})

    return [
        Route(f"{prefix}/calendar", refusals_as_pages(page)),
        Route(f"{prefix}/calendar/rule", set_rule, methods=["POST"]),
        Route(f"{prefix}/calendar/correct", correct, methods=["POST"]),
        Route(f"{prefix}/clock.json", partial(_clock, rooms)),
    ]


def _lines(calendars: Mapping[str, Calendar], setting: Setting) -> list[Line]:
    """Each entry once, with the rooms that have it. The latest come first."""
    found = defaultdict(list)
    for name, calendar in calendars.items():
        entries = calendar.entries_of(setting)
        for entry, following in zip_longest(entries, entries[1:]):
            last_day = following.since - timedelta(1) if following and setting not in DATE_LISTS else None
            found[entry.key].append((entry, last_day, calendar.name or name))
    lines = []
    for same in found.values():
        entries, last_days, titles = map(list, zip(*same, strict=True))
        last_day = max(last_days) if all(last_days) else None
        lines.append(Line(entries[0], last_day, titles if len(titles) < len(calendars) else []))
    return sorted(lines, key=lambda line: _first_day(line.entry), reverse=True)


def _first_day(entry: Entry) -> date:
    return dates_of(entry).first if entry.setting in DATE_LISTS else entry.since


def _clock(rooms: Sequence[Room], _: Request) -> Response:
    now = clock.read_clock()
    in_doubt = not now.synchronised and all(room.live for room in rooms)
    return JSONResponse({"time": now.time, "in_doubt": in_doubt}, headers=NO_STORE)
