"""A backup's settings. They are in the form in which the page stores them, whatever their origin was.

So a restore writes nothing outside the state folder, and a backup can name no file.
"""

from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sniffd.core.errors import UserError
from sniffd.core.user_files import certificates_in, expand_home, read_secret
from sniffd.counting.model import model_path, read_model
from sniffd.settings import Settings
from sniffd.settings.mqtt import MAX_CA_CHARACTERS
from sniffd.settings.page import FROM_A_HUB, KEPT_FOR_A_ROOM, KEPT_FOR_A_SITE, MAX_ROOMS, PageSettings, Values
from sniffd.settings.resolver import PAGE, WHOLE_SECTIONS, Configuration, Resolved, resolve, without_conflicts
from sniffd.settings.room import machine_timezone
from sniffd.settings.secrets import SECRETS, secret_file

_MODEL = "model.restored"
# Together they name one account at one broker, so they are never mixed with another's.
_CONNECTION = frozenset(name for name in FROM_A_HUB if name.startswith("mqtt."))


class BackedUp(NamedTuple):
    page: PageSettings
    models: dict[str, bytes]  # by the name that model.restored gives each
    left_out: list[str]  # the secrets


def settings_to_back_up(configuration: Configuration, with_secrets: bool) -> BackedUp:
    page = without_conflicts(configuration, PageSettings.read(configuration.settings.state.folder))
    site, models = resolve(configuration, page), {}
    settings = site.settings

    def values_of(own: Settings, names: Collection[str]) -> Values:
        values = {name: value for name, value in _by_name(own, only_set=True).items() if name in names}
        if own.model.file or own.model.restored:
            content = _model_bytes(model_path(own.model_copy(update={"state": settings.state})))
            models[model_name(content)], values[_MODEL] = content, model_name(content)
        return values

    values = values_of(settings, KEPT_FOR_A_SITE - SECRETS.keys()) | _from_this_machine(settings)
    rooms = {name: values_of(room.own, KEPT_FOR_A_ROOM) for name, room in (site.rooms or {}).items()}
    if configuration.is_hub:
        values.pop("fusion.room", None)
    if len(rooms) > MAX_ROOMS:
        raise UserError(f"a backup takes at most {MAX_ROOMS} rooms; give the others a second hub")
    secrets = [name for name in SECRETS if secret_file(settings, name) or name in site.origins]
    for name in secrets if with_secrets else ():
        file = secret_file(settings, name)
        values[name] = _secret_text(file, name) if file else page.settings[name]
    page = page.model_copy(update={"settings": values, "rooms": rooms})
    return BackedUp(page, models, [] if with_secrets else secrets)


def settings_to_restore(
    backup: PageSettings, left_out: Collection[str], configuration: Configuration
) -> tuple[PageSettings, list[str]]:
    """What the page is to hold, and what the owner must know of it. Raises UserError."""
    values, notes = _with_secrets_and_broker(backup.settings, left_out, configuration)
    page = without_conflicts(configuration, backup.model_copy(update={"settings": values}))
    for name in sorted(values.keys() - page.settings.keys()):
        notes.append(f"The backup's `{name}` is left out, since it does not go with {configuration.file}.")
    here, there = resolve(configuration, page), resolve(Configuration(is_hub=configuration.is_hub), backup)
    values = _values_to_store(page.settings, here, there.settings, notes)
    rooms = {
        name: _values_to_store(page.rooms[name], room, there.by_room[name], notes)
        for name, room in (here.rooms or {}).items()
        if name in page.rooms
    }
    return page.model_copy(update={"settings": values, "rooms": rooms}), [*dict.fromkeys(notes)]


def model_name(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def models_named(page: PageSettings) -> set[str]:
    return {str(values[_MODEL]) for values in (page.settings, *page.rooms.values()) if values.get(_MODEL)}


def _with_secrets_and_broker(
    values: Values, left_out: Collection[str], configuration: Configuration
) -> tuple[Values, list[str]]:
    """This machine keeps the secrets that a backup lacks, and a broker that its configuration names."""
    present, notes = {}, []
    with suppress(UserError):  # a restore is the way out of a damaged file
        present = PageSettings.read(configuration.settings.state.folder).settings
    staying = SECRETS.keys() & present.keys()
    if any(present.get(name) != values.get(name) for name in _CONNECTION - SECRETS.keys()):
        staying -= FROM_A_HUB  # or a backup could have them sent to another broker
    if present.get("home_assistant.host") != values.get("home_assistant.host"):
        staying -= {"home_assistant.password"}
    values = {name: present[name] for name in staying} | values
    if origin := configuration.fixed.get("mqtt.host"):
        is_another = values.get("mqtt.host") not in (None, configuration.settings.mqtt.host)
        if is_another and not configuration.is_hub:
            notes.append(f"The broker is the one that {origin} names, and not the backup's.")
        values = {name: value for name, value in values.items() if name not in _CONNECTION}
    values = {name: values[name] for name in values if not (name in SECRETS and name in configuration.fixed)}
    lacking = (SECRETS.keys() & left_out) - values.keys() - configuration.fixed.keys()
    if room := "fusion.secret" in lacking and values.pop("fusion.room", None):
        notes.append(f"The backup holds no secrets, so join the hub again, as the room {room}.")
    elif configuration.is_hub:
        which = "each sensor" if left_out else "any sensor that still holds the site's secret"
        notes.append(f"If this is a new hub, choose Leave on {which}, and join it to its room again.")
    for name in sorted(lacking - FROM_A_HUB if room or "mqtt.host" not in values else lacking):
        notes.append(f"The backup holds no secrets, so type {SECRETS[name]} on the page.")
    return values, notes


def _values_to_store(values: Values, here: Resolved, wanted: Settings, notes: list[str]) -> Values:
    """Drops those that this machine's configuration repeats, and notes those that it overrules."""
    ours, theirs, names = _by_name(here.settings), _by_name(wanted), {*values, *here.origins}
    if file := here.settings.model.file:
        ours[_MODEL], names = model_name(_model_bytes(file)), names | {_MODEL}
    names &= here.fixed.keys() & (KEPT_FOR_A_SITE - _CONNECTION - SECRETS.keys())
    configured = sorted(name for name in names if here.origins.get(name) != PAGE)
    overruled = {_label(name): here.fixed[name] for name in configured if ours.get(name) != theirs.get(name)}
    for label, origin in overruled.items():
        notes.append(f"{origin} sets `{label}` otherwise, and wins. To use the backup's, delete it there.")
    return {name: values[name] for name in values if name not in configured or _label(name) in overruled}


def _label(name: str) -> str:
    section = name.partition(".")[0]
    return f"[{section}]" if section in WHOLE_SECTIONS else name


def _by_name(settings: Settings, only_set: bool = False) -> Values:
    sections = settings.model_dump(mode="json", exclude_unset=only_set, exclude_none=only_set)
    return {f"{name}.{key}": value for name, keys in sections.items() for key, value in (keys or {}).items()}


def _model_bytes(path: Path) -> bytes:
    read_model(path)  # it explains what is wrong with the file
    return expand_home(path).read_bytes()


def _from_this_machine(settings: Settings) -> Values:
    """Another machine has another time zone and host name, and none of this one's files."""
    values: Values = {"room.timezone": settings.room.timezone or machine_timezone()}
    if settings.mqtt.host or settings.home_assistant.host:
        values["mqtt.name"] = settings.mqtt.name  # Home Assistant knows the device by it
    for broker in settings.mqtt, settings.home_assistant:
        if broker.host and broker.ca_file:
            text = "\n".join(certificates_in(broker.ca_file))
            is_one_of_its_own = len(text) <= MAX_CA_CHARACTERS  # and not a system's whole list
            values[f"{broker.SECTION}.ca"] = text if is_one_of_its_own else None
    return {name: value for name, value in values.items() if value}


def _secret_text(file: Path, name: str) -> str:
    try:
        return read_secret(file, f"{name}_file").decode()
    except UnicodeDecodeError:
        raise UserError(f"{name}_file is not text; back up without secrets, and copy that file") from None
