"""Works out which settings hold, and where each comes from. It reads no file.

The configuration (flags, then variables, then the settings file) beats the page. A hub's room takes the
hub's settings, except where its own file or page sets others. Its page too loses to the hub's configuration.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from sniffd.core.errors import SettingsError
from sniffd.settings import Settings, sections
from sniffd.settings.page import PageSettings, Values
from sniffd.settings.rooms import OWN_TO_A_ROOM, room_settings
from sniffd.settings.validation import validated

log = logging.getLogger(__name__)

PAGE = "the page"
# Each of these comes whole from one origin: the parts of two calibrations make no third.
WHOLE_SECTIONS = ("calibration", "model")
_LIMIT = "filter.min_rssi_dbm"


@dataclass(frozen=True)
class Configuration:
    """What the settings file, the variables and the flags say."""

    by_section: Mapping[str, Any] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # the file, variable or flag, by setting
    file: str = "settings"
    is_hub: bool = False
    rooms: Mapping[str, "Configuration"] = field(default_factory=dict)  # those that a hub's lists

    @cached_property
    def settings(self) -> Settings:
        """Without the page's. Raises SettingsError."""
        return validated(self.by_section, self.origins, self.file)

    @cached_property
    def fixed(self) -> dict[str, str]:
        """The settings for which the page is overruled, each with the origin that does so."""
        fixed: dict[str, str] = {}
        for name, origin in self.origins.items():
            if (section := name.partition(".")[0]) in WHOLE_SECTIONS:
                fixed |= {f"{section}.{key}": origin for key in sections()[section].model_fields}
            fixed[name.removesuffix("_file")] = origin  # mqtt.ca_file stands for mqtt.ca
        if "calibration.devices" in fixed and _needs_its_limit(self.settings):
            fixed.setdefault(_LIMIT, f"[calibration] in {fixed['calibration.devices']}")
        return fixed

    @cached_property
    def fixed_in_every_room(self) -> dict[str, str]:
        return {name: origin for name, origin in self.fixed.items() if name not in OWN_TO_A_ROOM}


@dataclass(frozen=True)
class Resolved:
    """The settings of a sensor, of a hub, or of one of its rooms."""

    settings: Settings
    own: Settings  # a room's without what it takes from the hub
    origins: Mapping[str, str]  # of each value that `own` sets: a file, a variable, a flag or PAGE
    fixed: Mapping[str, str]  # what the page cannot change, and what keeps it from doing so
    rooms: Mapping[str, "Resolved"] | None = None  # a hub's

    @cached_property
    def by_room(self) -> Mapping[str, Settings]:
        """A sensor's only room has no name."""
        if self.rooms is None:
            return {"": self.settings}
        return {name: room.settings for name, room in self.rooms.items()}


def resolve(configuration: Configuration, page: PageSettings) -> Resolved:
    """Raises SettingsError."""
    site = _with_page(configuration, page.settings, configuration.fixed)
    if not configuration.is_hub:
        return replace(site, fixed=_calibrations_limit({"the room": site}) | configuration.fixed)
    names = [*dict.fromkeys([*configuration.rooms, *page.rooms])]
    shared = site.settings.changed(fusion={"rooms": tuple(names)})  # by this a room knows that it is a hub's
    if len(names) > 1:  # they cannot share a name
        shared = shared.changed(room={"name": None})
    rooms = {name: _room(configuration, shared, name, page.rooms.get(name, {})) for name in names}
    return replace(site, fixed=_calibrations_limit(rooms) | configuration.fixed, rooms=rooms)


def settings_of(on_page: Values) -> Settings:
    """These values alone, with the defaults. Raises SettingsError."""
    return _with_page(Configuration(), on_page, {}).settings


def without_conflicts(configuration: Configuration, page: PageSettings) -> PageSettings:
    """The page without the values that a later edit of a file contradicts, so that sniffd still starts."""

    def site_with(values: Values) -> Resolved:
        return resolve(configuration, PageSettings(settings=values))

    values = _accepted(page.settings, site_with)
    hub = site_with(values).settings
    rooms = {
        name: _accepted(own, partial(_room, configuration, hub, name)) for name, own in page.rooms.items()
    }
    return page.model_copy(update={"settings": values, "rooms": rooms})


def _with_page(configuration: Configuration, on_page: Values, fixed: Mapping[str, str]) -> Resolved:
    by_section, origins = dict(configuration.by_section), dict(configuration.origins)
    for name, value in on_page.items():
        if name not in fixed:
            section, key = name.split(".")
            by_section[section], origins[name] = {**by_section.get(section, {}), key: value}, PAGE
    settings = validated(by_section, origins, configuration.file)
    return Resolved(settings, settings, origins, fixed)


def _room(hub: Configuration, shared: Settings, name: str, on_page: Values) -> Resolved:
    own = hub.rooms.get(name, Configuration())
    fixed = hub.fixed_in_every_room | own.fixed
    room = _with_page(own, on_page, fixed)
    source = own.file if own.origins else room.own.room.name or name
    room = replace(room, settings=room_settings(shared, room.own, source))
    return replace(room, fixed=_calibrations_limit({name: room}) | fixed)


def _needs_its_limit(settings: Settings) -> bool:
    """A calibration that names no signal limit maps the devices at the filter's. Another would shift it."""
    return bool(settings.calibration and not settings.calibration.signal_limit_dbm)


def _calibrations_limit(rooms: Mapping[str, Resolved]) -> dict[str, str]:
    tied = [name for name, room in rooms.items() if _needs_its_limit(room.settings)]
    return {_LIMIT: f"the calibration of {tied[-1]}"} if tied else {}


def _accepted(on_page: Values, check: Callable[[Values], object]) -> Values:
    """Leaves out the values that `check` names, or else one of their section, or else the whole section."""
    try:
        check(on_page)
    except SettingsError as error:
        faulty = {name.partition(".")[0] for name in error.by_setting}
        suspects = [name for name in on_page if name.partition(".")[0] in faulty]
        named = [name for name in suspects if name in error.by_setting]
        for left_out in (named, *([name] for name in suspects), suspects):
            with suppress(SettingsError):
                check(rest := {name: on_page[name] for name in on_page if name not in left_out})
                log.warning("the page's %s is not used: %s", " and ".join(left_out), error)
                return rest
    return on_page
