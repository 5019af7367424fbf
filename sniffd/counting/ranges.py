"""The range around a count, which is meant to hold the truth 80% of the time."""

import numpy as np

from sniffd.counting.groups import Floats
from sniffd.counting.model import RangeConstants

_MIN_LISTENED_FRACTION = 0.03


def margin(squared_doubt: Floats | float, doubt: Floats | float, constants: RangeConstants) -> Floats:
    """In devices. It takes the clusters' doubts, summed as squares and as they are.

    The first is for errors that cancel between clusters. The second is for those that do not, as when
    the whole crowd has a habit that the fit never saw.
    """
    return np.sqrt(constants.independent**2 * squared_doubt + (constants.shared * doubt) ** 2)


def ends(devices: Floats | float, relative_margin: Floats | float) -> tuple[Floats | float, Floats | float]:
    """A count is as likely to be half of the truth as to be twice it, so the high end is the further."""
    low, high = devices / (1 + relative_margin), devices * (1 + relative_margin)
    # The truth is a whole number, so the range always holds the nearest one.
    return np.minimum(low, np.rint(devices)), np.maximum(high, np.rint(devices))


def with_unheard(high: float, listened_fraction: float, constants: RangeConstants) -> float:
    """The high end for a window that is partly filled, where the quiet phones have yet to scan."""
    growth: float = max(listened_fraction, _MIN_LISTENED_FRACTION) ** -constants.unheard_exponent
    return (high + 1) * growth - 1 if high else 0
