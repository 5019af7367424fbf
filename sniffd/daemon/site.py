"""A running daemon's settings, and the changes that its page makes to them."""

import logging
import socket
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import JsonValue

from sniffd.core.errors import SettingsError, UserError
from sniffd.daemon.backup.job import Job
from sniffd.daemon.room import Room
from sniffd.daemon.startup import check_that_it_starts
from sniffd.hub.invitations import Invitations
from sniffd.hub.roster import Roster
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.home_assistant import HomeAssistant
from sniffd.outputs.notifications.notifier import Notifier
from sniffd.settings import Settings
from sniffd.settings.loading import read_configuration
from sniffd.settings.page import FOR_A_ROOM, FOR_A_SITE, MAX_ROOMS, PageSettings, Place
from sniffd.settings.resolver import Configuration, Resolved, resolve, without_conflicts
from sniffd.settings.rooms import room_title

log = logging.getLogger(__name__)


class Site:
    """One sensor or one hub. It outlasts the restarts that a change of its settings needs."""

    page: PageSettings
    _resolved: Resolved

    def __init__(self, configuration: Configuration, folder: Path | None = None) -> None:
        """Without `folder`, as in the demo, the settings cannot be changed."""
        self.configuration, self.is_hub, self.folder = configuration, configuration.is_hub, folder
        self.rooms: Sequence[Room] = ()
        self.broker: Broker | None = None  # between sensors and their hub
        self.home_assistant: HomeAssistant | None = None
        self.invitations, self.roster = Invitations(), Roster(folder)  # a hub's
        self.backup_job = Job()
        self.notifier = Notifier(folder)
        self.public_problem: str | None = None  # why the visitors' port is off against the settings
        self.restarting = threading.Event()  # has the daemon stop its threads, and start them again
        self._has_stopped, self._staying_stopped = threading.Event(), threading.Lock()
        self._changing = threading.RLock()
        self._read_page()

    @classmethod
    def load(cls, config: Path | None, flags: Mapping[str, object], is_hub: bool = False) -> Self:
        configuration = read_configuration(config, flags, is_hub)
        return cls(configuration, configuration.settings.state.folder)

    @classmethod
    def unchangeable(cls, settings: Settings, is_hub: bool = False) -> Self:
        rooms = dict.fromkeys(settings.fusion.room_files(), Configuration())
        return cls(Configuration(dict(settings), is_hub=is_hub, rooms=rooms))

    @property
    def settings(self) -> Settings:
        return self._resolved.settings

    def by_room(self) -> Mapping[str, Settings]:
        """A sensor's only room has no name."""
        return self._resolved.by_room

    def fixed(self, room: str = "") -> Mapping[str, str]:
        """The settings that the page cannot change, each with the file, variable or flag that sets it."""
        resolved = (self._resolved.rooms or {}).get(room) if room else self._resolved
        return resolved.fixed if resolved else self.configuration.fixed_in_every_room

    def change(self, values: Mapping[str, JsonValue], room: str = "", place: Place | None = None) -> None:
        """All of them or none. None takes a value back. Raises SettingsError."""
        with self._changing:
            page = self._page_with(values, room)
            retries_port = self.public_problem and "public.listen" in values
            if retries_port and (public := self.preview(values).public.http):
                _check_public_port(public.address)
            self.replace_page(page.model_copy(update={"place": place or page.place}))
            if retries_port:
                self.restarting.set()

    def remove_room(self, name: str) -> None:
        """One of a hub's. Its history stays in the file."""
        with self._changing:
            if name in self.settings.fusion.room_files():
                raise UserError("the hub's own settings list this room, so the page cannot remove it")
            rooms = {each: values for each, values in self.page.rooms.items() if each != name}
            self.replace_page(self.page.model_copy(update={"rooms": rooms}))

    def preview(self, values: Mapping[str, JsonValue]) -> Settings:
        """The settings as `change` would make them."""
        return resolve(self.configuration, self._page_with(values, "")).settings

    def replace_page(self, page: PageSettings) -> None:
        """Checks it, stores it and applies it. A change that a running room cannot take sets `restarting`."""
        if self.folder is None:
            raise UserError("this sniffd has no folder to keep settings in; set state.folder")
        with self._changing:
            before, after = self._resolved, check_that_it_starts(self.configuration, page)
            _check_new_titles(before.by_room, after.by_room)
            present, public = before.settings.public.http, after.settings.public.http
            if public and not (present and present.address[1] == public.address[1]):
                _check_public_port(public.address)
            page.write(self.folder)
            self.page, self._resolved = page, after
            log.info("the settings were changed on the page")
            if _needing_a_restart(before) != _needing_a_restart(after):
                self.restarting.set()
                return
            for room in self.rooms:
                room.change_settings(after.by_room.get(room.name, room.settings))

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """The daemon's threads stop for the block, and then start with the files as they are by then."""
        with self._staying_stopped:
            self.restarting.set()
            self._has_stopped.wait()
            with self._changing:
                self.rooms = ()  # what they have read may change, so a hub must keep none
                yield

    def finish_restart(self) -> None:
        """For the daemon, while none of its threads runs."""
        self._has_stopped.set()
        with self._staying_stopped, self._changing:
            self._has_stopped.clear()
            self._read_page()
            self.restarting.clear()

    def _read_page(self) -> None:
        self.page = without_conflicts(self.configuration, PageSettings.read(self.folder))
        self._resolved = resolve(self.configuration, self.page)

    def _page_with(self, values: Mapping[str, JsonValue], room: str) -> PageSettings:
        fixed = self.fixed(room)
        values = {name: value for name, value in values.items() if value is not None or name not in fixed}
        refused = {name: f"{fixed[name]} sets it, which wins" for name in values.keys() & fixed.keys()}
        allowed = FOR_A_ROOM if room else FOR_A_SITE
        refused |= dict.fromkeys(values.keys() - allowed, "the page cannot set it")
        if refused:
            raise SettingsError.of(refused)
        if room and room not in self.page.rooms and len(self.page.rooms) >= MAX_ROOMS:
            raise UserError(f"a hub takes at most {MAX_ROOMS} rooms; give the others a second hub")
        return self.page.changed(values, room)


def _check_public_port(address: tuple[str, int]) -> None:
    try:
        socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise SettingsError.of({"public.listen": f"{cause}; choose another port"}) from None


def _check_new_titles(before: Mapping[str, Settings], after: Mapping[str, Settings]) -> None:
    """Nobody could tell two rooms of one name apart."""
    titles = Counter(room_title(name, own).casefold() for name, own in after.items())
    for name, own in after.items():
        title = room_title(name, own)
        is_new = name not in before or title != room_title(name, before[name])
        if is_new and titles[title.casefold()] > 1:
            message = f"the hub has a room {title} already; choose another name, or use that room"
            raise SettingsError(message, {"room.name": message})


def _needing_a_restart(resolved: Resolved) -> dict[str, object]:
    """All settings but those that a running room can take."""
    by_room = {**resolved.by_room, "": resolved.settings}
    live: Any = {"room": True, "notifications": True, "filter": {"min_rssi_dbm"}}
    return {name: settings.model_dump(exclude=live) for name, settings in by_room.items()}
