"""A report on a room or on several together, and its rows by hour, day, week, month or weekday."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sniffd.core.tick import Unit
from sniffd.history.series import Times
from sniffd.reports.periods import Period
from sniffd.reports.row_length import By
from sniffd.reports.spans import Spans
from sniffd.reports.sums import Summary, Sums, ratio
from sniffd.settings.opening_hours import WEEKDAYS
from sniffd.settings.room import RoomSettings

_KEYS: dict[By, Callable[[Spans], Times]] = {
    By.HOUR: lambda spans: spans.hour,
    By.DAY: lambda spans: spans.day,
    By.WEEK: lambda spans: spans.day - spans.weekday,
    By.MONTH: lambda spans: spans.day.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64),
    By.WEEKDAY: lambda spans: spans.weekday,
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
    spans: Spans
    sums: Sums
    members: Sequence["Report"] = ()
    calibration_error: float | None = None
    settings_changed: bool = False  # its hours or capacity were others on some day of the period

    @cached_property
    def total(self) -> Summary:
        return self.grouped(lambda spans: 0 * spans.day)[0]

    @cached_property
    def typical_week(self) -> dict[tuple[int, int], Summary]:
        """By each weekday and hour at which it is open."""
        cells = self.grouped(lambda spans: 24 * spans.weekday + spans.hour_of_day)
        return {divmod(key, 24): cell for key, cell in cells.items()}

    @cached_property
    def days(self) -> list[Row]:
        return self.rows(By.DAY)

    def rows(self, by: By) -> list[Row]:
        return [Row(self._start(by, key, row), row) for key, row in self.grouped(_KEYS[by]).items()]

    def grouped(self, key: Callable[[Spans], Times]) -> dict[int, Summary]:
        keys, sums = self.sums.grouped(key(self.spans))
        if self.members:
            sums = _with_means_of(self.members, key, keys, sums)
        return dict(zip(keys.tolist(), sums.summaries(), strict=True))

    def _start(self, by: By, key: int, row: Summary) -> datetime:
        if by in (By.HOUR, By.WEEKDAY):
            return self.room.local(key if by is By.HOUR else row.since)
        return self.room.local(self.room.midnight(date(1970, 1, 1) + timedelta(key)))


@dataclass(frozen=True)
class Building:
    rooms: Sequence[Report]
    floors: Sequence[Report] = ()
    total: Report | None = None
    earlier: "Building | None" = None

    @property
    def reports(self) -> list[Report]:
        return [*self.rooms, *self.floors, *filter(None, [self.total])]


def label(start: datetime, by: By) -> str:
    formats = {By.HOUR: "%a %Y-%m-%d %H:%M", By.MONTH: "%Y-%m"}
    return WEEKDAYS[start.weekday()] if by is By.WEEKDAY else f"{start:{formats.get(by, '%a %Y-%m-%d')}}"


def _with_means_of(members: Sequence[Report], key: Callable[[Spans], Times], keys: Times, sums: Sums) -> Sums:
    """Each room adds its own mean for as long as it is open, so that an outage does not pass for nobody."""
    weighted = {name: np.zeros(len(keys)) for name in sums.weighted}
    opened, counted, in_doubt, places = np.zeros((4, len(keys)))
    for member in members:
        own_keys, own = member.sums.grouped(key(member.spans))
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
