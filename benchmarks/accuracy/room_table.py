"""The table of the real room. Each baseline gets sniffd's own smoothing and calibration too."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from sniffd.calibration.device_counts import DeviceCounts, covered_counts, tick_of
from sniffd.calibration.head_counts import read_head_counts
from sniffd.calibration.model import Observation, Usual, fit
from sniffd.capture.files import read_capture
from sniffd.core.tick import NO_SIGNAL_LIMIT_DBM, SIGNAL_LIMITS_DBM, FrameTotals
from sniffd.counting.estimator import Estimator
from sniffd.counting.people import people_of
from sniffd.counting.replay.ticks import pending_ticks
from sniffd.counting.smoothing import MovingAverage
from sniffd.research.evaluation.baselines import count_addresses, count_clusters, count_signatures, in_range
from sniffd.research.evaluation.scores import score_counts

EPS_CHOICES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
_RULES = {"signatures": count_signatures, "addresses": count_addresses}


def print_room(_phones, fitted_days, scored_days):
    limit = fitted_days.settings.filter.min_rssi_dbm
    with ProcessPoolExecutor() as pool:
        fitted, scored = pool.map(_count_every_way, [fitted_days, scored_days])
    papers = [method for method in fitted if "DBSCAN" in method]
    errors = {method: _score(fitted[method], limit).mean_error for method in papers}
    print("On the fitted days:", *(f"{method}: {error:.2f}" for method, error in errors.items()), sep="\n  ")

    print(f"\n{len(scored['sniffd'])} head counts on the scored days")
    print(f"{'':28}{'Error':>7}{'Bias':>7}{'Best limit':>16}{'Calibrated':>11}{'Bias':>7}{'Coverage':>9}")
    for method, data in scored.items():
        if method in papers and method != min(errors, key=errors.get):
            continue
        plain = _score(data, limit)
        row = f"{method:28}{plain.mean_error:7.2f}{plain.bias:+7.2f}"
        if method not in papers:
            best = min(SIGNAL_LIMITS_DBM, key=lambda dbm: _score(fitted[method], dbm).mean_error)
            people = _calibrated(fitted[method], data, limit)
            row += f"{_score(data, best).mean_error:7.2f} at {best:5}"
            row += f"{people.mean_error:11.2f}{people.bias:+7.2f}{people.coverage:9.0%}"
        print(row)
    print(f"addresses, no signal limit: {_score(scored['addresses'], NO_SIGNAL_LIMIT_DBM).mean_error:.2f}")


def _count_every_way(days):
    """For each method, its counts at each signal limit at the times of the head counts."""
    settings, head_counts = days.settings, read_head_counts(days.counts)
    limit, interval = settings.filter.min_rssi_dbm, settings.window.interval_seconds
    wanted = {tick_of(count, interval) for count in head_counts}
    unsmoothed, averages = Estimator(limit, smooth=False), {name: MovingAverage() for name in _RULES}
    counts = defaultdict(dict)
    # No day is long enough to learn equipment, so `devices_above` is also what a calibration maps.
    for pipeline, pending in pending_ticks([[*map(read_capture, days.captures)]], settings, FrameTotals()):
        time, window = pending.time, pending.window
        counts["sniffd"][time] = pipeline.count(pending).devices_above
        counts["sniffd, not smoothed"][time] = unsmoothed.estimate(window).devices_above
        for name, rule in _RULES.items():
            plain = np.array([rule(in_range(window.bursts, dbm)) for dbm in SIGNAL_LIMITS_DBM], float)
            smoothed = averages[name].update(plain, window.now, window.listened_seconds)
            counts[name][time] = dict(zip(SIGNAL_LIMITS_DBM, plain, strict=True))
            counts[f"{name}, smoothed"][time] = dict(zip(SIGNAL_LIMITS_DBM, smoothed, strict=True))
        if time in wanted:
            for eps, clusters in count_clusters(in_range(window.bursts, limit), EPS_CHOICES).items():
                counts[f"paper's DBSCAN, eps {eps}"][time] = {limit: clusters}
    covered = covered_counts(head_counts, counts["sniffd"], interval)
    return {
        name: [Observation(*count, DeviceCounts(*[ticks[tick_of(count, interval)]] * 2)) for count in covered]
        for name, ticks in counts.items()
    }


def _score(observations, limit):
    devices = [each.heard.devices_above[limit] for each in observations]
    return score_counts(devices, [each.people for each in observations])


def _calibrated(fitted, scored, usual_limit):
    calibration = fit(fitted, Usual(usual_limit)).calibration
    people, *ends = zip(*(people_of(calibration, each.heard, each.time) for each in scored), strict=True)
    return score_counts(people, [each.people for each in scored], ends)
