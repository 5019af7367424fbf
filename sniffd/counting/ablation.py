"""Switches for the parts of the method. Only the accuracy benchmark turns any off, to measure its worth."""

from typing import NamedTuple


class Ablation(NamedTuple):
    keep_ht_decomposition: bool = True  # off: the HT capabilities information is compared as one number
    keep_other_elements: bool = True  # off: a signature is the HT capabilities alone
    keep_ifat: bool = True
    keep_rssi: bool = True  # off: the signal tells no devices apart, but the signal limit still applies
    keep_multiplicity: bool = True  # off: a subcluster is at most one device


FULL_METHOD = Ablation()
