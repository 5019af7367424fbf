"""One room's counts, with the calendar and the calibration by which a report or a forecast reads them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sniffd.core.errors import UserError
from sniffd.core.tick import Unit
from sniffd.history.calendar import Calendar
from sniffd.history.file import History
from sniffd.history.series import Series
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.settings import Settings


@dataclass(frozen=True)
class RoomCounts:
    name: str
    history: History
    calendar: Calendar
    calibration: HeldCalibration | None

    @classmethod
    def of(cls, history: History, file_name: str = "") -> Self:
        """From what the history holds, with no settings."""
        calendar = history.calendar()
        name = calendar.latest.name or history.room_name or file_name
        return cls(name, history, calendar, history.calibration() or _fitted(history))

    def is_called(self, name: str) -> bool:
        """By its name in fusion.rooms or its room.name, in any letter case."""
        return name.strip().casefold() in (self.history.room_name.casefold() or None, self.name.casefold())

    def unit(self, start: int, end: int) -> Unit:
        """People only if every tick of that time has them, or can be given them."""
        return "people" if self.history.has_people(start, end, self.calibration) else "devices"

    def series(self, stretches: Iterable[tuple[int, int]], unit: Unit, ranges: bool = False) -> Series:
        """Covers each (start, end), and may reach past them. `Sums.of` gives its means over any spans."""
        series = self.history.series(stretches, self.calibration, ranges)
        return replace(series, counts={**series.counts, "count": series.counts[unit]})


def chosen(rooms: Sequence[RoomCounts], names: Sequence[str]) -> list[RoomCounts]:
    """Those with these names, or all."""
    for name in names:
        if not any(room.is_called(name) for room in rooms):
            raise UserError(
                f"there is no room {name[:80]}; choose from {', '.join(room.name for room in rooms)}"
            )
    return [room for room in rooms if not names or any(map(room.is_called, names))]


def _fitted(history: History) -> HeldCalibration | None:
    """Format 1 stored no calibration, but it has the head counts that gave one."""
    if "calibration" in history.records() or not (entries := history.head_counts.entries()):
        return None
    from sniffd.calibration.assessment import assess  # these take long to import
    from sniffd.calibration.model import Usual
    from sniffd.history.head_counts import carried_over

    carried = carried_over(entries, Settings(), entries[-1].setup)
    assessment = assess([*carried.observations.values()], Usual(carried.limit_dbm))
    if not assessment.calibration:
        return None
    held = HeldCalibration.of(assessment.calibration, Settings(), assessment.record)
    return held._replace(setup=entries[-1].setup)
