"""Finds head counts that are far from what the devices suggest, as a slip of the finger would be."""

import numpy as np

from sniffd.counting.groups import Floats, Mask

_FEWEST_FOR_A_LINE, _MOST_FOR_A_LINE = 5, 500
# A slip adds or drops a digit. Real crowds stray by far less.
_FACTOR, _MARGIN_PEOPLE, _USUAL_MISSES = 3, 5, 4


def find_odd(people: Floats, devices: Floats) -> Mask:
    """With few head counts, only one far above the devices is odd: fixed equipment explains the reverse."""
    if np.count_nonzero(people) < _FEWEST_FOR_A_LINE:
        return _is_far_above(people, devices)
    expected = expected_people(people, devices)
    misses = np.abs(people - expected)
    is_far = _is_far_above(people, expected) | _is_far_above(expected, people)
    return is_far & (misses > _USUAL_MISSES * float(np.median(misses[people > 0])))


def expected_people(people: Floats, devices: Floats) -> Floats:
    """By a Theil-Sen line, which a few wrong counts cannot tilt, even at its far end."""
    sample = slice(None, None, 1 + len(people) // _MOST_FOR_A_LINE)
    rises, runs = (np.subtract.outer(values[sample], values[sample]) for values in (people, devices))
    differ = (runs > 0) & (rises != 0)  # or the many counts of an empty room would make it flat
    slope = np.median(rises[differ] / runs[differ]) if differ.any() else 0
    return np.asarray(np.maximum(slope * devices + np.median(people - slope * devices), 0))


def _is_far_above(people: Floats, other: Floats) -> Mask:
    return people > _FACTOR * other + _MARGIN_PEOPLE
