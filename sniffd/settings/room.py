import os
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from sniffd.settings.dates import check_overlaps, closed_dates, dated_hours, has_dates, split_at_dates
from sniffd.settings.opening_hours import Periods, midnight_to_midnight, read_week
from sniffd.settings.section import ListOf, Section

# Pasted text brings these along unseen: a soft hyphen, a space of no width, and marks of the direction.
_UNSEEN = re.compile(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# These are part of the spelling, as in Persian and Sinhala, and of some emoji.
_JOINERS = re.compile(r"[\u200c\u200d]")


class RoomSettings(Section):
    """The room, for the page, reports and alerts."""

    name: str | None = Field(None, max_length=80, description="As people call it.", examples=["Lab 6"])
    floor: str | None = Field(
        None, max_length=40, description="Rooms on one floor are summed up together.", examples=["2"]
    )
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
    special_hours: tuple[str, ...] = Field(
        (),
        max_length=200,
        description="Other opening hours for some dates, such as a vacation.",
        examples=[["2025-07-01 to 2025-08-31: Mon-Fri 10:00-16:00"]],
    )
    closed: tuple[str, ...] = Field(
        (),
        max_length=1000,
        description="Reports leave out these days. Both ends are included.",
        examples=[["2025-12-24", "2025-12-27 to 2026-01-02"]],
    )
    occupied_threshold: float | None = Field(
        None,
        gt=0,
        description="Occupied from this many people, or devices if uncalibrated. Unset: once somebody stays.",
        examples=[2],
    )
    occupied_hold_seconds: int = Field(
        300, ge=0, le=86_400, description="It stays occupied for this long after that no longer holds."
    )

    @field_validator("floor", mode="before")
    @classmethod
    def _number_as_text(cls, floor: object) -> object:
        return str(floor) if type(floor) is int else floor

    @field_validator("closed", "special_hours", mode="before")
    @classmethod
    def _as_entries(cls, typed: object) -> object:
        """TOML reads a date without quotes as a date."""
        if isinstance(typed, str | date):
            return split_at_dates(str(typed))
        if isinstance(typed, list):
            return [str(entry) if isinstance(entry, date) else entry for entry in typed]
        return typed

    @field_validator("name", "floor")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        name = " ".join(_UNSEEN.sub("", name or "").split())
        if not _JOINERS.sub("", name).isprintable():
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
        if any(map(has_dates, entries)):
            raise ValueError(
                "it takes no dates; put those with the closed days, or the special hours for some dates"
            )
        read_week(entries)
        return entries

    @field_validator("special_hours")
    @classmethod
    def _check_special_hours(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        check_overlaps(dated_hours(entries))
        return entries

    @field_validator("closed")
    @classmethod
    def _check_closed(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        closed_dates(entries)
        return entries

    @property
    def zone(self) -> tzinfo | None:
        """None stands for the machine's, as it does in the datetime module."""
        return _zone(self.timezone)

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, UTC).astimezone(self.zone)

    def midnight(self, day: date) -> int:
        return round(datetime.combine(day, time(), self.zone).timestamp())

    def is_open(self, time: float) -> bool | None:
        """None where nothing is set about that."""
        if not (self.opening_hours or self.special_hours or self.closed):
            return None
        local = self.local(time)
        minute = 60 * local.hour + local.minute
        return any(opens <= minute < closes for opens, closes in self.open_periods(local.date()))

    def open_periods(self, day: date) -> Periods:
        """From midnight to midnight, so they begin with the end of the night before."""
        return midnight_to_midnight(self.hours_on(day - timedelta(1)), self.hours_on(day))

    def hours_on(self, day: date) -> Periods:
        """The hours that begin on this day. They may end after midnight, also on a closed day."""
        if any(dates.include(day) for dates in closed_dates(self.closed)):
            return ()
        special = ((hours,) for dates, hours in dated_hours(self.special_hours) if dates.include(day))
        return read_week(next(special, self.opening_hours))[day.weekday()]


def machine_timezone() -> str | None:
    """The name of the machine's zone, if it has one."""
    source = os.environ.get("TZ", "/etc/localtime").lstrip(":")
    if source.startswith("/"):
        source = str(Path(source).resolve()) if Path(source).exists() else "UTC"
    with suppress(ValueError):
        return RoomSettings(timezone=source.rpartition("zoneinfo/")[2] or "UTC").timezone
    return None


def _zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    return UTC if name.upper() == "UTC" else ZoneInfo(name)


class HistorySettings(Section):
    """The counts over time, and the head counts that are entered on the page."""

    file: Path | None = Field(
        None,
        description="An SQLite file, with counts and the fixed equipment. Without one, nothing is written.",
        examples=["/var/lib/sniffd/history.db"],
    )
    keep_days: int = Field(
        400, ge=1, le=36_500, description="Older counts are dropped. Days without any count do not add to it."
    )

    @field_validator("file", mode="before")
    @classmethod
    def _empty_is_none(cls, file: object) -> object:
        return None if file == "" else file
