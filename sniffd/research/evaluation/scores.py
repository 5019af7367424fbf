"""Scores sniffd, and simpler rules, against head counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sniffd.calibration.carry_over import calibration_of
from sniffd.calibration.device_counts import covered_counts, tick_of
from sniffd.calibration.head_counts import HeadCount
from sniffd.core.tick import SIGNAL_LIMITS_DBM, Tick
from sniffd.counting.groups import Floats
from sniffd.counting.pipeline import PendingTick
from sniffd.counting.replay.merging import Recordings
from sniffd.counting.replay.summary import with_summary
from sniffd.counting.replay.ticks import counted_ticks
from sniffd.counting.replay.workers import Workers
from sniffd.counting.window.alignment import align
from sniffd.outputs.plots import estimate_series
from sniffd.research.evaluation.baselines import baseline_counts
from sniffd.settings import Settings


class MethodScore(NamedTuple):
    mean_error: float  # absolute, in people
    relative_error: float | None  # as a share of the mean head count; None for an empty room
    bias: float  # above 0 where the method counts too many
    coverage: float | None  # the share of the head counts within its range; None without one


class Estimates(NamedTuple):
    """One method's, at each head count."""

    values: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None  # the low and the high ends of its range


@dataclass(frozen=True)
class Evaluation:
    counts: Sequence[HeadCount]  # those that were scored
    estimates: Mapping[str, Estimates]
    ticks: Sequence[Tick]

    @property
    def errors(self) -> dict[str, Floats]:
        truth = [count.people for count in self.counts]
        return {name: abs(np.subtract(values, truth)) for name, (values, _) in self.estimates.items()}

    @property
    def scores(self) -> dict[str, MethodScore]:
        truth = [count.people for count in self.counts]
        return {name: score_counts(values, truth, band) for name, (values, band) in self.estimates.items()}


def evaluate_recordings(
    recordings: Recordings, settings: Settings, counts: Sequence[HeadCount], workers: int = 1
) -> Evaluation:
    interval, limit = settings.window.interval_seconds, settings.filter.min_rssi_dbm
    wanted = {tick_of(count, interval) for count in counts}
    ticks: list[Tick] = []

    def wanted_windows(pool: Workers) -> Iterator[tuple[int, PendingTick]]:
        for pending, tick in counted_ticks(recordings, settings, pool, calibration=calibration_of(settings)):
            ticks.append(tick)
            if tick.time in wanted:
                yield tick.time, pending

    with Workers(workers) as pool:
        baselines = dict(
            pool.map(partial(_baselines, limit), wanted_windows(pool), lambda each: len(each.window.bursts))
        )
    counted = {tick.time: tick for tick in with_summary(ticks, gaps_expected=True) if not tick.lost}
    covered = covered_counts(counts, counted, interval)
    scored = [counted[tick_of(count, interval)] for count in covered]

    estimates = {
        f"sniffd {series.name}": Estimates(series.values, series.band)
        for series in reversed(estimate_series(scored))
    }
    if settings.capture.data_frames and limit in SIGNAL_LIMITS_DBM:
        estimates["sniffd, probe requests only"] = Estimates([tick.probing_above[limit] for tick in scored])
    for name in baselines[scored[0].time]:
        estimates[name] = Estimates([baselines[tick.time][name] for tick in scored])
    estimates["addresses, no signal limit"] = Estimates([tick.addresses for tick in scored])
    return Evaluation(covered, estimates, list(counted.values()))


def _baselines(min_rssi_dbm: int, ticks: list[PendingTick]) -> list[dict[str, int]]:
    counts = []
    for pending in ticks:
        bursts, probes = align(pending.window.bursts, pending.stations), len(pending.window.bursts)
        stations = None if pending.stations is None else bursts[probes:]
        counts.append(baseline_counts(bursts[:probes], min_rssi_dbm, stations))
    return counts


def score_counts(
    estimates: Sequence[float],
    truth: Sequence[float],
    bounds: tuple[Sequence[float], Sequence[float]] | None = None,
) -> MethodScore:
    errors = [estimate - people for estimate, people in zip(estimates, truth, strict=True)]
    mean_error = fmean(map(abs, errors))
    within = (
        [low <= people <= high for low, high, people in zip(*bounds, truth, strict=True)] if bounds else []
    )
    return MethodScore(
        mean_error,
        mean_error / fmean(truth) if any(truth) else None,
        fmean(errors),
        fmean(within) if within else None,
    )
