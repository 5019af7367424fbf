"""Tells which signatures are of one kind of device, and which are of one family."""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from sniffd.capture.frames.ht import HT_PRESENT, HT_SUBFIELDS
from sniffd.capture.frames.records import Signature
from sniffd.counting.groups import Groups, Indices, Mask, components

Signatures = NDArray[np.uint32]  # (rows, fields of Signature)

# The columns of three groups of fields.
RADIO, EXTENDED_CAPABILITIES, ELEMENT_LISTS = (
    [column for column, field in enumerate(Signature._fields) if field.startswith(prefixes)]
    for prefixes in (("ht_", "vht", "he_eht", "rates"), "capabilities_", ("vendors", "order"))
)
_HT_INFO, _HT_AMPDU, _RATES, _CAPABILITIES = map(
    Signature._fields.index, ("ht_info", "ht_ampdu", "rates", "capabilities_low")
)


def _ht_bits(*subfields: str) -> int:
    return sum((1 << HT_SUBFIELDS[name][1]) - 1 << HT_SUBFIELDS[name][0] for name in subfields)


def _mask(fields: tuple[str, ...], without_ht: int = 0) -> Signatures:
    """Keeps these fields of a signature, less some HT subfields and the unstable capabilities."""
    mask = np.where(np.isin(Signature._fields, fields), 0xFFFFFFFF, 0).astype(np.uint32)
    mask[_HT_INFO] &= ~np.uint32(without_ht)
    mask[_CAPABILITIES] &= ~np.uint32(_UNSTABLE_CAPABILITIES)
    return mask


# These follow a device's state, such as power saving, so they differ between the frames of one device.
_UNSTABLE_HT = _ht_bits("sm_power_save", "intolerant_40")
# So do coexistence, channel switching, DMS and interworking.
_UNSTABLE_CAPABILITIES = 1 << 0 | 1 << 2 | 1 << 26 | 1 << 31
# These differ between the bands.
_HT_OF_BAND = _ht_bits("channel_width", "short_gi_40", "dsss_cck_40")
_FIELDS_OF_BAND = ("rates", "vht", "he_eht", "order")

_STABLE = _mask(Signature._fields, _UNSTABLE_HT)
_ON_ANY_BAND = _mask(
    tuple(field for field in Signature._fields if field not in _FIELDS_OF_BAND), _UNSTABLE_HT | _HT_OF_BAND
)
_OF_FAMILY = _mask(("ht_info", "ht_ampdu", "capabilities_low"), _UNSTABLE_HT | _HT_OF_BAND)
_CODE_FACTORS = np.array([crc32(bytes([column])) | 1 for column in range(len(Signature._fields))], np.uint32)
# 5 GHz has only the eight OFDM rates, with or without the marks of the mandatory ones.
_FIVE_GHZ_RATES = [crc32(bytes.fromhex(rates)) for rates in ("0c1218243048606c", "8c129824b048606c")]


def is_five_ghz(signatures: Signatures) -> Mask:
    """Judged by the rates, so it also holds for the bursts of other sensors, which carry no channel."""
    return np.asarray(
        (signatures[:, _RATES] == _FIVE_GHZ_RATES[0]) | (signatures[:, _RATES] == _FIVE_GHZ_RATES[1])
    )


def has_ht(signatures: Signatures) -> Mask:
    return np.asarray(signatures[:, _HT_INFO] & HT_PRESENT > 0)


def ht_on_any_band(signatures: Signatures) -> Indices:
    """The HT subfields and A-MPDU parameters, which a radio keeps in every state and on every band."""
    info, ampdu = (signatures & _ON_ANY_BAND)[:, [_HT_INFO, _HT_AMPDU]].T.astype(np.intp)
    return np.asarray(ampdu << 24 | info)


def merge_signatures(signatures: Signatures, by_address: Groups, window: Indices) -> Signatures:
    """Two signatures become one in a window if one address sent both, or if they differ only by band."""
    distinct = Groups.within(window, signatures)
    rows = signatures[distinct.first_rows]
    # Each row is an edge from its own signature to the first signature of its address.
    ends = distinct.labels, distinct.labels[by_address.first_rows][by_address.labels]
    five_ghz = is_five_ghz(rows)
    if five_ghz.any():
        twins = Groups.within(window[distinct.first_rows], rows & _ON_ANY_BAND)
        on_both = (twins.sum(five_ghz) > 0) & (twins.sum(~five_ghz) > 0)
        paired = np.flatnonzero(on_both[twins.labels])
        ends = np.append(ends[0], paired), np.append(ends[1], twins.first_rows[twins.labels[paired]])
    if np.array_equal(*ends):
        return signatures
    component = components(len(rows), *ends)
    # The fullest signature stands for them all: one from 2.4 GHz, and with HT.
    ranked = np.lexsort([~has_ht(rows), five_ghz])
    merged = Groups(component[ranked])
    return np.asarray(rows[ranked[merged.first_rows][merged.labels][np.argsort(ranked)]][distinct.labels])


def stable_parts(signatures: Signatures) -> Signatures:
    """Two signatures are of one kind if these are equal. Decomposing HT lets its unstable subfields go."""
    return signatures & _STABLE


def kind_codes(signatures: Signatures) -> NDArray[np.int64]:
    """A 32-bit code for each row's kind, on either band. Histories store these, so they must not change."""
    return np.asarray((signatures & _ON_ANY_BAND) @ _CODE_FACTORS, np.int64)


def family_parts(signatures: Signatures) -> Signatures:
    """These are equal in the signatures that one phone could send in turn, or that come from one chip."""
    return signatures & _OF_FAMILY
