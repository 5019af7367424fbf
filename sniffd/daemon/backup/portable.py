"""The settings that move to another machine, in the form in which the page stores them.

So a restore writes nothing outside the state folder, and a backup can name no file.
"""

from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sniffd.core.errors import UserError
from sniffd.core.user_files import certificates_in, expand_home
from sniffd.counting.model import model_path, read_model
from sniffd.daemon.backup.installation import Installation
from sniffd.outputs.mqtt.broker import Broker, read_password
from sniffd.settings import Settings
from sniffd.settings.fusion import read_site_secret
from sniffd.settings.loading import Given, read_given
from sniffd.settings.mqtt import MAX_CA_CHARACTERS
from sniffd.settings.page import KEPT_FOR_A_ROOM, KEPT_FOR_A_SITE, MAX_ROOMS, SECRETS, PageSettings, Values
from sniffd.settings.room import machine_timezone
from sniffd.settings.rooms import OWN_TO_A_ROOM, settings_by_room

MODEL = "model.restored"
# Together they name one account at one broker, so they are never mixed with another's.
_CONNECTION = frozenset(f"mqtt.{key}" for key in ("host", "port", "tls", "ca", "username", "password"))


class Portable(NamedTuple):
    page: PageSettings
    models: dict[str, bytes]  # by the name that model.restored gives each
    left_out: list[str]  # the secrets


def model_name(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def gather(installation: Installation, secrets: bool, more_rooms: Collection[str] = ()) -> Portable:
    """From the files, the variables and the page. `more_rooms` are for a hub whose settings name none."""
    given, models = installation.given, {}
    page = PageSettings.read(installation.own_settings.state.folder)
    settings = given.settings(given.usable(page.settings))

    def values_of(own: Settings, names: Collection[str]) -> Values:
        values = {name: value for name, value in _flat(own, only_set=True).items() if name in names}
        if own.model.file or own.model.restored:
            content = _model_bytes(model_path(own.model_copy(update={"state": settings.state})))
            models[model_name(content)], values[MODEL] = content, model_name(content)
        return values

    values = values_of(settings, KEPT_FOR_A_SITE - SECRETS) | _from_this_machine(settings)
    rooms: dict[str, Values] = {}
    if installation.is_hub:
        values.pop("fusion.room", None)
        files, lost = settings.fusion.room_files(), given.fixed.keys() - OWN_TO_A_ROOM
        for name in [*files, *page.rooms] or more_rooms:
            on_page = {key: value for key, value in page.rooms.get(name, {}).items() if key not in lost}
            own = read_given(files.get(name), variables=files.get(name) is not None).settings(on_page)
            rooms[name] = values_of(own, KEPT_FOR_A_ROOM)
    if len(rooms) > MAX_ROOMS:
        raise UserError(f"a backup takes at most {MAX_ROOMS} rooms; give the others a second hub")
    has = {
        "mqtt.password": settings.mqtt.password or settings.mqtt.password_file,
        "fusion.secret": settings.fusion.secret or settings.fusion.secret_file,
    }
    if secrets and has["mqtt.password"]:
        values["mqtt.password"] = _text(read_password(settings.mqtt) or b"", "mqtt.password_file")
    if secrets and has["fusion.secret"]:
        values["fusion.secret"] = _text(read_site_secret(settings.fusion), "fusion.secret_file")
    left_out = [name for name in has if has[name] and not secrets]
    return Portable(page.model_copy(update={"settings": values, "rooms": rooms}), models, left_out)


def fit(
    backup: PageSettings, left_out: Collection[str], installation: Installation
) -> tuple[PageSettings, list[str]]:
    """The page's settings after a restore, and what the owner must know of them. Raises UserError."""
    given, values, notes = installation.given, dict(backup.settings), []
    if "mqtt.host" in given.fixed:
        ours = _flat(installation.own_settings)
        if not installation.is_hub and values.get("mqtt.host") not in (None, ours["mqtt.host"]):
            notes.append(
                f"The broker is the one that {given.fixed['mqtt.host']} names, and not the backup's."
            )
        values = {name: value for name, value in values.items() if name not in _CONNECTION}
    values = _secrets_that_stay(installation, values) | values
    lacking = {name for name in left_out if name not in values and name not in given.fixed}
    if "fusion.secret" in lacking and values.pop("fusion.room", None):
        room = backup.settings["fusion.room"]
        notes.append(f"The backup holds no secrets, so join the hub again, as the room {room}.")
    elif "mqtt.password" in lacking and "mqtt.host" in values:
        notes.append("The backup holds no secrets, so type the MQTT broker's password under Settings.")
    if installation.is_hub:
        notes.append("If this is a new hub, choose Leave on each sensor, and join it to its room again.")

    values = _beside(given, values, KEPT_FOR_A_SITE - _CONNECTION - SECRETS, notes)
    usable = given.usable(values)
    for name in sorted(values.keys() - usable.keys()):
        notes.append(f"The backup's `{name}` is left out, since it does not go with {given.source}.")
    files, rooms = given.settings(usable).fusion.room_files(), {}
    for room, own in backup.rooms.items():
        rooms[room] = _beside(read_given(files.get(room), variables=False), own, KEPT_FOR_A_ROOM, notes)
        for name in sorted(rooms[room].keys() & given.fixed.keys() - OWN_TO_A_ROOM):
            notes.append(f"{given.fixed[name]} sets `{name}`, which wins over the backup's for {room}.")
    page = backup.model_copy(update={"settings": usable, "rooms": rooms})
    check_that_it_starts(page, installation)
    return page, notes


def check_values(page: PageSettings) -> None:
    """Each is one that its setting takes. Raises SettingsError."""
    for values in (page.settings, *page.rooms.values()):
        Given().settings(values)


def check_that_it_starts(page: PageSettings, installation: Installation) -> None:
    """Or the daemon would stop, and with it the page that could undo the restore."""
    given = installation.given
    settings = given.settings(given.usable(page.settings))
    if installation.is_hub:
        settings_by_room(settings, page.rooms, given.fixed)
    if settings.mqtt.host or settings.fusion.room or installation.is_hub:
        Broker(settings.mqtt)
    if settings.fusion.room or installation.is_hub:
        read_site_secret(settings.fusion)


def models_named(page: PageSettings) -> set[str]:
    return {str(values[MODEL]) for values in (page.settings, *page.rooms.values()) if values.get(MODEL)}


def _model_bytes(path: Path) -> bytes:
    read_model(path)  # it explains what is wrong with the file
    return expand_home(path).read_bytes()


def _flat(settings: Settings, only_set: bool = False) -> Values:
    sections = settings.model_dump(mode="json", exclude_unset=only_set, exclude_none=only_set)
    return {f"{name}.{key}": value for name, keys in sections.items() for key, value in (keys or {}).items()}


def _from_this_machine(settings: Settings) -> Values:
    """Another machine has another time zone and host name, and none of this one's files."""
    values: Values = {"room.timezone": settings.room.timezone or machine_timezone()}
    if settings.mqtt.host:
        values["mqtt.name"] = settings.mqtt.name  # Home Assistant knows the device by it
        if settings.mqtt.ca_file:
            text = "\n".join(certificates_in(settings.mqtt.ca_file))
            values["mqtt.ca"] = text if len(text) <= MAX_CA_CHARACTERS else None  # else a system's whole list
    return {name: value for name, value in values.items() if value}


def _text(secret: bytes, setting: str) -> str:
    try:
        return secret.decode()
    except UnicodeDecodeError:
        raise UserError(f"{setting} is not text; back up without secrets, and copy that file") from None


def _secrets_that_stay(installation: Installation, values: Values) -> Values:
    """The page's present ones, if the broker is the same. A backup cannot have them sent to another."""
    try:
        present = PageSettings.read(installation.folder).settings
    except UserError:  # a restore is the way out of a damaged file
        return {}
    is_same = all(present.get(name) == values.get(name) for name in _CONNECTION - SECRETS)
    return {name: present[name] for name in SECRETS & present.keys() if is_same}


def _beside(given: Given, values: Values, names: frozenset[str], notes: list[str]) -> Values:
    """Without what `given` sets alike. What it sets otherwise stays, and holds once that line is deleted."""
    own, kept = given.settings(), dict(values)
    ours, theirs = _flat(own), _flat(Given().settings(values))
    if own.model.file:
        ours[MODEL] = model_name(_model_bytes(own.model.file))
    origins = given.fixed | ({MODEL: given.fixed["model.file"]} if own.model.file else {})
    differing: dict[str, str] = {}
    for name in sorted(origins.keys() & names):
        if ours.get(name) != theirs.get(name):
            section = name.partition(".")[0]
            differing[f"[{section}]" if section in ("calibration", "model") else name] = origins[name]
        elif not name.startswith("calibration."):
            kept.pop(name, None)
    if own.calibration and "[calibration]" not in differing:
        kept = {name: value for name, value in kept.items() if not name.startswith("calibration.")}
    for name, origin in differing.items():
        notes.append(f"{origin} sets `{name}` otherwise, and wins. To use the backup's, delete it there.")
    return {name: value for name, value in kept.items() if name not in SECRETS & given.fixed.keys()}
