"""A report on a room or on several together, and its rows by hour, day, week and so on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sniffd.core.head_count_record import Record
from sniffd.core.tick import Unit
from sniffd.history.series import Times
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.reports.choices import By
from sniffd.reports.periods import Period
from sniffd.reports.spans import weekday
from sniffd.reports.sums import Summary, Sums, ratio
from sniffd.settings.opening_hours import WEEKDAYS
from sniffd.settings.room import RoomSettings

# A report keeps its sums by day and by hour of the week, and by hour or quarter only if its rows are those.
Level = By | Literal["hour of the week"]
Grouped = tuple[Times, Sums]  # the keys in order, and the sums of each

_FROM_DAYS: dict[By, Callable[[Times], Times]] = {
    By.WEEK: lambda day: day - weekday(day),
    By.MONTH: lambda day: day.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64),
    By.WEEKDAY: weekday,
}


class Row(NamedTuple):
    start: datetime  # by weekday, its first open moment
    figures: Summary


@dataclass(frozen=True)
class Report:
    """Of one room or, with `members`, of several together."""

    name: str
    room: RoomSettings  # as on the period's last day
    period: Period
    unit: Unit | Literal["mixed"]
    sums: Mapping[Level, Grouped]
    members: Sequence["Report"] = ()
    calibration: HeldCalibration | None = None
    settings_changed: bool = False  # its hours or capacity were others on some day of the period

    @property
    def head_count_record(self) -> Record | None:
        return self.calibration.record if self.calibration else None

    @cached_property
    def total(self) -> Summary:
        return next(self.grouped(By.DAY, np.zeros_like)[1].summaries())

    def typical_week(self) -> dict[tuple[int, int], Summary]:
        """By each weekday and hour at which it is open."""
        keys, sums = self.grouped("hour of the week")
        return {divmod(key, 24): cell for key, cell in zip(keys.tolist(), sums.summaries(), strict=True)}

    def rows(self, by: By) -> list[Row]:
        keys, sums = self.grouped(By.DAY, _FROM_DAYS[by]) if by in _FROM_DAYS else self.grouped(by)
        rows = zip(keys.tolist(), sums.summaries(), strict=True)
        return [Row(self._start(by, key, row), row) for key, row in rows]

    def grouped(self, level: Level, key: Callable[[Times], Times] = np.asarray) -> Grouped:
        """`key` gives the group of each of that level's keys."""
        own_keys, own = self.sums[level]
        keys, sums = own.grouped(key(own_keys))
        if self.members:
            sums = _with_means_of(
                self.members, (member.grouped(level, key) for member in self.members), keys, sums
            )
        return keys, sums

    def _start(self, by: By, key: int, row: Summary) -> datetime:
        if by.seconds or by is By.WEEKDAY:
            return self.room.local(key if by.seconds else row.since)
        return self.room.local(self.room.midnight(date_of(key)))


@dataclass(frozen=True)
class Building:
    rooms: Sequence[Report]
    floors: Sequence[Report] = ()
    total: Report | None = None
    earlier: "Building | None" = None
    is_whole: bool = True  # it has every room that was in use

    @property
    def reports(self) -> list[Report]:
        return [*self.rooms, *self.floors, *filter(None, [self.total])]


def date_of(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def label(start: datetime, by: By) -> str:
    formats = {By.QUARTER: "%a %Y-%m-%d %H:%M", By.HOUR: "%a %Y-%m-%d %H:%M", By.MONTH: "%Y-%m"}
    return WEEKDAYS[start.weekday()] if by is By.WEEKDAY else f"{start:{formats.get(by, '%a %Y-%m-%d')}}"


def _with_means_of(members: Sequence[Report], theirs: Iterable[Grouped], keys: Times, sums: Sums) -> Sums:
    """Each room adds its own mean for as long as it is open, so that an outage does not pass for nobody."""
    weighted = {name: np.zeros(len(keys)) for name in sums.weighted}
    opened, counted, in_doubt, places = np.zeros((4, len(keys)))
    for member, (own_keys, own) in zip(members, theirs, strict=True):
        at, seconds = np.searchsorted(keys, own_keys), own.seconds
        opened[at] += seconds["open"]
        counted[at] += seconds["counted"]
        in_doubt[at] += seconds["in_doubt"]
        has_count = seconds["counted"] > 0
        capacity = ratio(own.weighted["count"], own.weighted["share"])
        place_seconds = seconds["open"] * np.where(
            np.isnan(capacity), member.room.capacity or np.nan, capacity
        )
        places[at] += np.where(has_count, place_seconds, 0)
        for name, total in weighted.items():
            total[at] += np.where(has_count, own.means(name) * seconds["open"], 0)
    any_open = sums.seconds["open"]
    weighted["share"] = ratio(weighted["count"], places) * any_open
    scaled = {"counted": any_open * counted / opened, "in_doubt": any_open * in_doubt / opened}
    return replace(sums, seconds={**sums.seconds, **scaled, "weight": any_open}, weighted=weighted)
