"""What a signature says about the model of device that sent it."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sniffd.counting.ablation import Ingredients
from sniffd.counting.groups import Groups
from sniffd.frames.ht import HT_PRESENT, HT_SUBFIELDS
from sniffd.frames.records import Signature

# One row for each signature, one column for each field.
Signatures = NDArray[np.uint32]
Traits = NDArray[np.int32]

# These tell what a device is doing just now, not what it is.
_UNSTABLE_HT_SUBFIELDS = ("sm_power_save", "intolerant_40")
_UNSTABLE_CAPABILITY_BITS = (0, 2, 26, 31)  # 20/40 coexistence, channel switching, DMS, interworking

# One phone may send two or three variants of these, for instance with its screen on and off.
_VARIANT_FIELDS = ("ht_rest", "capabilities_high", "capabilities_rest", "vht", "he_eht", "vendors", "order")

_HT_INFO, _CAPABILITIES = map(Signature._fields.index, ("ht_info", "capabilities_low"))
_IS_HT = np.char.startswith(Signature._fields, "ht_")
_IS_VARIANT = np.isin(Signature._fields, _VARIANT_FIELDS)


def join_signatures(signatures: Signatures, addresses: Groups) -> Signatures:
    """Signatures that were sent under one address are one model's, and all become the first of them."""
    distinct = Groups(signatures)
    links = distinct.of_row, distinct.of_row[addresses.first][addresses.of_row]
    graph = coo_array((np.ones(len(signatures)), links), shape=(len(distinct), len(distinct)))
    joined = Groups(connected_components(graph, directed=False)[1][distinct.of_row])
    return signatures[joined.first][joined.of_row]


def traits(signatures: Signatures, uses: Ingredients) -> Traits:
    """Whole numbers that devices of one model share: the HT subfields, the other elements, the variant."""
    ht_info = signatures[:, _HT_INFO]
    subfields = [
        ht_info >> first & (1 << width) - 1
        for name, (first, width) in HT_SUBFIELDS.items()
        if name not in _UNSTABLE_HT_SUBFIELDS
    ]
    rest = signatures * (_IS_HT | uses.other_elements)
    if uses.ht_decomposition:
        rest[:, _HT_INFO] &= HT_PRESENT
    rest[:, _CAPABILITIES] &= ~np.uint32(sum(1 << bit for bit in _UNSTABLE_CAPABILITY_BITS))
    return np.stack(
        [*subfields, Groups(rest[:, ~_IS_VARIANT]).of_row, Groups(rest).of_row], axis=1, dtype=np.int32
    )


def families(traits: Traits) -> Groups:
    """Rows that differ in their variant at most."""
    return Groups(traits[:, :-1])
