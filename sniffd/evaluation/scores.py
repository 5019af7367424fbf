"""Scores sniffd, and simpler rules, against head counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sniffd.calibration.device_counts import covered_counts, tick_of
from sniffd.calibration.head_counts import HeadCount
from sniffd.evaluation.baselines import baseline_counts
from sniffd.export.plots import estimate_series
from sniffd.replay.merging import Recordings
from sniffd.replay.summary import with_summary
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings
from sniffd.tick import SIGNAL_LIMITS_DBM, FrameTotals, Tick


class MethodScore(NamedTuple):
    mean_error: float  # absolute, in people
    relative_error: float | None  # as a share of the mean head count; None for an empty room
    bias: float  # above 0 where the method counts too many
    coverage: float | None  # the share of the head counts within its range; None without one


@dataclass(frozen=True)
class Evaluation:
    counts: Sequence[HeadCount]  # those that were scored
    scores: Mapping[str, MethodScore]
    ticks: Sequence[Tick]


def evaluate_recordings(
    recordings: Recordings, settings: Settings, counts: Sequence[HeadCount]
) -> Evaluation:
    interval = settings.window.interval_seconds
    wanted = {tick_of(count, interval) for count in counts}
    baselines: dict[int, dict[str, int]] = {}

    def counted() -> Iterator[Tick]:
        for pipeline, pending in pending_ticks(recordings, settings, FrameTotals()):
            if pending.time in wanted:
                baselines[pending.time] = baseline_counts(
                    pending.window.bursts, settings.filter.min_rssi_dbm, pending.stations
                )
            yield pipeline.count(pending)

    ticks = {tick.time: tick for tick in with_summary(counted()) if not tick.lost}
    covered = covered_counts(counts, ticks, interval)
    times, truth = [tick_of(count, interval) for count in covered], [count.people for count in covered]

    scored = [ticks[time] for time in times]
    scores = {
        f"sniffd {series.name}": score_counts(series.values, truth, series.band)
        for series in reversed(estimate_series(scored))
    }
    if settings.capture.data_frames and (limit := settings.filter.min_rssi_dbm) in SIGNAL_LIMITS_DBM:
        scores["sniffd, probe requests only"] = score_counts(
            [tick.probing_above[limit] for tick in scored], truth
        )
    for name in baselines[times[0]]:
        scores[name] = score_counts([baselines[time][name] for time in times], truth)
    scores["addresses, no signal limit"] = score_counts([tick.addresses for tick in scored], truth)
    return Evaluation(covered, scores, list(ticks.values()))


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
