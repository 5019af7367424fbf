"""Calibrates from a history: what `sniffd calibrate` reads, and the fit that a daemon makes by itself."""

import math
from collections.abc import Mapping, Sequence

from sniffd.calibration.device_counts import DeviceCounts
from sniffd.calibration.fit import (
    ADVISED_OCCASIONS,
    FEWEST_COUNTS,
    OCCASION_SECONDS,
    CalibrationData,
    CalibrationFit,
    check_enough,
    fit_calibration,
)
from sniffd.calibration.head_counts import HeadCount
from sniffd.errors import UserError
from sniffd.history.file import History
from sniffd.history.head_counts import Verdict
from sniffd.history.rows import EnteredCount, StoredTick
from sniffd.tick import NO_SIGNAL_LIMIT_DBM

_FEWEST_IN_USE, _FEWEST_QUIET = 5, 2
_QUIET_FRACTION = 1 / 4  # of the largest head count


def device_counts(ticks: Mapping[int, StoredTick]) -> DeviceCounts:
    """From the tick that was current at each second. The interval may have changed, so it is given as 1."""
    return DeviceCounts(
        interval_seconds=1,
        devices_above={time: tick.devices_above for time, tick in ticks.items()},
        probing_above={time: tick.probing_above or tick.devices_above for time, tick in ticks.items()},
        joined_above={time: tick.joined_above for time, tick in ticks.items() if tick.joined_above},
    )


def read_for_calibration(
    history: History, typed: Sequence[HeadCount]
) -> tuple[list[HeadCount], DeviceCounts]:
    """The stored head counts with the `typed` ones, and the ticks of their hours, which a plot shows."""
    entries = history.head_counts()
    counts = sorted([*typed, *_head_counts(entries)])
    hours = sorted({int(count.time // 3600) * 3600 for count in counts})
    ticks = {tick.time: tick for hour in hours for tick in history.ticks(hour, hour + 3600)}
    ticks |= {math.floor(time): tick for time, _ in typed if (tick := history.tick_at(time))}
    ticks |= {entry.tick.time: entry.tick for entry in entries}
    return counts, device_counts(dict(sorted(ticks.items())))


def fit_entries(entries: Sequence[EnteredCount], limit_dbm: int) -> tuple[CalibrationFit | None, Verdict]:
    """A fit only if, cross-validated, it beats both a fixed guess and taking each device for a person."""
    if shortfall := _shortfall(entries):
        return None, shortfall
    ticks = {entry.tick.time: entry.tick for entry in entries}
    data = CalibrationData.of(_head_counts(entries), device_counts(ticks))
    try:
        check_enough(data)
    except UserError as error:
        return None, Verdict(f"No calibration can be fitted: {str(error).partition(';')[0]}.")
    fit = fit_calibration(data, limit_dbm)
    error_of_fit = round(float(fit.mean_error), 2)
    error_of_devices = sum(abs(entry.tick.devices - entry.people) for entry in entries) / len(entries)
    unused = f"A calibration would be off by {error_of_fit:.1f} people on average, so none is used:"
    if fit.mean_error >= data.error_of_a_guess:
        advice = "Remove any wrong count, and check where the sniffer stands."
        return None, Verdict(f"{unused} a fixed guess is off by {data.error_of_a_guess:.1f}. {advice}")
    if fit.mean_error >= error_of_devices:
        return None, Verdict(f"{unused} the count of devices is off by only {error_of_devices:.1f}.")
    limit = "no limit" if fit.min_rssi_dbm == NO_SIGNAL_LIMIT_DBM else f"a limit of {fit.min_rssi_dbm} dBm"
    text = (
        f"Calibrated, with {limit} on the signal. On head counts that the fit had not seen, "
        f"it is off by {error_of_fit:.1f} people on average, against {error_of_devices:.1f} without it."
    )
    text += _cautions(entries)
    if (more := ADVISED_OCCASIONS - data.occasions) > 0:
        text += f" {more} more would make it firmer, above all with the room at its fullest."
    return fit, Verdict(text, mean_error=error_of_fit)


def _cautions(entries: Sequence[EnteredCount]) -> str:
    text, without_joined = "", sum(not entry.tick.joined_above for entry in entries)
    if in_doubt := sum(bool(entry.tick.warnings) for entry in entries):
        text += f" The count was in doubt at {in_doubt} of the entries, which are better taken again."
    if 0 < without_joined < len(entries):
        text += (
            f" Joined devices are not used, as no data frames were read at {without_joined} of the entries."
        )
    return text


def _head_counts(entries: Sequence[EnteredCount]) -> list[HeadCount]:
    return [HeadCount(entry.tick.time, entry.people) for entry in entries]


def _shortfall(entries: Sequence[EnteredCount]) -> Verdict | None:
    def occasions(fewest_people: float, most_people: float) -> int:
        chosen = (entry for entry in entries if fewest_people <= entry.people <= most_people)
        return len({entry.tick.time // OCCASION_SECONDS for entry in chosen})

    quiet = math.floor(_QUIET_FRACTION * max((entry.people for entry in entries), default=0))
    kinds = {
        "with the room in use, and at its fullest if you can": _FEWEST_IN_USE
        - occasions(quiet + 1, math.inf),
        f"with {quiet} or fewer in the room" if quiet else "with it empty": _FEWEST_QUIET
        - occasions(0, quiet),
    }
    lacking = {kind: number for kind, number in kinds.items() if number > 0}
    needed = max(FEWEST_COUNTS - occasions(0, math.inf), sum(lacking.values()))
    if needed <= 0:
        return None
    counts_are = "count is" if needed == 1 else "counts are"
    text = f"{needed} more head {counts_are} needed, each in a quarter hour of its own."
    if lacking:
        text += f" Take {'; and '.join(f'{number} {kind}' for kind, number in lacking.items())}."
    return Verdict(text, needed)
