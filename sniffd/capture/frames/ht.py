"""The subfields of the HT capabilities information (IEEE 802.11-2020, 9.4.2.55.2)."""

from typing import Any, TypeVar

Bits = TypeVar("Bits", bound=Any)  # one value, or a numpy array of them

HT_PRESENT = 1 << 16

# name: (first bit, width)
HT_SUBFIELDS = {
    "ldpc": (0, 1),
    "channel_width": (1, 1),
    "sm_power_save": (2, 2),
    "greenfield": (4, 1),
    "short_gi_20": (5, 1),
    "short_gi_40": (6, 1),
    "tx_stbc": (7, 1),
    "rx_stbc": (8, 2),
    "delayed_block_ack": (10, 1),
    "max_amsdu": (11, 1),
    "dsss_cck_40": (12, 1),
    "reserved": (13, 1),
    "intolerant_40": (14, 1),
    "lsig_txop": (15, 1),
}


def decompose_ht(ht_info: Bits) -> dict[str, Bits]:
    return {name: (ht_info >> bit) & ((1 << width) - 1) for name, (bit, width) in HT_SUBFIELDS.items()}
