import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, field_validator, model_validator

from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM, SIGNAL_LIMITS_DBM
from sniffd.settings.section import ListOf, Section

CALIBRATION_FORMAT = 4
MAX_INTERVAL_SECONDS = 3600


class WindowSettings(Section):
    """How much time each count covers."""

    length_seconds: int = Field(
        300,
        ge=1,
        le=3600,
        description="Longer hears more of the quiet phones; shorter follows the room more closely.",
    )
    interval_seconds: int = Field(
        30, ge=1, le=MAX_INTERVAL_SECONDS, description="The time from one count to the next."
    )
    steady: bool = Field(
        True,
        description="Smooth the count over several windows. false is noisier, but shows changes sooner.",
    )


def _prefix_bytes(text: str) -> bytes:
    return bytes.fromhex(re.sub(r"[-:. ]", "", text.rstrip("*")))


def _check_prefix(text: str) -> str:
    # The message leaves the value out: it may be someone's address.
    if not re.fullmatch(r" *([0-9a-fA-F]{2}[-:. ]?){1,6} *\*?", text):
        raise ValueError("write an address or its first bytes, two hex digits to a byte, as in aa:bb:cc")
    return text


class FilterSettings(Section):
    """What counts as being in the room."""

    min_rssi_dbm: int = Field(
        -75,
        ge=NO_SIGNAL_LIMIT_DBM,
        le=0,
        description="Weaker devices are outside. -128 admits all; so does an adapter that gives no signal.",
    )
    ignore: ListOf[Annotated[str, AfterValidator(_check_prefix)]] = Field(
        (), description='Whole addresses or prefixes of the site\'s own equipment, as in ["aa:bb:cc"].'
    )

    learn_equipment: bool = Field(
        True,
        description="Leave out what keeps its place day and night, such as a printer.",
    )

    def ignored_prefixes(self) -> tuple[bytes, ...]:
        return tuple(map(_prefix_bytes, self.ignore))


class ModelSettings(Section):
    """The fitted numbers that turn scans into devices."""

    file: Path | None = Field(
        None,
        description="Count with this model from `sniffd train`, in place of the shipped one.",
        examples=["/etc/sniffd/model.json"],
    )
    restored: str | None = Field(
        None,
        pattern="^[0-9a-f]{16}$",
        description="Without file: a model in the state folder, by its checksum. Restoring a backup sets it.",
        examples=["0123456789abcdef"],
    )


class Calibration(Section):
    """The map from devices to people. `sniffd calibrate` writes it."""

    format_version: int = Field(description="The version of this section's format.", examples=[4])
    signal_limit_dbm: int | None = Field(
        None, description="The signal limit of the devices that it maps; unset, the filter's.", examples=[-70]
    )
    devices: ListOf[NonNegativeFloat] = Field(description="Device counts, rising.", examples=[[0, 8, 30]])
    people: ListOf[NonNegativeFloat] = Field(description="The people at each.", examples=[[0, 5, 20]])
    spread: NonNegativeFloat | None = Field(
        None,
        description="The range is people +/- spread * sqrt(people + 1); unset, it follows the devices.",
        examples=[1.1],
    )
    relative_spread: NonNegativeFloat = Field(
        0, description="It widens the range by this share of the people, for the doubt about the map itself."
    )
    counted_at: int | None = Field(
        None,
        description="The Unix time of its last head count. The range widens as that grows old.",
        examples=[1741854600],
    )
    joined_weight: NonNegativeFloat = Field(
        0,
        description="It maps the devices that probe, plus this times those that have joined a network.",
    )
    estimator: str | None = Field(
        None, description="The version of the estimator whose counts it was fitted to.", examples=["0a1b2c3d"]
    )
    window_seconds: int | None = Field(
        None, description="It is set aside under another window.length_seconds than this.", examples=[300]
    )
    channels: str | None = Field(None, description="Likewise for capture.channels.", examples=["1 6 11"])
    ignore_checksum: str | None = Field(None, description="Likewise for filter.ignore.", examples=["e3b0"])

    @field_validator("format_version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if not 1 <= version <= CALIBRATION_FORMAT:
            raise ValueError(
                f"this sniffd reads formats 1 to {CALIBRATION_FORMAT}; upgrade it, or calibrate again"
            )
        return version

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        if not len(self.devices) == len(self.people) >= 2:
            raise ValueError("devices and people must be lists of one length, with two or more entries")
        if self.joined_weight and self.format_version == 1:
            raise ValueError("joined_weight needs format_version = 2")
        if self.signal_limit_dbm not in (None, *SIGNAL_LIMITS_DBM):
            raise ValueError(f"signal_limit_dbm must be one of {', '.join(map(str, SIGNAL_LIMITS_DBM))}")
        if self.signal_limit_dbm and self.format_version < 3:
            raise ValueError("signal_limit_dbm needs format_version = 3")
        if any(a >= b for a, b in pairwise(self.devices)) or any(a > b for a, b in pairwise(self.people)):
            raise ValueError("devices must rise, and people must not fall")
        return self
