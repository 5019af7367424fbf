"""A running room at one moment, which is all that an output needs to show its present."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sniffd.core.forecast import Expectation, Forecast
from sniffd.core.head_count_record import Record
from sniffd.core.tick import FrameTotals, Tick
from sniffd.settings import Settings
from sniffd.settings.rooms import room_title

SourceKind = Literal["radio", "sniffers", "recording", "simulation"]


@dataclass(frozen=True)
class Reception:
    """How well a source hears a room. Each problem is in plain words, and None means that there is none."""

    problem: str | None = None
    adapters: Mapping[str | None, str | None] = field(default_factory=dict)
    sniffers: Mapping[str, str | None] = field(default_factory=dict)
    radio_missing: bool = False  # an adapter or sniffer that should be listening is not


@dataclass(frozen=True)
class EstimateTotals:
    attempted: int = 0
    failed: int = 0
    seconds: float = 0
    last_time: float | None = None  # of the last that succeeded

    def with_one_more(self, seconds: float, failed: bool) -> "EstimateTotals":
        return EstimateTotals(
            self.attempted + 1, self.failed + failed, self.seconds + seconds, self.last_time
        )


class HistoryHealth(NamedTuple):
    problem: str | None
    ticks_dropped: int
    head_counts: int


class BackgroundChange(NamedTuple):
    """What came of "The room is empty now", or of undoing it."""

    devices: int
    text: str


@dataclass(frozen=True)
class Status:
    """Times are Unix seconds."""

    name: str  # as in fusion.rooms; empty for a daemon's only room
    source: SourceKind
    settings: Settings
    now: int  # by the room's clock, which in a recording is not the machine's
    tick: Tick | None  # None whenever there is a problem: a deaf sensor is not an empty room
    problem: str | None
    warnings: list[str]  # of the current tick, even if its count is lost
    reception: Reception
    totals: FrameTotals
    last_frame_time: float | None
    estimates: EstimateTotals
    history: HistoryHealth | None  # None without a history file
    calibrated: bool
    head_count_record: Record | None = None  # `drifted` says whether it has gone bad
    last_head_count_time: int | None = None
    calibration_warnings: Sequence[str] = ()  # of what a change of settings or model has cost
    forecast: Forecast | None = None
    forecast_problem: str | None = None  # why a room with a history file has none

    @property
    def in_an_hour(self) -> Expectation | None:
        return self.forecast.at(self.now + 3600) if self.forecast else None

    @property
    def title(self) -> str:
        return room_title(self.name, self.settings)

    @property
    def capture_up(self) -> bool:
        return self.reception.problem is None


def problems_of(statuses: Iterable[Status]) -> list[str]:
    """Why each room that has no count has none."""
    return [(each.name and f"{each.name}: ") + each.problem for each in statuses if each.problem]
