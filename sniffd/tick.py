"""What the pipeline knows and the outputs show. Nothing here is about a single device."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SIGNAL_LIMITS_DBM = (-128, -85, -80, -75, -70, -65, -60, -55, -50)
DROP_REASONS = ("kernel", "window_limit", "corrupt", "malformed")


@dataclass
class Tally:
    """Running totals since the start. `dropped` counts frames, by reason."""

    probes: int = 0
    ignored: int = 0
    dropped: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DROP_REASONS, 0))


@dataclass(frozen=True)
class Snapshot:
    """One tick: the window that ends at `time`, in Unix seconds."""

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
    degraded: bool  # a limit was passed, and load was shed
    probes_total: int


@dataclass(frozen=True)
class Status:
    """A running sniffd at one moment. Times are Unix seconds by the machine's clock."""

    snapshot: Snapshot | None  # None whenever there is a problem: a deaf sensor is not an empty room
    problem: str | None  # in plain words
    capture_up: bool
    tally: Tally
    last_frame_time: float | None
    last_estimate_time: float | None
    estimates: int
    estimate_failures: int
    estimate_seconds: float
