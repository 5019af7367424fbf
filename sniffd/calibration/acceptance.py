"""The one rule for accepting a calibration, which the page and `sniffd calibrate` both follow."""

import math
from typing import NamedTuple

from sniffd.calibration.fit import CalibrationData, CalibrationFit, fit_calibration
from sniffd.tick import NO_SIGNAL_LIMIT_DBM

FEWEST_OCCASIONS, ADVISED_OCCASIONS = 10, 24
_FEWEST_IN_USE, _FEWEST_QUIET = 5, 2
_QUIET_FRACTION = 1 / 4  # of the largest head count


class Verdict(NamedTuple):
    """What came of the head counts."""

    text: str
    needed: int = 0  # more head counts, before there can be a fit
    fit: CalibrationFit | None = None  # only one that is accepted

    @property
    def mean_error(self) -> float | None:
        return round(self.fit.mean_error, 2) if self.fit else None


def judge(data: CalibrationData, limit_dbm: int) -> Verdict:
    """Accepts a fit that, cross-validated, beats both a fixed guess and taking each device for a person.

    `limit_dbm` is the signal limit at which those devices are counted.
    """
    if shortfall := _shortfall(data):
        return shortfall
    if not any(devices[data.people > 0].any() for devices in data.with_joined(1).counted_above.values()):
        return Verdict("No device was heard while people were there. Check `ignore` under `[filter]`.")
    fit, error_of_devices = fit_calibration(data, limit_dbm), data.error_of_devices(limit_dbm)
    unused = f"A calibration would be off by {fit.mean_error:.1f} people on average, so none is used:"
    if fit.mean_error >= data.error_of_a_guess:
        return Verdict(
            f"{unused} it is no better than a fixed guess, which is off by {data.error_of_a_guess:.1f}. "
            "Remove any wrong count, and check where the sniffer stands."
        )
    if fit.mean_error >= error_of_devices:
        return Verdict(f"{unused} the count of devices is off by only {error_of_devices:.1f}.")
    limit = "no limit" if fit.min_rssi_dbm == NO_SIGNAL_LIMIT_DBM else f"a limit of {fit.min_rssi_dbm} dBm"
    text = (
        f"Calibrated, with {limit} on the signal. On head counts that the fit had not seen, "
        f"it is off by {fit.mean_error:.1f} people on average, against {error_of_devices:.1f} without it."
    )
    return Verdict(" ".join([text, *cautions(data)]), fit=fit)


def cautions(data: CalibrationData) -> list[str]:
    """What weakens a fit that is accepted."""
    more, without_joined = ADVISED_OCCASIONS - data.occasions, data.without_joined
    applies = {
        f"The count was in doubt at {data.in_doubt} of the entries, which are better taken again.": (
            data.in_doubt
        ),
        f"Joined devices are not used, as no data frames were read at {without_joined} of the entries.": (
            0 < without_joined < len(data.times)
        ),
        f"{more} more head counts would make it firmer, above all with the room at its fullest.": more > 0,
    }
    return [text for text, holds in applies.items() if holds]


def _shortfall(data: CalibrationData) -> Verdict | None:
    quiet = math.floor(_QUIET_FRACTION * data.people.max(initial=0))
    in_use_lacking = _FEWEST_IN_USE - data.only(data.people > quiet).occasions
    quiet_lacking = _FEWEST_QUIET - data.only(data.people <= quiet).occasions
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
