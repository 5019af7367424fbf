"""A hub's answer to a sensor that asks to join. The request needs no credentials: its code seals it."""

import logging
import ssl
import time
from contextlib import suppress
from http import HTTPStatus

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sniffd.core.errors import HistoryError, SettingsError, UserError
from sniffd.core.own_address import is_loopback
from sniffd.core.user_files import certificates_in
from sniffd.daemon.site import Site
from sniffd.history.copies import rooms_in
from sniffd.hub.accounts import broker_password
from sniffd.hub.invitations import VALID_MINUTES, Invitation
from sniffd.hub.join_messages import JoinAnswer, JoinRequest, open_request
from sniffd.hub.room_ids import id_with_history
from sniffd.hub.roster import SensorKey
from sniffd.outputs.mqtt.broker import admin_login, read_password
from sniffd.outputs.mqtt.tls import hosts_in, is_servers_own
from sniffd.settings import Settings
from sniffd.settings.fusion import MAX_SNIFFERS
from sniffd.settings.page import FOLLOWS_A_SENSOR, Values
from sniffd.settings.resolver import settings_of

log = logging.getLogger(__name__)


def answer_join(site: Site, request: Request) -> Response:
    """A sensor that has joined seals its request with its own key, and is told the way to the broker."""
    message, opened = request.state.body, None
    request.state.access.limit_guesses(request, "", True, "join")  # who must wait costs no decryption
    keys: dict[bytes, Invitation | None] = {key.secret.encode(): None for key in site.roster.keys.keys}
    for key, invitation in (keys | {each.key: each for each in site.invitations.all()}).items():
        with suppress(ValueError):
            opened = invitation, *open_request(message, key)
    request.state.access.limit_guesses(request, message.hex(), opened is not None, "join")
    if opened is None:
        raise HTTPException(HTTPStatus.FORBIDDEN, "this hub has given out no such code")
    invitation, asked, seal = opened
    try:
        with site.invitations.using:
            host = str(asked.settings.get("mqtt.host"))
            answer = JoinAnswer(
                settings=_admit(site, invitation, asked) if invitation else _way_to_broker(site, host)
            )
    except UserError as error:
        answer = JoinAnswer(refusal=str(error))
    return Response(seal(answer), media_type="application/octet-stream")


def _way_to_broker(site: Site, hub_host: str) -> Values:
    """For a sensor that reaches the hub at `hub_host`."""
    mqtt = site.settings.mqtt
    host = hub_host if is_loopback(mqtt.host or "") else str(mqtt.host)
    trusted = _certificate_to_trust(site, host) if mqtt.tls else None
    return {"mqtt.host": host, "mqtt.port": mqtt.port, "mqtt.tls": mqtt.tls, "mqtt.ca": trusted}


def settings_for_sensor(site: Site, hub_host: str, key: SensorKey) -> Values:
    """At a broker that the installer did not set up, the hub has only its own account to hand on."""
    mqtt, values = site.settings.mqtt, _way_to_broker(site, hub_host) | {"fusion.secret": key.secret}
    try:
        if admin_login(mqtt):
            values |= {"mqtt.username": key.account, "mqtt.password": broker_password(key)}
        else:
            password = (read_password(mqtt) or b"").decode() or None
            values |= {"mqtt.username": mqtt.username, "mqtt.password": password}
        settings_of(values)
    except UnicodeDecodeError:
        raise UserError("a sensor can be given the broker's password only as UTF-8") from None
    except SettingsError as error:
        raise UserError(f"a sensor could not keep the hub's {SettingsError.of(error.by_setting)}") from None
    return values


def checked_title(typed: JsonValue) -> str | None:
    return settings_of({"room.name": typed}).room.name


def new_room_id(site: Site, title: str) -> str:
    stored: dict[str, str] = {}
    if history := site.settings.history.file:
        with suppress(HistoryError):  # a new hub has none yet
            stored = rooms_in(history)
    return id_with_history(title, site.by_room(), stored)


def _admit(site: Site, invitation: Invitation, asked: JoinRequest) -> Values:
    """A refusal leaves the code as it was."""
    rooms = site.by_room()
    if invitation.used_by:
        raise UserError("it has been used; each sensor needs a code of its own")
    if invitation.expired:
        raise UserError(f"it is over {VALID_MINUTES} minutes old; get a new one")
    if not asked.version:
        raise UserError("this sensor is too old for a key of its own; upgrade it first")
    if invitation.room and invitation.room not in rooms:
        raise UserError("its room has been removed from the hub")
    title = checked_title(asked.settings.get("room.name"))
    if not (name := invitation.room or (title and new_room_id(site, title))):
        raise UserError("the room has no name; give it one in this sensor's settings, and try again")
    problems = next((room.status().reception.sniffers for room in site.rooms if room.name == name), {})
    working = [sensor for sensor, problem in problems.items() if not problem]
    if asked.sniffer in working:
        raise UserError(f"the room has a sensor {asked.sniffer} already; give this one another mqtt.name")
    if len(working) >= MAX_SNIFFERS:
        raise UserError(f"the room has {MAX_SNIFFERS} sensors, which is all that it can take")
    values = settings_for_sensor(site, invitation.host, key := SensorKey(room=name, sensor=asked.sniffer))
    own = rooms.get(name) or site.settings.changed(room={"name": None})
    # These come last, since the daemon starts again a moment after a room is added.
    _take_over(site, name, own, asked.settings)
    site.roster.admit(key, asked.version, time.time())
    invitation.used_by = asked.sniffer
    log.info("room %s: the sensor %s has joined", name, asked.sniffer)
    return values | {"fusion.room": name, "room.name": own.room.name}


def _take_over(site: Site, name: str, own: Settings, offered: Values) -> None:
    """Adds the room if it is new, with those of the sensor's settings that the hub has none for."""
    wanted = (FOLLOWS_A_SENSOR & offered.keys()) - site.fixed(name).keys()
    has_head_counts = any(room.calibrator.head_counts for room in site.rooms if room.name == name)
    # A further sensor, or one that joins a restored room, must not change a count that people rely on.
    if site.roster.members(name) or own.calibration or has_head_counts:
        wanted -= {"filter.min_rssi_dbm"}
    values = {setting: offered[setting] for setting in wanted if not _is_set(own, setting)}
    site.change(values, name)


def _is_set(settings: Settings, setting: str) -> bool:
    section_name, key = setting.split(".")
    section = getattr(settings, section_name)
    return key in section.model_fields_set and getattr(section, key) not in (None, ())


def _certificate_to_trust(site: Site, host: str) -> str | None:
    """None stands for the system's authorities."""
    mqtt = site.settings.mqtt
    trusted = "\n".join(certificates_in(mqtt.ca_file)) if mqtt.ca_file else mqtt.ca
    if host == mqtt.host or (trusted and is_servers_own(trusted)):
        return trusted
    if not (site.broker and site.broker.certificate):
        raise UserError("the hub cannot reach its MQTT broker; check that it runs")
    # An authority vouches only for the addresses that the broker's certificate holds.
    brokers_own = ssl.DER_cert_to_PEM_cert(site.broker.certificate)
    return trusted if host in hosts_in(brokers_own) else brokers_own
