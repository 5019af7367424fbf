from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from sniffd.core.errors import UserError
from sniffd.core.user_files import read_secret
from sniffd.settings.mqtt import Name, check_name
from sniffd.settings.section import ListOf, Section

MAX_SNIFFERS = 16  # in one room
MIN_SECRET_BYTES = 32


def _room_and_file(entry: str) -> tuple[str, Path | None]:
    name, equals, path = entry.partition("=")
    if equals and not path.strip():
        raise ValueError("write each room as NAME or as NAME=FILE")
    return check_name(name), Path(path.strip()) if equals else None


class FusionSettings(Section):
    """Several sensors in one room, counted together by `sniffd fuse` through the MQTT broker."""

    secret_file: Path | None = Field(
        None,
        description="A file with the site's secret, the same everywhere. `openssl rand -hex 32` makes one.",
        examples=["/etc/sniffd/site-secret"],
    )
    secret: SecretStr | None = Field(None, min_length=MIN_SECRET_BYTES, title="the hub's key")
    room: Name | None = Field(
        None, description="For a sensor: its room. Without one, it shares nothing.", examples=["lab"]
    )
    hub: str | None = Field(
        None,
        max_length=200,
        description="Set by joining: where a sensor asks for the certificate of a restored hub.",
        examples=["https://192.168.1.10:9803"],
    )
    rooms: ListOf[str] = Field(
        (),
        description="For `sniffd fuse`: the rooms to count. NAME=FILE takes that room's signal limit, "
        "window length, calibration and [room] from another settings file.",
        examples=[["lab", "hall=/etc/sniffd/hall.toml"]],
    )

    @field_validator("rooms")
    @classmethod
    def _check_rooms(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        rooms = tuple(entry for listed in entries for entry in listed.split(",") if entry.strip())
        names = [_room_and_file(entry)[0] for entry in rooms]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"{twice} is listed twice; give each room a name of its own")
        return rooms

    def room_files(self) -> dict[str, Path | None]:
        """The rooms to fuse, each with its own settings file if it has one. A sensor's file will do too."""
        return dict(map(_room_and_file, self.rooms or ([self.room] if self.room else [])))


def read_site_secret(settings: FusionSettings) -> bytes:
    fix = "make one with `openssl rand -hex 32`, and give every machine of the site the same"
    if settings.secret_file is None:
        if settings.secret:
            return settings.secret.get_secret_value().strip().encode()
        raise UserError(f"fusion.secret_file must name a file with the site's secret; {fix}")
    secret = read_secret(settings.secret_file, "fusion.secret_file")
    if len(secret) < MIN_SECRET_BYTES:
        raise UserError(
            f"fusion.secret_file: {settings.secret_file} has fewer than {MIN_SECRET_BYTES} characters; {fix}"
        )
    return secret
