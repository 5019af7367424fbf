"""What ticks add up to. The chart, the CSV and the report all read these records."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sniffd.tick import Unit


class Span(NamedTuple):
    """Some time to sum up. It includes `since` and not `until`, which are Unix seconds."""

    start: datetime  # of the hour or step that it lies in, in the room's time
    since: int
    until: int


class Tally(NamedTuple):
    """One kind of count, over some ticks."""

    ticks: int
    mean: float
    low: float  # the means of the range's ends
    high: float
    peak: float
    peak_time: int  # the first, if it was reached several times


class Summary(NamedTuple):
    start: datetime  # as in its first Span
    open_seconds: int
    devices: Tally | None
    people: Tally | None
    counted_seconds: int
    occupied_seconds: int

    @property
    def coverage(self) -> float:
        return self.counted_seconds / self.open_seconds

    @property
    def hours_occupied(self) -> float | None:
        return self.occupied_seconds / 3600 if self.devices else None

    @property
    def unit(self) -> Unit:
        """People if most of the ticks have them. If not, devices stand in for them."""
        calibrated = self.people and self.devices and 2 * self.people.ticks >= self.devices.ticks
        return "people" if calibrated else "devices"

    def tally(self, unit: Unit | None = None) -> Tally | None:
        return self.people if (unit or self.unit) == "people" else self.devices


def summed(parts: Sequence[Summary]) -> Summary:
    if len(parts) == 1:
        return parts[0]
    return Summary(
        parts[0].start,
        sum(part.open_seconds for part in parts),
        _summed_tally(part.devices for part in parts),
        _summed_tally(part.people for part in parts),
        sum(part.counted_seconds for part in parts),
        sum(part.occupied_seconds for part in parts),
    )


def _summed_tally(parts: Iterable[Tally | None]) -> Tally | None:
    if not (tallies := list(filter(None, parts))):
        return None
    ticks = sum(each.ticks for each in tallies)
    mean, low, high = (
        sum(getattr(each, name) * each.ticks for each in tallies) / ticks for name in ("mean", "low", "high")
    )
    return max(tallies, key=lambda each: each.peak)._replace(ticks=ticks, mean=mean, low=low, high=high)
