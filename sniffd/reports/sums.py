"""What a series adds up to in spans of time. The chart, the CSV and the report all read these records."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sniffd.history.series import Counts, Series, Times

# A window that is filling counts too few. So light, it gives the mean only where there is nothing else.
_FILLING_WEIGHT = 1e-9


class Tally(NamedTuple):
    """One kind of count. The mean is weighted by time."""

    mean: float
    peak: float
    peak_time: int  # the first, if it was reached several times


@dataclass(frozen=True)
class Summary:
    since: int
    open_seconds: float
    coverage: float
    share_in_doubt: float  # of the time that has a count
    hours_occupied: float
    hours_over_capacity: float
    person_hours: float  # in the unit of the count
    # By the names in Series.counts, and "share" of the capacity. One that was not known throughout is absent.
    tallies: Mapping[str, Tally]

    @property
    def count(self) -> Tally | None:
        return self.tallies.get("count")

    @property
    def share(self) -> Tally | None:
        return self.tallies.get("share")


@dataclass(frozen=True)
class Sums:
    """Each array has one entry for each span."""

    since: Times
    seconds: Mapping[
        str, Counts
    ]  # open, counted, in_doubt, occupied, over_capacity, person, the means' weight
    weighted: Mapping[str, Counts]
    peaks: Mapping[str, Counts]  # -inf where there was no count
    peak_times: Mapping[str, Times]

    @classmethod
    def of(cls, series: Series, since: Times, until: Times, capacity: Counts | None = None) -> Self:
        """`capacity` is each span's, or NaN."""
        capacity = np.full(len(since), np.nan) if capacity is None else capacity
        series, sizes = series.within(since, until)
        runs, lengths = _Runs(sizes), (series.until - series.since).astype(float)
        weights = np.where(series.filling, _FILLING_WEIGHT * lengths, lengths)
        seconds = {
            "open": (until - since).astype(float),
            "counted": runs.sum(lengths),
            "in_doubt": runs.sum(lengths * series.in_doubt),
            "occupied": runs.sum(lengths * series.occupied),
            "over_capacity": runs.sum(lengths * (series.counts["count"] > np.repeat(capacity, sizes))),
            "person": runs.sum(lengths * series.counts["count"]),
            "weight": runs.sum(weights),
        }
        weighted = {name: runs.sum(weights * counts) for name, counts in series.counts.items()}
        peaks, times = {}, {}
        for name, counts in series.counts.items():
            peaks[name], times[name] = runs.peak(counts, series.since)
        weighted["share"], peaks["share"] = weighted["count"] / capacity, peaks["count"] / capacity
        return cls(since, seconds, weighted, peaks, times | {"share": times["count"]})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = (
            {name: np.concatenate([getattr(part, field)[name] for part in parts]) for name in names}
            for field, names in vars(parts[0]).items()
            if field != "since"
        )
        return cls(np.concatenate([part.since for part in parts]), *columns)

    def grouped(self, keys: Times) -> tuple[Times, Self]:
        """The distinct keys in order, and the sums of the spans that have each."""
        order = np.argsort(keys, kind="stable")
        distinct, first, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        runs, peaks, times = _Runs(sizes), {}, {}
        for name, each in self.peaks.items():
            peaks[name], times[name] = runs.peak(each[order], self.peak_times[name][order])
        seconds, weighted = (
            {name: runs.sum(column[order]) for name, column in columns.items()}
            for columns in (self.seconds, self.weighted)
        )
        return distinct, type(self)(self.since[order][first], seconds, weighted, peaks, times)

    def means(self, name: str = "count") -> Counts:
        """NaN where there was no count."""
        return ratio(self.weighted[name], self.seconds["weight"])

    def coverage(self) -> Counts:
        return self.seconds["counted"] / self.seconds["open"]

    def summaries(self) -> Iterator[Summary]:
        seconds = self.seconds
        tallies = (
            zip(self.means(name).tolist(), peaks.tolist(), self.peak_times[name].tolist(), strict=True)
            for name, peaks in self.peaks.items()
        )
        figures = np.column_stack(
            [
                seconds["open"],
                self.coverage(),
                np.nan_to_num(ratio(seconds["in_doubt"], seconds["counted"])),
                seconds["occupied"] / 3600,
                seconds["over_capacity"] / 3600,
                seconds["person"] / 3600,
            ]
        )
        for since, row, *kinds in zip(self.since.tolist(), figures.tolist(), *tallies, strict=True):
            opened, coverage, in_doubt, occupied, over, person_hours = row
            known = {
                name: Tally(*kind)
                for name, kind in zip(self.peaks, kinds, strict=True)
                if math.isfinite(kind[0] + kind[1])
            }
            yield Summary(since, opened, coverage, in_doubt, occupied, over, person_hours, known)


def ratio(part: Counts, whole: Counts) -> Counts:
    """NaN where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)


class _Runs:
    """Reduces an array whose entries stand in runs of these sizes. A run may be empty."""

    def __init__(self, sizes: Times) -> None:
        self._sizes, self._filled = sizes, sizes > 0
        self._starts = (sizes.cumsum() - sizes)[self._filled]

    def sum(self, values: Counts) -> Counts:
        sums = np.zeros(len(self._sizes))
        sums[self._filled] = np.add.reduceat(values, self._starts)
        return sums

    def peak(self, values: Counts, times: Times) -> tuple[Counts, Times]:
        """The highest value of each run, and its first time."""
        peaks, peak_times = np.full(len(self._sizes), -np.inf), np.zeros(len(self._sizes), np.int64)
        peaks[self._filled] = np.maximum.reduceat(values, self._starts)
        reached = np.flatnonzero(~(values < np.repeat(peaks, self._sizes)))  # unlike ==, true for NaN
        peak_times[self._filled] = times[reached[np.searchsorted(reached, self._starts)]]
        return peaks, peak_times
