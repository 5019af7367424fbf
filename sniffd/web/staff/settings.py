"""The settings page and the set-up, which share their forms."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from zoneinfo import available_timezones

from pydantic import BaseModel, JsonValue, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.own_address import is_loopback
from sniffd.core.user_files import certificates_in, read_secret
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.scrape_job import ScrapeJob, scrape_job
from sniffd.settings import Settings
from sniffd.settings.mqtt import MqttSettings
from sniffd.settings.opening_hours import WEEKDAYS, in_words, read_week
from sniffd.settings.page import Place
from sniffd.settings.room import RoomSettings, machine_timezone
from sniffd.settings.rooms import OWN_TO_A_ROOM, room_title
from sniffd.settings.secrets import SECRETS
from sniffd.web.access import read_change, require
from sniffd.web.staff.head_counts import MAX_PEOPLE
from sniffd.web.staff.layout import NO_STORE, owner_page

_TEST_SECONDS = 8
_SCRIPTS = {
    "settings": ["settings.js"],
    "set_up": ["settings.js", "set-up.js"],
}
_ROOM_STEP_SCRIPTS = ["head-counts.js", "limit.js"]


class _Change(BaseModel):
    values: dict[str, JsonValue]
    place: Place | None = None


class _Hours(BaseModel):
    hours: list[str]


class FieldState(NamedTuple):
    value: object
    fixed_by: str | None
    otherwise: object  # what holds while it is left empty


def settings_routes(site: Site, room: str = "", prefix: str = "") -> list[Route]:
    """For the whole site, or for one of a hub's rooms."""
    routes = [
        Route(f"{prefix}/settings", partial(_page, site, room, "settings")),
        Route(f"{prefix}/set-up", partial(_page, site, room, "set_up")),
        Route(f"{prefix}/settings", partial(_save, site, room), methods=["POST"]),
    ]
    if not room:
        routes.append(Route("/settings/week", _week, methods=["POST"]))
        routes.append(Route("/settings/test-mqtt", partial(_test_mqtt, site), methods=["POST"]))
        routes.append(Route("/settings/scrape/{name}", partial(_scrape_file, site)))
        routes.append(Route("/settings/broker/{name}", partial(_broker_file, site)))
    return routes


def _page(site: Site, room: str, template: str, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    settings, is_building = site.by_room()[room] if room else site.settings, site.is_hub and not room
    has_room_steps = template == "set_up" and not is_building
    job = None if room or template == "set_up" else scrape_job(site.settings.http)
    return owner_page(
        request,
        template,
        _SCRIPTS[template] + _ROOM_STEP_SCRIPTS * has_room_steps,
        site=site,
        room=room,
        is_building=is_building,
        title="The building" if is_building else room_title(room, settings),
        settings=settings,
        state_of=field_states(site, room, settings),
        timezones=sorted(
            {*filter(_is_a_place, available_timezones()), settings.room.timezone or "UTC", "UTC"}
        ),
        machine_timezone=machine_timezone(),
        job=job,
        downloads=job and _downloads(job),
        broker_files=not room and _broker_files(site),
        max_people=MAX_PEOPLE,
    )


def _is_a_place(timezone: str) -> bool:
    return "/" in timezone and not timezone.startswith("Etc/")


def field_states(site: Site, room: str, settings: Settings) -> Callable[[str], FieldState]:
    fixed = site.fixed(room)
    on_page = site.page.rooms.get(room, {}) if room else site.page.settings

    defaults = Settings(mqtt=MqttSettings(default_name=settings.mqtt.default_name))

    def state_of(name: str) -> FieldState:
        section, key = name.split(".")
        in_effect = getattr(getattr(settings, section), key)
        shared = site.settings if room and name not in OWN_TO_A_ROOM else defaults
        otherwise = getattr(getattr(shared, section), key)
        if name in SECRETS:  # the page learns only whether there is one
            return FieldState(name in on_page, fixed.get(name), None)
        if name in fixed or isinstance(in_effect, bool):
            return FieldState(in_effect, fixed.get(name), otherwise)
        return FieldState(on_page.get(name), None, otherwise)

    return state_of


def _read_change(request: Request) -> _Change:
    change = read_change(request, Right.CHANGE_SETTINGS, _Change, '{"values": {"room.name": TEXT}}')
    # The page never shows the password, so one that is not typed stays, unless its account goes.
    for broker in "mqtt", "home_assistant":
        if change.values.get(f"{broker}.username", "") is None:
            change.values.setdefault(f"{broker}.password", None)
    return change


def _save(site: Site, room: str, request: Request) -> Response:
    change = _read_change(request)
    site.change(change.values, room, change.place)
    return JSONResponse({"restarting": site.restarting.is_set()})


def _week(request: Request) -> Response:
    """How opening hours would be read. Hours that are half typed are no failure of the request."""
    typed = read_change(request, Right.CHANGE_SETTINGS, _Hours, '{"hours": [TEXT]}')
    try:
        week = read_week(RoomSettings(opening_hours=tuple(typed.hours)).opening_hours)
    except ValidationError as error:
        return JSONResponse({"problem": error.errors()[0]["msg"].removeprefix("Value error, ")})
    return JSONResponse({"days": list(zip(WEEKDAYS, map(in_words, week), strict=True))})


def _test_mqtt(site: Site, request: Request) -> Response:
    """With what the form holds, saved or not."""
    settings = site.preview(_read_change(request).values)
    mqtt = settings.home_assistant if site.is_hub else settings.mqtt
    if mqtt.host is None:
        raise SettingsError.of({f"{mqtt.SECTION}.host": "type the broker's name or address"})
    if problem := Broker(mqtt).try_once(_TEST_SECONDS):
        raise UserError(f"the broker cannot be used: {problem}")
    return JSONResponse({})


def _downloads(job: ScrapeJob) -> dict[str, Path]:
    """The settings' password is not given out, since it may be someone's own."""
    return {name: path for name, path in job.files.items() if not name.endswith(".password")}


def _broker_files(site: Site) -> dict[str, Path]:
    """What Home Assistant needs to connect to a broker that runs on the hub itself."""
    mqtt = site.settings.mqtt
    files = {"broker-password.txt": mqtt.password_file, "broker-cert.pem": mqtt.ca_file}
    is_own = site.is_hub and is_loopback(mqtt.host or "")
    return {name: path for name, path in files.items() if path and is_own}


def _scrape_file(site: Site, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    return _download(_downloads(scrape_job(site.settings.http)), request.path_params["name"])


def _broker_file(site: Site, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    return _download(_broker_files(site), request.path_params["name"])


def _download(files: dict[str, Path], name: str) -> Response:
    if not (path := files.get(name)):
        raise HTTPException(HTTPStatus.NOT_FOUND, "the settings page offers no such file")
    content = "\n".join(certificates_in(path)).encode() if name.endswith(".pem") else read_secret(path, name)
    return PlainTextResponse(content + b"\n", headers=NO_STORE | {"Content-Disposition": "attachment"})
