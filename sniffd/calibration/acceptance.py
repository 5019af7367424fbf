"""The one rule for accepting a calibration, which the page and `sniffd calibrate` both follow."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from sniffd.calibration.fit import OCCASION_SECONDS, CalibrationData, CalibrationFit, fit_calibration
from sniffd.calibration.head_counts import HeadCount
from sniffd.calibration.odd_counts import expected_people, find_odd
from sniffd.counting.groups import Floats, Mask

FEWEST_OCCASIONS, ADVISED_OCCASIONS = 10, 24
_FEWEST_IN_USE, _FEWEST_QUIET = 5, 2
_QUIET_FRACTION = 1 / 4  # of a head count with the room well used
_MAX_NAMED = 5
_MAX_ODD_FRACTION = 1 / 10  # more than that are no slips


class Verdict(NamedTuple):
    """What came of the head counts."""

    text: str
    needed: int = 0  # more head counts, before there can be a fit
    fit: CalibrationFit | None = None  # only one that is accepted
    data: CalibrationData | None = None  # the head counts that it rests on
    odd: frozenset[HeadCount] = frozenset()
    left_out: frozenset[HeadCount] = frozenset()
    cautions: tuple[str, ...] = ()  # what weakens the fit; they end the text

    @property
    def mean_error(self) -> float | None:
        return round(self.fit.mean_error, 2) if self.fit else None


def judge(data: CalibrationData, limit_dbm: int) -> Verdict:
    """Accepts a fit that, cross-validated, beats both a fixed guess and taking each device for a person.

    `limit_dbm` is the signal limit at which those devices are counted. An odd head count is left out until
    it is confirmed, and so is any one that would cost the room its fit.
    """
    counts, devices = data.counts, data.devices_at(_usual_limit(data, limit_dbm))
    # The first head counts may be what has shown their own limit to be wrong.
    odd = find_odd(data.people, devices) & find_odd(data.people, data.devices_at(limit_dbm))
    queried = odd & np.array([count in data.unconfirmed for count in counts], bool)
    left_out, verdict = queried, _judge_all(data.only(~queried), limit_dbm)
    if not (verdict.fit or verdict.needed):
        for suspects in _suspects(data, devices, odd, queried):
            if (without := _judge_all(data.only(~suspects), limit_dbm)).fit:
                left_out, verdict = suspects, without
                break
    cautions = _cautions(data.only(~left_out)) if verdict.fit else []
    if left_out.any():
        people = ", ".join(f"{people:g}" for people in data.people[left_out][:_MAX_NAMED])
        more = ", ..." if left_out.sum() > _MAX_NAMED else ""
        cautions.insert(0, f"Left out as at odds with the devices: {people}{more} people. Check for a slip.")
    return verdict._replace(
        text=" ".join([verdict.text, *cautions]),
        data=data.only(~left_out),
        odd=frozenset(compress(counts, odd | left_out)),
        left_out=frozenset(compress(counts, left_out)),
        cautions=tuple(cautions),
    )


def _usual_limit(data: CalibrationData, limit_dbm: int) -> int:
    """The fit keeps to the limit of its head counts, so that changing the filter's leaves `people` alone."""
    return limit_dbm if data.limit_then_dbm is None else data.limit_then_dbm


def _suspects(data: CalibrationData, devices: Floats, odd: Mask, queried: Mask) -> list[Mask]:
    """Sets of head counts to do without: the odd ones, the one that fits worst, and the last."""
    misses = np.abs(expected_people(data.people, devices) - data.people) * ~queried
    rows = np.arange(len(odd))
    singles = [queried | (rows == row) for row in dict.fromkeys([misses.argmax(), rows[~queried][-1]])]
    are_few = (odd & ~queried).any() and odd.sum() <= _MAX_ODD_FRACTION * len(odd)
    return [odd, *singles] if are_few else singles


def _judge_all(data: CalibrationData, limit_dbm: int) -> Verdict:
    if shortfall := _shortfall(data):
        return shortfall
    if not any(devices[data.people > 0].any() for devices in data.with_joined(1).counted_above.values()):
        return Verdict("No device was heard while people were there. Check `ignore` under `[filter]`.")
    fit = fit_calibration(data, _usual_limit(data, limit_dbm))
    error_of_devices = data.error_of_devices(limit_dbm)
    # A fit that beat the devices of its time stays, although a new limit or model may count them better.
    error_then = 0 if data.devices_then is None else data.error_of(data.devices_then)
    unused = f"A calibration would be off by {fit.mean_error:.1f} people on average, so none is used:"
    if fit.mean_error >= data.error_of_a_guess:
        return Verdict(
            f"{unused} it is no better than a fixed guess, which is off by {data.error_of_a_guess:.1f}. "
            "Remove any wrong count, and check where the sensor stands."
        )
    if fit.mean_error >= max(error_of_devices, error_then):
        return Verdict(f"{unused} the count of devices is off by only {error_of_devices:.1f}.")
    text = (
        "Calibrated. On head counts that the fit had not seen, "
        f"it is off by {fit.mean_error:.1f} people on average, against {error_of_devices:.1f} without it."
    )
    return Verdict(text, fit=fit)


def _cautions(data: CalibrationData) -> list[str]:
    more, without_joined = ADVISED_OCCASIONS - data.occasions, data.without_joined
    in_doubt = sum(map(bool, data.warnings))
    reasons = ", ".join(sorted({reason for warnings in data.warnings for reason in warnings}))
    applies = {
        f"The count was in doubt at {in_doubt} of the entries ({reasons}), which are better taken again.": (
            in_doubt
        ),
        f"Joined devices are not used, as no data frames were read at {without_joined} of the entries.": (
            0 < without_joined < len(data.times)
        ),
        f"{more} more head counts would make it firmer, above all with the room at its fullest.": more > 0,
    }
    return [text for text, holds in applies.items() if holds]


def _shortfall(data: CalibrationData) -> Verdict | None:
    """Any head count may stand for the room well used, so one far above the rest takes nothing away."""
    levels = {math.floor(_QUIET_FRACTION * people) for people in data.people} or {0}
    shortfalls = [_shortfall_at(data, quiet) for quiet in sorted(levels, reverse=True)]
    return min(filter(None, shortfalls), key=lambda verdict: verdict.needed) if all(shortfalls) else None


def _shortfall_at(data: CalibrationData, quiet: int) -> Verdict | None:
    occasions = data.times // OCCASION_SECONDS
    in_use_lacking = _FEWEST_IN_USE - len(np.unique(occasions[data.people > quiet]))
    quiet_lacking = _FEWEST_QUIET - len(np.unique(occasions[data.people <= quiet]))
    kinds = {
        "with the room in use, and at its fullest if you can": in_use_lacking,
        f"with {quiet} or fewer in the room" if quiet else "with it empty": quiet_lacking,
    }
    lacking = {kind: number for kind, number in kinds.items() if number > 0}
    needed = max(FEWEST_OCCASIONS - data.occasions, sum(lacking.values()))
    if needed <= 0:
        return None
    counts_are = "count is" if needed == 1 else "counts are"
    text = f"{needed} more head {counts_are} needed, each in a quarter hour of its own."
    if lacking:
        text += f" Take {'; and '.join(f'{number} {kind}' for kind, number in lacking.items())}."
    return Verdict(text, needed)
