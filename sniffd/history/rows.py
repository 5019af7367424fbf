"""A tick as a row of a history. docs/data.md describes it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from sniffd.core.tick import Tick

DAY_SECONDS = 86_400
NEVER = 1 << 62  # later than any tick
# Counts are stored in hundredths. SQLite needs two or three bytes for such an integer, and eight for a float.
SCALE = 100
# These belong to the format, so they stay even if the limits of a tick change.
STORED_LIMITS_DBM = (-128, -85, -80, -75, -70, -65, -60, -55, -50)

_COUNTS = (
    *("devices", "devices_low", "devices_high"),
    *("people", "people_low", "people_high"),
    *("fixed_devices", "joined_devices"),
)
_SERIES = ("devices_above", "joined_above", "probing_above")
_COUNT_COLUMNS = (*_COUNTS, *(f"{series}_{-limit}" for series in _SERIES for limit in STORED_LIMITS_DBM))
COLUMNS = ("time", "seconds", "occupied", *_COUNT_COLUMNS, "warnings")

COLUMNS_AFTER_TIME = (
    "seconds INTEGER NOT NULL, occupied INTEGER, "
    f"{', '.join(f'{column} INTEGER' for column in _COUNT_COLUMNS)}, warnings TEXT NOT NULL"
)


class StoredTick(NamedTuple):
    """What is kept of a tick whose count stands. Each series is by signal limit, and may be empty."""

    time: int
    seconds: int  # the interval, which is the time that this tick stands for
    occupied: bool | None
    devices: float
    devices_low: float
    devices_high: float
    people: float | None = None
    people_low: float | None = None
    people_high: float | None = None
    fixed_devices: float = 0
    joined_devices: float | None = None
    devices_above: Mapping[int, float] = {}
    joined_above: Mapping[int, float] = {}
    probing_above: Mapping[int, float] = {}
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, tick: Tick, seconds: int) -> Self:
        """Takes each field that a tick has under the same name."""
        shared = {
            name: value for name, value in vars(tick).items() if name in cls._fields and value is not None
        }
        return cls(**{"seconds": seconds, "occupied": None, **shared})

    def to_row(self) -> tuple[object, ...]:
        """In the order of COLUMNS."""
        counts = [getattr(self, name) for name in _COUNTS]
        counts += [getattr(self, series).get(limit) for series in _SERIES for limit in STORED_LIMITS_DBM]
        scaled = (None if count is None else round(count * SCALE) for count in counts)
        return self.time, self.seconds, self.occupied, *scaled, " ".join(self.warnings)

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        time, seconds, occupied, *scaled, warnings = row
        counts = (None if count is None else count / SCALE for count in scaled)
        fields: dict[str, Any] = {name: next(counts) for name in _COUNTS}
        for series in _SERIES:
            fields[series] = {
                limit: count for limit in STORED_LIMITS_DBM if (count := next(counts)) is not None
            }
        return cls(
            time, seconds, None if occupied is None else bool(occupied), **fields, warnings=warnings.split()
        )
