"""Turns signatures into the categorical features that DBSCAN compares."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sniffd.counting.ablation import Ablation
from sniffd.counting.groups import Groups
from sniffd.frames.ht import HT_PRESENT, decompose_ht
from sniffd.frames.records import Signature

Signatures = NDArray[np.uint32]  # (rows, fields of Signature)
Features = NDArray[np.int32]  # (rows, features)

# These follow a device's state, such as power saving, so they differ between the frames of one device.
_UNSTABLE_HT_SUBFIELDS = ("sm_power_save", "intolerant_40")
_UNSTABLE_CAPABILITY_BITS = (0, 2, 26, 31)  # 20/40 coexistence, channel switching, DMS, interworking

# These tell phone models apart, but one phone may also send two or three variants of them, for instance
# with its screen on and off. The remaining fields are the base signature.
_VARIANT_FIELDS = ("ht_rest", "capabilities_high", "capabilities_rest", "vht", "he_eht", "vendors", "order")

_HT_INFO, _CAPABILITIES = map(Signature._fields.index, ("ht_info", "capabilities_low"))
_IS_HT = np.char.startswith(Signature._fields, "ht_")
_IS_VARIANT = np.isin(Signature._fields, _VARIANT_FIELDS)


def merge_signatures(signatures: Signatures, by_address: Groups) -> Signatures:
    """Two signatures that one address sent are taken as the same in every row, and become the earlier."""
    distinct = Groups(signatures)
    # Each row is an edge from its own signature to the first signature of its address.
    edges = distinct.labels, distinct.labels[by_address.first_rows][by_address.labels]
    graph = coo_array((np.ones(len(signatures)), edges), shape=(len(distinct), len(distinct)))
    merged = Groups(connected_components(graph, directed=False)[1][distinct.labels])
    return signatures[merged.first_rows][merged.labels]


def signature_features(signatures: Signatures, ablation: Ablation) -> Features:
    """A column for each stable HT subfield, an ID of the other base fields, and an ID of all the others.

    Features are only tested for equality, so what decomposing HT gains is leaving the unstable parts out.
    """
    subfields = decompose_ht(signatures[:, _HT_INFO])
    stable = [column for name, column in subfields.items() if name not in _UNSTABLE_HT_SUBFIELDS]
    masked = signatures.copy()
    if not ablation.keep_other_elements:
        masked[:, ~_IS_HT] = 0
    if ablation.keep_ht_decomposition:
        masked[:, _HT_INFO] &= HT_PRESENT  # the stable subfields have their own columns
    masked[:, _CAPABILITIES] &= ~np.uint32(sum(1 << bit for bit in _UNSTABLE_CAPABILITY_BITS))
    base, with_variant = Groups(masked[:, ~_IS_VARIANT]), Groups(masked)
    return np.stack([*stable, base.labels, with_variant.labels], axis=1, dtype=np.int32)


def by_base_signature(features: Features) -> Groups:
    """Groups the rows whose signatures are equal, or are variants of each other."""
    return Groups(features[:, :-1])  # only the last column depends on the variant
