"""A sensor's page for joining a hub, and for leaving it."""

import threading
from contextlib import suppress
from functools import partial

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.version import __version__
from sniffd.daemon.accounts import Right
from sniffd.daemon.site import Site
from sniffd.outputs.mqtt.broker import OTHER_CERTIFICATE, Broker
from sniffd.settings.fusion import read_site_secret
from sniffd.settings.mqtt import MqttSettings, unique_name
from sniffd.settings.page import FOLLOWS_A_SENSOR, FROM_A_HUB, Values
from sniffd.web.access import MAX_BODY_BYTES, check_write, read_change, require
from sniffd.web.join_client import post_to_hub
from sniffd.web.join_code import HubAddress, JoinCode
from sniffd.web.staff.layout import NO_STORE, owner_page

_ONE_AT_A_TIME = threading.Lock()


class _Typed(BaseModel):
    code: str


def joining_routes(site: Site) -> list[Route]:
    return [
        Route("/hub", partial(_page, site)),
        Route("/hub.json", partial(_state, site)),
        Route("/hub/join", partial(_join, site), methods=["POST"]),
        Route("/hub/leave", partial(_leave, site), methods=["POST"]),
    ]


def follow_restored_hub(site: Site) -> None:
    """A hub on a new card has a new certificate. It proves itself by knowing this sensor's key."""
    fusion, mqtt = site.settings.fusion, site.settings.mqtt
    if not (fusion.hub and site.broker and site.broker.problem == OTHER_CERTIFICATE):
        return
    from sniffd.hub.join_messages import JoinRequest, seal_request  # its cryptography takes 6 MiB

    asked = JoinRequest(sniffer=mqtt.name, settings={"mqtt.host": mqtt.host})
    message, open_answer = seal_request(asked, read_site_secret(fusion))
    with suppress(ValueError, UserError):  # the page shows the broker's problem, and this is tried again
        given = open_answer(post_to_hub(HubAddress(True, "", 0).with_typed(fusion.hub), message)).settings
        site.change({name: value for name, value in given.items() if name in FROM_A_HUB})


def _page(site: Site, request: Request) -> Response:
    mqtt = site.settings.mqtt
    return owner_page(
        request,
        "joining",
        ["joining.js"],
        room=site.settings.fusion.room,
        joined_by=site.fixed().get("fusion.room"),
        broker=mqtt.host,
        sensor=mqtt.name,
        obstacle=_obstacle(site),
    )


def _state(site: Site, request: Request) -> Response:
    require(request, Right.CHANGE_SETTINGS)
    broker = site.broker
    state = {"connected": bool(broker and broker.connected), "problem": broker and broker.problem}
    return JSONResponse(state, headers=NO_STORE)


def _join(site: Site, request: Request) -> Response:
    code = JoinCode.read(read_change(request, Right.CHANGE_SETTINGS, _Typed, '{"code": TEXT}').code)
    if not _ONE_AT_A_TIME.acquire(blocking=False):
        raise UserError("this sensor is asking a hub already; wait a moment")
    try:
        _check_before_using_the_code(site)
        home_assistant = site.home_assistant
        site.change(_settings_from_hub(site, code))
    finally:
        _ONE_AT_A_TIME.release()
    if home_assistant:
        home_assistant.withdraw()
    return JSONResponse({})


def _leave(site: Site, request: Request) -> Response:
    from sniffd.daemon.sources.sharing import announce_leaving  # its cryptography takes 6 MiB

    check_write(request, Right.CHANGE_SETTINGS)
    if not site.settings.fusion.room:
        raise UserError("this sensor has joined no hub")
    if origin := site.fixed().get("fusion.room"):
        raise UserError(f"{origin} sets fusion.room, which wins over this page")
    settings, broker = site.settings, site.broker
    site.change(dict.fromkeys(FROM_A_HUB | {"mqtt.name", "mqtt.home_assistant"}))
    if broker:
        announce_leaving(settings, broker)
    return JSONResponse({})


def _obstacle(site: Site) -> str | None:
    fixed = site.fixed()
    needed = FROM_A_HUB | ({"mqtt.home_assistant"} if site.settings.mqtt.home_assistant else set())
    by_origin: dict[str, list[str]] = {}
    for name in sorted(needed & fixed.keys()):
        by_origin.setdefault(fixed[name], []).append(name)
    causes = " and ".join(f"{origin} sets {', '.join(names)}" for origin, names in by_origin.items())
    return f"{causes}, which joining must change; remove that, and restart sniffd" if causes else None


def _check_before_using_the_code(site: Site) -> None:
    if site.settings.fusion.room:
        raise UserError("this sensor has joined a hub already; leave that first")
    if obstacle := _obstacle(site):
        raise UserError(obstacle)
    Broker(MqttSettings(host="localhost"))  # it needs the mqtt extra, and connects to nothing yet
    site.change({})  # the state folder must take what the hub sends


def _settings_from_hub(site: Site, code: JoinCode) -> Values:
    from sniffd.hub.join_messages import JoinRequest, seal_request  # its cryptography takes 6 MiB

    fixed, name = site.fixed(), site.settings.mqtt.name
    # Copies of one card share a default name. A restored sensor keeps its name, or the hub would miss it.
    if "mqtt.name" not in {*fixed, *site.page.settings}:
        name = unique_name()
    asked = JoinRequest(sniffer=name, version=__version__, settings=_room_settings(site))
    message, open_answer = seal_request(asked, code.key)
    try:
        answer = open_answer(post_to_hub(code.hub, message))
    except ValueError:
        # Every failure reads the same, or a made-up code could be used to find out about other servers.
        cause = f"no hub at {code.hub} took it"
        fix = "check that this sensor can reach that address and has the hub's version, and get a new code"
        raise SettingsError.of({"code": f"{cause}; {fix}"}) from None
    if answer.refusal:
        raise SettingsError.of({"code": answer.refusal})
    # The hub announces the room to Home Assistant, where it would otherwise appear twice.
    own: Values = {"mqtt.name": name, "mqtt.home_assistant": False, "fusion.hub": str(code.hub)}
    if not site.settings.room.name:
        own["room.name"] = answer.settings.get("room.name")
    given = {setting: answer.settings.get(setting) for setting in FROM_A_HUB}
    return given | {setting: value for setting, value in own.items() if setting not in fixed}


def _room_settings(site: Site) -> Values:
    """What the owner has set. A list of dates that is too long for one request stays behind."""
    sections = site.settings.model_dump(mode="json", exclude_unset=True, include={"room", "filter"})
    values = {f"{section}.{key}": value for section in sections for key, value in sections[section].items()}
    return {
        name: value
        for name, value in values.items()
        if name in FOLLOWS_A_SENSOR and len(str(value).encode()) < MAX_BODY_BYTES // 4
    }
