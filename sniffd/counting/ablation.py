"""The parts of the method. Each can be left out, to measure what it is worth."""

from typing import NamedTuple


class Ingredients(NamedTuple):
    ht_decomposition: bool = True
    other_elements: bool = True
    ifat: bool = True
    rssi: bool = True  # in telling devices apart; the signal limit holds either way
    multiplicity: bool = True


ALL_INGREDIENTS = Ingredients()
