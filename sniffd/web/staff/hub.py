"""A hub's page for its rooms and their sensors."""

import re
import time
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback, reachable_address
from sniffd.core.version import __version__
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.hub.invitations import VALID_MINUTES
from sniffd.hub.roster import Roster, SensorKey
from sniffd.hub.sensor_state import SILENT_SECONDS
from sniffd.outputs.status import Status
from sniffd.settings import Settings
from sniffd.settings.rooms import room_title
from sniffd.web.access import check_write, read_change, require
from sniffd.web.join_client import JOIN_PATH
from sniffd.web.join_code import HubAddress, JoinCode
from sniffd.web.staff.hub_join import (
    answer_join,
    checked_title,
    new_room_id,
    settings_for_sensor,
)
from sniffd.web.staff.layout import NO_STORE, owner_page


class _CodeWanted(BaseModel):
    """For a room that is there, or else for a new one."""

    room: str = ""
    title: str = Field("", alias="room.name")
    address: str = ""


class _Chosen(BaseModel):
    room: str
    sensor: str = ""


def hub_routes(site: Site) -> list[Route]:
    changes = {
        "code": _give_code,
        "remove": _remove_room,
        "retire": _retire_sensor,
        "withdraw-secret": _withdraw_secret,
    }
    return [
        Route("/hub", partial(_page, site)),
        Route("/hub.json", partial(_state, site)),
        Route(JOIN_PATH, partial(answer_join, site), methods=["POST"]),
        *(Route(f"/hub/{path}", partial(change, site), methods=["POST"]) for path, change in changes.items()),
    ]


def _page(site: Site, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    address = _own_address(site, request)
    return owner_page(
        request,
        "hub",
        ["hub.js"],
        rooms=[room.status() for room in site.rooms],
        listed=site.settings.fusion.room_files(),
        listed_by=site.fixed().get("fusion.rooms") or site.fixed().get("fusion.room"),
        address=address,
        is_unreachable=is_loopback(address.host),
        is_in_clear=not site.settings.mqtt.tls,
        valid_minutes=VALID_MINUTES,
    )


def _state(site: Site, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    names = {"", *site.page.rooms, *site.settings.fusion.room_files()}
    current = [each for each in site.invitations.all() if each.room in names and not each.expired]
    state = {
        "broker_problem": site.broker and site.broker.problem,
        "rooms": [room.name for room in site.rooms],
        "sensors": [row for room in site.rooms for row in _rows(site.roster, room.status())],
        "takes_site_secret": site.roster.keys.takes_site_secret,
        "codes": {each.id: each.used_by for each in current},
    }
    return JSONResponse(state, headers=NO_STORE)


def _rows(roster: Roster, status: Status) -> Iterator[dict[str, object]]:
    """The room's sensors, and any other name whose messages are refused."""
    members, problems = roster.members(status.name), status.reception.sniffers
    for name in sorted({*members, *problems}):
        row: dict[str, object] = {"room": status.name, "title": status.title, "name": name}
        if member := members.get(name):
            row |= member.description.model_dump() | {
                "is_counted": name in problems and status.tick is not None,
                "is_behind": _numbers(member.description.version) < _numbers(__version__),
                "seconds_ago": member.last_heard and max(time.time() - member.last_heard, 0),
                "has_own_key": member.has_own_key,
            }
        yield row | {"problem": problems.get(name)}


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _give_code(site: Site, request: Request) -> Response:
    example = '{"room": ID} or {"room.name": TEXT}'
    wanted = read_change(request, Right.CHANGE_SETTINGS, _CodeWanted, example)
    address = _own_address(site, request).with_typed(wanted.address)
    # A fault should show here, and not on the sensor.
    settings_for_sensor(site, address.host, SensorKey(room="any", sensor="any"))
    if name := wanted.room:
        title: str | None = room_title(name, _settings_of(site, name))
    elif title := checked_title(wanted.title):
        site.change({"room.name": title}, name := new_room_id(site, title))
    invitation = site.invitations.add(name, address.host)
    given = {
        "id": invitation.id,
        "code": str(JoinCode(address, invitation.key)),
        "title": title,
        "address": str(address),
    }
    return JSONResponse(given, headers=NO_STORE)


def _remove_room(site: Site, request: Request) -> Response:
    name = read_change(request, Right.CHANGE_SETTINGS, _Chosen, '{"room": ID}').room
    site.remove_room(name)
    if site.home_assistant:
        site.home_assistant.withdraw(name)
    for sensor in site.roster.members(name):
        site.roster.retire(name, sensor, time.time())
    return JSONResponse({})


def _retire_sensor(site: Site, request: Request) -> Response:
    chosen = read_change(request, Right.CHANGE_SETTINGS, _Chosen, '{"room": ID, "sensor": NAME}')
    if not (member := site.roster.members(chosen.room).get(chosen.sensor)):
        raise UserError("the room has no such sensor; load the page again")
    is_sending = time.time() - (member.last_heard or 0) < SILENT_SECONDS
    if is_sending and not member.has_own_key and site.roster.keys.takes_site_secret:
        raise UserError(
            "it holds the site's secret, and is still sending; switch it off, or withdraw that secret"
        )
    site.roster.retire(chosen.room, chosen.sensor, time.time())
    site.roster.save()
    return JSONResponse({})


def _withdraw_secret(site: Site, request: Request) -> Response:
    check_write(request, Right.CHANGE_SETTINGS)
    site.roster.withdraw_site_secret()
    return JSONResponse({})


def _settings_of(site: Site, name: str) -> Settings:
    if (settings := site.by_room().get(name)) is None:
        raise UserError("the hub has no such room; load the page again")
    return settings


def _own_address(site: Site, request: Request) -> HubAddress:
    """Where the browser's connection arrived. A sensor may not know the name that the browser used."""
    host, port = request.scope["server"]
    if is_loopback(host) or ":" in host:
        host = reachable_address(site.settings.http.address[0]) or host
    return HubAddress(request.url.scheme == "https", host, port)
