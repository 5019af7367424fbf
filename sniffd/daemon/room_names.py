"""The names that the rooms have had, so that a door display's address outlives a new name."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.settings.rooms import room_title

if TYPE_CHECKING:  # every command reads this module, and most need no room
    from sniffd.daemon.room import Room

NAMES_FILE = "room-names.json"


class StoredNames(BaseModel):
    format_version: Literal[1] = 1
    ids: dict[str, str] = {}


class RoomNames:
    """The count matters more than these, so a file that cannot be read or written stops nothing."""

    def __init__(self, folder: Path | None, rooms: Sequence["Room"]) -> None:
        self._path, self._rooms = folder and folder / NAMES_FILE, rooms
        self.ids: dict[str, str] = {}  # by name, in lower case
        with suppress(UserError):
            if self._path and (stored := read_state(self._path, StoredNames)):
                self.ids = stored.ids

    def note(self) -> None:
        present = {room_title(room.name, room.settings).casefold(): room.name for room in self._rooms}
        if present.items() - self.ids.items():
            self.ids |= present
            with suppress(UserError):
                if self._path:
                    write_state(self._path, StoredNames(ids=self.ids))
