"""The present count of a floor or the building. Only counts are added: no device is linked between rooms."""

from collections.abc import Sequence
from dataclasses import dataclass

from sniffd.core.tick import Tick, Unit
from sniffd.outputs.status import Status
from sniffd.settings.floors import bottom_up


@dataclass(frozen=True)
class Total:
    """Its figures are of the rooms that have a count, and None if there are none."""

    rooms: Sequence[Status]

    @property
    def missing(self) -> list[Status]:
        return [room for room in self.rooms if not room.tick]

    @property
    def uncalibrated(self) -> list[Status]:
        return [room for room in self.rooms if room.tick and room.tick.people is None]

    @property
    def unit(self) -> Unit:
        return "devices" if len(self.uncalibrated) == len(self._ticks) else "people"

    @property
    def count(self) -> float | None:
        """Devices stand in for people in the rooms that have no calibration."""
        return _sum([getattr(tick, tick.unit) for tick in self._ticks])

    @property
    def devices(self) -> float | None:
        return _sum([tick.devices for tick in self._ticks])

    @property
    def people(self) -> float | None:
        return _sum([tick.people for tick in self._ticks])

    @property
    def capacity(self) -> float | None:
        """A room without a count is left out here too, or else its seats would pass for free."""
        return _sum([room.settings.room.capacity for room in self.rooms if room.tick])

    @property
    def _ticks(self) -> list[Tick]:
        return [room.tick for room in self.rooms if room.tick]


def floor_totals(rooms: Sequence[Status]) -> dict[str, Total]:
    """From the bottom up. Rooms without a floor are in none."""
    floors = sorted({floor for room in rooms if (floor := room.settings.room.floor)}, key=bottom_up)
    return {floor: Total([room for room in rooms if room.settings.room.floor == floor]) for floor in floors}


def _sum(values: Sequence[float | None]) -> float | None:
    return round(sum(filter(None, values)), 2) if values and None not in values else None
