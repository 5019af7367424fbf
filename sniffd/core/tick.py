"""The records that the outputs read. Nothing here is about a single device."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sniffd.core.reasons import why_lost

NO_SIGNAL_LIMIT_DBM = -128
# A signal limit is the weakest signal at which a device counts as in range.
SIGNAL_LIMITS_DBM = (NO_SIGNAL_LIMIT_DBM, -85, -80, -75, -70, -65, -60, -55, -50)
COVERAGE = 0.8  # how often the range of a count is meant to hold the truth
LIMIT_LABEL = "min_rssi_dbm"  # names the signal limit in Prometheus
COUNT_FIELDS = ("time", "devices", "devices_low", "devices_high", "people", "people_low", "people_high")
STARTING = "capture is starting"  # the problem until the first adapter is open
DROP_REASONS = ("kernel", "window_limit", "corrupt", "malformed")
Unit = Literal["devices", "people"]
UNITS: tuple[Unit, ...] = ("devices", "people")
# No visitor and no message is told a count below this. Many people carry two devices, and some three.
FEW: dict[Unit, int] = {"people": 5, "devices": 10}


@dataclass
class FrameTotals:
    """Frames since the start: probe requests decoded, those in `filter.ignore`, and drops by reason."""

    probes: int = 0
    ignored: int = 0
    data_frames: int = 0  # from stations
    data_frames_lost: int = 0  # in the kernel
    dropped: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DROP_REASONS, 0))


@dataclass(frozen=True)
class Tick:
    """The count of the window that ends at `time`, in Unix seconds. docs/counts.md describes each field."""

    time: int
    devices: float
    devices_low: float
    devices_high: float
    people: float | None
    people_low: float | None
    people_high: float | None
    fixed_devices: float
    devices_above: Mapping[int, float]  # by signal limit in dBm
    addresses: int
    signatures: int
    bursts: int
    frames: int
    listened_seconds: float
    degraded: bool
    probes_total: int
    warnings: list[str]  # the values of Reason that apply
    occupied: bool | None = None  # None where the count is lost
    joined_devices: float | None = None  # None unless data frames are read
    access_point_stations: int | None = None
    # What a calibration maps: by signal limit, and with the fixed equipment that was heard.
    probing_above: Mapping[int, float] = field(default_factory=dict)
    joined_above: Mapping[int, float] | None = None

    @property
    def lost(self) -> bool:
        return why_lost(self.warnings) is not None

    @property
    def unit(self) -> Unit:
        """Until a room is calibrated, devices stand in for people."""
        return "devices" if self.people is None else "people"
