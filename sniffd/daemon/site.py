"""A running daemon's settings, and the changes that its page makes to them."""

import logging
import socket
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from sniffd.core.errors import SettingsError, UserError
from sniffd.daemon.room import Room
from sniffd.hub.invitations import Invitations
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings import Settings
from sniffd.settings.loading import Given, read_given, without_conflicts
from sniffd.settings.page import FOR_A_ROOM, FOR_A_SITE, MAX_ROOMS, PageSettings, Place, Values
from sniffd.settings.rooms import OWN_TO_A_ROOM, check_left_out, room_settings, room_title, settings_by_room

log = logging.getLogger(__name__)


class Site:
    """One sensor or one hub. It outlasts the restarts that a change of its settings needs."""

    def __init__(self, settings: Settings, given: Given | None = None, is_hub: bool = False) -> None:
        """Without `given`, as in the demo, the settings cannot be changed."""
        self.settings, self.is_hub = settings, is_hub
        self.folder = settings.state.folder if given else None
        self.page = PageSettings()
        self.rooms: Sequence[Room] = ()
        self.broker: Broker | None = None
        self.invitations = Invitations()  # a hub's
        self.public_problem: str | None = None  # why the visitors' port is off against the settings
        self.restarting = threading.Event()
        self.given = given or Given()
        self._while_stopped: list[Callable[[], None]] = []
        self._changing = threading.RLock()

    @classmethod
    def load(cls, config: Path | None, flags: Mapping[str, object], is_hub: bool = False) -> Self:
        given = read_given(config, flags)
        site = cls(given.settings(), given, is_hub)
        site._read_page()
        return site

    def by_room(self) -> dict[str, Settings]:
        """A sensor's only room has no name."""
        return self._by_room(self.settings, self.page)

    def fixed(self, room: str = "") -> dict[str, str]:
        """The settings that the page cannot change, each with the file, variable or flag that sets it."""
        tied: dict[str, str] = {}
        for name, own in self.by_room().items():
            # Such a calibration maps the devices at the present limit, so another would shift its people.
            if room in ("", name) and own.calibration and not own.calibration.signal_limit_dbm:
                tied["filter.min_rssi_dbm"] = f"the calibration of {name or 'the room'}"
        if not room:
            return tied | self.given.fixed
        shared = {name: origin for name, origin in self.given.fixed.items() if name not in OWN_TO_A_ROOM}
        return tied | shared | read_given(self.settings.fusion.room_files().get(room), variables=False).fixed

    def change(self, values: Mapping[str, JsonValue], room: str = "", place: Place | None = None) -> None:
        """All of them or none. None takes a value back. Raises SettingsError."""
        with self._changing:
            page = self._page_with(values, room)
            retries_port = self.public_problem and "public.listen" in values
            if retries_port and (public := self.given.settings(page.settings).public.http):
                _check_public_port(public.address)
            self.replace_page(page.model_copy(update={"place": place or page.place}))
            if retries_port:
                self.restart()

    def remove_room(self, name: str) -> None:
        """One of a hub's. Its history stays in the file."""
        with self._changing:
            if name in self.settings.fusion.room_files():
                raise UserError("the hub's own settings list this room, so the page cannot remove it")
            rooms = {each: values for each, values in self.page.rooms.items() if each != name}
            self.replace_page(self.page.model_copy(update={"rooms": rooms}))

    def preview(self, values: Mapping[str, JsonValue]) -> Settings:
        """The settings as `change` would make them."""
        return self.given.settings(self._page_with(values, "").settings)

    def replace_page(self, page: PageSettings) -> None:
        """Checks it, stores it and applies it. A change that a running room cannot take sets `restarting`."""
        if self.folder is None:
            raise UserError("this sniffd has no folder to keep settings in; set state.folder")
        with self._changing:
            settings = self.given.settings(page.settings)
            before, by_room = self.by_room(), self._by_room(settings, page)
            _check_new_titles(before, by_room)
            self._check_that_it_starts(settings)
            if settings.public.listen:
                check_left_out(by_room)
            page.write(self.folder)
            former, self.settings, self.page = self.settings, settings, page
            log.info("the settings were changed on the page")
            if _needs_restart({**before, "": former}, {**by_room, "": settings}):
                self.restart()
                return
            for room in self.rooms:
                room.change_settings(by_room.get(room.name, room.settings))

    def restart(self, while_stopped: Callable[[], None] | None = None) -> None:
        """Has the daemon stop its threads in a moment, call `while_stopped`, and start them again."""
        with self._changing:
            self._while_stopped += filter(None, [while_stopped])
            self.restarting.set()

    def finish_restart(self) -> None:
        """For the daemon, while none of its threads runs."""
        with self._changing:
            if self._while_stopped:  # it may change what the rooms have read, so a hub must keep none
                self.rooms = ()
            while self._while_stopped:
                self._while_stopped.pop(0)()
            self._read_page()
            self.restarting.clear()

    def _read_page(self) -> None:
        def check(values: Values) -> None:
            self._by_room(self.given.settings(values), PageSettings())

        page = PageSettings.read(self.folder)
        values = without_conflicts(page.settings, check)
        self.settings = self.given.settings(values)
        files = self.settings.fusion.room_files()
        rooms = {
            name: without_conflicts(own, partial(room_settings, self.settings, files.get(name)))
            for name, own in page.rooms.items()
        }
        self.page = page.model_copy(update={"settings": values, "rooms": rooms})

    def _by_room(self, settings: Settings, page: PageSettings) -> dict[str, Settings]:
        return settings_by_room(settings, page.rooms, self.given.fixed) if self.is_hub else {"": settings}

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

    def _check_that_it_starts(self, new: Settings) -> None:
        """Or the daemon would stop, and with it the page that could take the change back."""
        if new.mqtt.host or new.fusion.room or self.is_hub:
            try:
                Broker(new.mqtt)
            except SettingsError:
                raise
            except UserError as error:
                raise SettingsError.of({"mqtt.host": str(error)}) from None
        if new.fusion.room and not (new.fusion.secret or new.fusion.secret_file):
            raise SettingsError.of({"fusion.room": "it needs the site's secret; join the hub again"})
        present = self.settings.public.http
        if (public := new.public.http) and not (present and present.address[1] == public.address[1]):
            _check_public_port(public.address)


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


def _needs_restart(before: Mapping[str, Settings], after: Mapping[str, Settings]) -> bool:
    def at_start_only(settings: Settings) -> Settings:
        return settings.changed(filter={"min_rssi_dbm": 0}).model_copy(update={"room": None})

    return before.keys() != after.keys() or any(
        at_start_only(before[name]).model_dump() != at_start_only(after[name]).model_dump() for name in before
    )
