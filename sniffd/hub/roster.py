"""The sensors that a hub expects, and their keys. Its state folder and its backups keep both."""

import secrets
import threading
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sniffd.core.state_files import read_state, write_state
from sniffd.settings.mqtt import Name

ROSTER_FILE, KEYS_FILE = "sensors.json", "sensor-keys.json"
VERSION_PATTERN = r"^[0-9A-Za-z.+-]{1,32}$"
_SAVE_SECONDS = 900  # for the times at which the sensors were last heard
_LEAVING_SECONDS = 10  # a sensor that leaves may send for a moment longer

_Text = Annotated[str, Field(max_length=1000)]


class Description(BaseModel):
    """What a sensor says of itself."""

    model_config = ConfigDict(frozen=True)

    version: str = Field("0.3.0", pattern=VERSION_PATTERN)  # that release says nothing
    adapters: list[_Text] = Field([], max_length=16)
    faults: list[_Text] = Field([], max_length=32)  # each with its fix
    page: str | None = Field(None, pattern=r"^https?://[0-9A-Za-z_.:\[\]-]{1,260}/$")


class Member(BaseModel):
    since: float  # Unix seconds; its counts from before then may be of another room
    last_heard: float | None = None
    has_own_key: bool = False  # or else it holds the site's secret
    description: Description = Description()


class StoredRoster(BaseModel):
    format_version: Literal[1] = 1
    rooms: dict[Name, dict[Name, Member]] = {}


class SensorKey(BaseModel):
    room: Name
    sensor: Name
    secret: str = Field(default_factory=lambda: secrets.token_hex(32), repr=False)

    @property
    def account(self) -> str:
        """At the broker. A new key has a new one, so an account never needs to change."""
        return f"{self.room}.{self.sensor}.{sha256(self.secret.encode()).hexdigest()[:8]}"


class StoredKeys(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    format_version: Literal[1] = 1
    keys: list[SensorKey] = []
    retired_accounts: list[str] = []
    takes_site_secret: bool = True

    def find(self, room: str, sensor: str) -> SensorKey | None:
        return next((key for key in self.keys if key.room == room and key.sensor == sensor), None)

    def without(self, room: str, sensor: str) -> "StoredKeys":
        if not (old := self.find(room, sensor)):
            return self
        kept, retired = [key for key in self.keys if key is not old], [*self.retired_accounts, old.account]
        return self.model_copy(update={"keys": kept, "retired_accounts": retired})

    def with_backup(self, backup: "StoredKeys") -> "StoredKeys":
        """A restore lets no retired sensor back in, and shuts out none that has joined since."""
        retired = [*dict.fromkeys([*self.retired_accounts, *backup.retired_accounts])]
        keys = [*self.keys, *(key for key in backup.keys if not self.find(key.room, key.sensor))]
        return StoredKeys(
            keys=[key for key in keys if key.account not in retired],
            retired_accounts=retired,
            takes_site_secret=self.takes_site_secret and backup.takes_site_secret,
        )


class Roster:
    """Any thread may use it. A change of the keys is written at once, or raises UserError."""

    def __init__(self, folder: Path | None = None) -> None:
        self.keys = StoredKeys()
        self._folder, self._stored = folder, StoredRoster()
        self._lock, self._writing = threading.Lock(), threading.RLock()
        self._left_at: dict[tuple[str, str], float] = {}
        self._save_at = 0.0

    def load(self, now: float) -> None:
        """At each start, since a restore may have replaced the files."""
        if self._folder:
            self.keys = read_state(self._folder / KEYS_FILE, StoredKeys) or StoredKeys()
            self._stored = read_state(self._folder / ROSTER_FILE, StoredRoster) or StoredRoster()
        for key in self.keys.keys:
            self._stored.rooms.setdefault(key.room, {}).setdefault(
                key.sensor, Member(since=now, has_own_key=True)
            )

    def members(self, room: str) -> dict[str, Member]:
        with self._lock:
            return dict(self._stored.rooms.get(room, {}))

    def note_heard(self, room: str, sensor: str, now: float, description: Description | None = None) -> None:
        with self._lock:
            if abs(now - self._left_at.get((room, sensor), 0)) < _LEAVING_SECONDS:
                return
            members = self._stored.rooms.setdefault(room, {})
            member = members[sensor] = members.get(sensor) or Member(since=now)
            if not member.last_heard or (description and description.version != member.description.version):
                self._save_at = 0
            member.last_heard, member.description = now, description or member.description

    def admit(self, key: SensorKey, version: str, now: float) -> None:
        """In place of any earlier sensor of that name."""

        def with_key(keys: StoredKeys) -> StoredKeys:
            keys = keys.without(key.room, key.sensor)
            return keys.model_copy(update={"keys": [*keys.keys, key]})

        self._change_keys(with_key)
        with self._lock:
            member = Member(since=now, has_own_key=True, description=Description(version=version))
            self._stored.rooms.setdefault(key.room, {})[key.sensor] = member
        self.save()

    def retire(self, room: str, sensor: str, now: float) -> None:
        self._change_keys(lambda keys: keys.without(room, sensor))
        with self._lock:
            if self._stored.rooms.get(room, {}).pop(sensor, None):
                self._left_at[room, sensor], self._save_at = now, 0

    def withdraw_site_secret(self) -> None:
        self._change_keys(lambda keys: keys.model_copy(update={"takes_site_secret": False}))

    def save_if_due(self, now: float) -> None:
        if now >= self._save_at:
            self._save_at = now + _SAVE_SECONDS
            self.save()

    def save(self) -> None:
        with self._writing:
            with self._lock:
                stored = self._stored.model_copy(deep=True)
            if self._folder and stored.rooms:
                write_state(self._folder / ROSTER_FILE, stored)

    def _change_keys(self, change: Callable[[StoredKeys], StoredKeys]) -> None:
        with self._writing:
            if (keys := change(self.keys)) != self.keys and self._folder:
                write_state(self._folder / KEYS_FILE, keys)
            self.keys = keys
