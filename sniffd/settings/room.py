from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from sniffd.settings.opening_hours import minute_of_week, open_minutes
from sniffd.settings.section import ListOf, Section


class RoomSettings(Section):
    """The room, for the page, reports and alerts."""

    name: str | None = Field(None, max_length=80, description="As people call it.", examples=["Lab 6"])
    capacity: int | None = Field(None, ge=1, le=100_000, description="In people.", examples=[24])
    timezone: str | None = Field(
        None, description="The default is the machine's.", examples=["Europe/Prague"]
    )
    opening_hours: ListOf[str] = Field(
        (),
        max_length=50,
        description="Reports leave out all other times. Without them the room is always open.",
        examples=[["Mon-Fri 08:00-18:00", "Sat 09:00-13:00"]],
    )
    occupied_threshold: float = Field(
        0.5, gt=0, description="The room is occupied from this many people or, with no calibration, devices."
    )
    occupied_hold_seconds: int = Field(
        300, ge=0, le=86_400, description="It stays occupied for this long after the count falls below that."
    )

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        name = " ".join((name or "").split())
        if not name.isprintable():
            raise ValueError("it has a character that cannot be shown; type it again")
        return name or None

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        name = (name or "").strip()
        try:
            _zone(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name} is no time zone; use a name like Europe/Prague or UTC") from None
        return name or None

    @field_validator("opening_hours")
    @classmethod
    def _check_opening_hours(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        open_minutes(entries)
        return entries

    @property
    def zone(self) -> tzinfo | None:
        """None stands for the machine's, as it does in the datetime module."""
        return _zone(self.timezone)

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, UTC).astimezone(self.zone)

    def is_open(self, time: float) -> bool | None:
        """None without opening hours."""
        if not self.opening_hours:
            return None
        return minute_of_week(self.local(time)) in open_minutes(self.opening_hours)


def _zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    return UTC if name.upper() == "UTC" else ZoneInfo(name)


class HistorySettings(Section):
    """The counts over time, and the head counts that are entered on the page."""

    file: Path | None = Field(
        None,
        description="An SQLite file, with counts only. Without one, nothing is written.",
        examples=["/var/lib/sniffd/history.db"],
    )
    keep_days: int = Field(
        400, ge=1, le=36_500, description="Older counts are dropped. Days without any count do not add to it."
    )

    @field_validator("file", mode="before")
    @classmethod
    def _empty_is_none(cls, file: object) -> object:
        return None if file == "" else file
