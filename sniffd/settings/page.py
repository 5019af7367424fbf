"""The settings that were made on the page, as the state folder keeps them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from sniffd.core.state_files import read_state, write_state
from sniffd.settings.counting import Calibration
from sniffd.settings.mqtt import Name
from sniffd.settings.notifications import NotificationSettings
from sniffd.settings.room import RoomSettings
from sniffd.settings.secrets import SECRETS

FILE_NAME = "settings.json"
MAX_ROOMS = 200

# By names such as "room.capacity".
Values = dict[str, JsonValue]
Place = Literal["public", "office", "home"]

_CONNECTION = ("host", "port", "tls", "ca", "username", "password")
# None of these names a file or a command.
FOR_A_ROOM = frozenset(
    {*(f"room.{key}" for key in RoomSettings.model_fields), "filter.min_rssi_dbm", "public.leave_out"}
)
FOR_A_SITE = FOR_A_ROOM | {
    *SECRETS,
    *(f"notifications.{key}" for key in NotificationSettings.model_fields),
    "capture.data_frames",
    "capture.follow_access_points",
    *(f"public.{key}" for key in ("listen", "title", "url", "notice")),
    *(f"{broker}.{key}" for broker in ("mqtt", "home_assistant") for key in _CONNECTION),
    "mqtt.name",
    "mqtt.home_assistant",
    "mqtt.discovery_prefix",
    "fusion.room",
    "fusion.hub",
}
# When a sensor joins a hub, each gives the other these.
FOLLOWS_A_SENSOR = FOR_A_ROOM - {"public.leave_out"}
FROM_A_HUB = frozenset(
    {*(f"mqtt.{key}" for key in _CONNECTION), "fusion.room", "fusion.secret", "fusion.hub"}
)

# No form has these. They come with a backup of a site that had them in its settings file.
_RESTORED_FOR_A_ROOM = frozenset(
    {
        *(f"calibration.{key}" for key in Calibration.model_fields),
        "window.length_seconds",
        "filter.ignore",
        "filter.learn_equipment",
        "model.restored",
    }
)
ONLY_RESTORED = _RESTORED_FOR_A_ROOM | {
    "window.interval_seconds",
    "window.steady",
    "capture.channels",
    "history.keep_days",
}
KEPT_FOR_A_ROOM, KEPT_FOR_A_SITE = FOR_A_ROOM | _RESTORED_FOR_A_ROOM, FOR_A_SITE | ONLY_RESTORED


class PageSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    format_version: Literal[1] = 1
    place: Place | None = None
    settings: Values = Field({}, repr=False)  # it has the secrets
    rooms: dict[Name, Values] = Field({}, max_length=MAX_ROOMS)  # a hub's

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        refused = self.settings.keys() - KEPT_FOR_A_SITE
        refused |= {name for values in self.rooms.values() for name in values} - KEPT_FOR_A_ROOM
        if refused:
            raise ValueError(f"the page cannot set {min(refused)}")
        return self

    @classmethod
    def read(cls, folder: Path | None) -> Self:
        return (read_state(folder / FILE_NAME, cls) if folder else None) or cls()

    def write(self, folder: Path) -> None:
        write_state(folder / FILE_NAME, self)

    def changed(self, values: Mapping[str, JsonValue], room: str = "") -> Self:
        """None removes a value. `room` is one of a hub's, and is added if it is new."""
        merged = {**(self.rooms.get(room, {}) if room else self.settings), **values}
        kept = {name: value for name, value in merged.items() if value is not None}
        part = {"rooms": self.rooms | {room: kept}} if room else {"settings": kept}
        return self.model_validate(dict(self) | part)
