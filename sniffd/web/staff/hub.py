"""A hub's page for its rooms and their sensors."""

from functools import partial

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.core.own_address import is_loopback, reachable_address
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.hub.invitations import VALID_MINUTES
from sniffd.hub.roster import roster_topic
from sniffd.hub.sniffer_state import PROBLEMS
from sniffd.outputs.mqtt.home_assistant import withdraw
from sniffd.outputs.status import Status
from sniffd.settings import Settings
from sniffd.settings.rooms import room_title
from sniffd.web.access import read_change, require
from sniffd.web.join_client import JOIN_PATH
from sniffd.web.join_code import HubAddress, JoinCode
from sniffd.web.staff.hub_join import (
    answer_join,
    checked_title,
    new_room_id,
    settings_for_sensors,
    sniffers_of,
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
    changes = {"/hub/code": _give_code, "/hub/remove": _remove_room, "/hub/retire": _retire_sensor}
    return [
        Route("/hub", partial(_page, site)),
        Route("/hub.json", partial(_state, site)),
        Route(JOIN_PATH, partial(answer_join, site), methods=["POST"]),
        *(Route(path, partial(change, site), methods=["POST"]) for path, change in changes.items()),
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
        "rooms": {room.name: _room_state(room.status()) for room in site.rooms},
        "codes": {each.id: each.used_by for each in current},
    }
    return JSONResponse(state, headers=NO_STORE)


def _room_state(status: Status) -> dict[str, object]:
    sensors = [
        {"name": name, "problem": problem, "silent": problem == PROBLEMS["silent"]}
        for name, problem in status.reception.sniffers.items()
    ]
    return {"counting": status.tick is not None, "sensors": sensors}


def _give_code(site: Site, request: Request) -> Response:
    example = '{"room": ID} or {"room.name": TEXT}'
    wanted = read_change(request, Right.CHANGE_SETTINGS, _CodeWanted, example)
    address = _own_address(site, request).with_typed(wanted.address)
    settings_for_sensors(site, address.host)  # so that a fault shows here, and not on the sensor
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
    sniffers = sniffers_of(site, name)
    site.remove_room(name)
    if site.broker:
        withdraw(site.broker, site.settings.mqtt, "room", name)
        for sniffer in sniffers:
            site.broker.publish(roster_topic(name, sniffer), b"", retain=True)
    return JSONResponse({})


def _retire_sensor(site: Site, request: Request) -> Response:
    chosen = read_change(request, Right.CHANGE_SETTINGS, _Chosen, '{"room": ID, "sensor": NAME}')
    if chosen.sensor not in (sniffers := sniffers_of(site, chosen.room)):
        raise UserError("the room has no such sensor; load the page again")
    if sniffers[chosen.sensor] not in (PROBLEMS["silent"], PROBLEMS["broker_away"]):
        raise UserError("it is still sending; switch it off first, or choose Leave on its own page")
    if not (site.broker and site.broker.publish(roster_topic(chosen.room, chosen.sensor), b"", retain=True)):
        raise UserError("the hub cannot reach its MQTT broker, which keeps the list of sensors")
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
