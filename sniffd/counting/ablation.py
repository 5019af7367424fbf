"""Switches for the parts of the method. Only the accuracy benchmark turns any off, to measure its worth."""

from typing import NamedTuple


class Ablation(NamedTuple):
    keep_ht_decomposition: bool = True  # off: the HT capabilities information is compared as one number
    keep_other_elements: bool = True  # off: a signature is the HT capabilities alone
    keep_ifat: bool = True
    keep_rssi: bool = True  # off: the signal tells no devices apart, but the signal limit still applies
    keep_bands: bool = True  # off: signatures from 2.4 and 5 GHz are joined only by a shared address


FULL_METHOD = Ablation()
