"""The range around a count, which is meant to hold the truth 80% of the time."""

from typing import NamedTuple

MIN_LISTENED_FRACTION = 0.03


class Count(NamedTuple):
    devices: float
    low: float
    high: float


def ends(devices: float, relative_margin: float) -> tuple[float, float]:
    """A count is as likely to be half of the truth as to be twice it, so the high end is the further."""
    low, high = devices / (1 + relative_margin), devices * (1 + relative_margin)
    # The truth is a whole number, so the range always holds the nearest one.
    return float(min(low, round(devices))), float(max(high, round(devices)))


def with_unheard(high: float, listened_fraction: float, unheard_exponent: float) -> float:
    """The high end for a window that is partly filled, where the quiet phones have yet to scan."""
    growth: float = max(listened_fraction, MIN_LISTENED_FRACTION) ** -unheard_exponent
    return (high + 1) * growth - 1 if high else 0
