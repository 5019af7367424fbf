"""Reduces a probe request's elements to the parts that stay the same within one device."""

from collections.abc import Iterator
from zlib import crc32

from sniffd.capture.frames.ht import HT_PRESENT
from sniffd.capture.frames.records import Signature

SSID, RATES, CHANNEL, HT, EXTENDED_RATES, CAPABILITIES, VHT, VENDOR, EXTENSION = (
    0, 1, 3, 45, 50, 127, 191, 221, 255
)  # fmt: skip

_HE, _SHORT_SSIDS, _EHT = b"\x23", b"\x3a", b"\x6c"
_SSID_LIST = 84
# These come and go with the channel or the network asked for, not with the device.
_UNSTABLE = {SSID, CHANNEL, _SSID_LIST}


def elements(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Each whole element's number and value."""
    at, end = 0, len(body)
    while at + 2 <= end and (following := at + 2 + body[at + 1]) <= end:
        yield body[at], body[at + 2 : following]
        at = following


def read_signature(body: bytes) -> Signature:
    ht = capabilities = b""
    rates = vht = he_eht = vendors = 0
    order = bytearray()
    for number, value in elements(body):
        if number in _UNSTABLE or (number == EXTENSION and value[:1] == _SHORT_SSIDS):
            continue
        order.append(number)
        if number in (RATES, EXTENDED_RATES):
            rates = crc32(value, rates)
        elif number == HT:
            ht = value
        elif number == CAPABILITIES:
            capabilities = value
        elif number == VHT:
            vht = crc32(value)
        elif number == VENDOR:
            # Only the maker and the type: the rest varies, or names the one device, as WPS does.
            vendors = crc32(value[:4], vendors)
        elif number == EXTENSION:
            order += value[:1]
            if value[:1] in (_HE, _EHT):
                he_eht = crc32(value, he_eht)
    return Signature(
        ht_info=int.from_bytes(ht[:2], "little") | HT_PRESENT if ht else 0,
        ht_ampdu=int.from_bytes(ht[2:3], "little"),
        ht_extended=int.from_bytes(ht[19:21], "little"),
        ht_rest=crc32(ht[3:19] + ht[21:]),
        rates=rates,
        capabilities_low=int.from_bytes(capabilities[:4], "little"),
        capabilities_high=int.from_bytes(capabilities[4:8], "little"),
        capabilities_rest=crc32(capabilities[8:]),
        vht=vht,
        he_eht=he_eht,
        vendors=vendors,
        order=crc32(order),
    )
