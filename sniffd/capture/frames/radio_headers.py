"""The headers that drivers put before an 802.11 frame: radiotap, PPI, Prism and AVS.

A reader may raise struct.error or IndexError on a short frame; `decode` turns both into FrameError.
"""

import struct
from collections.abc import Callable
from functools import lru_cache

from sniffd.capture.frames.records import POSITIVE_SIGNAL, FrameError, LinkType
from sniffd.core.channels import channel_to_mhz

# (header length, signal in dBm, frequency in MHz, flags). A plain tuple: one is made for every frame.
RadioHeader = tuple[int, int | None, int | None, int]

# Flags have their radiotap values, whichever header they came from. POSITIVE_SIGNAL is set among them.
HAS_FCS = 0x10
PADDED = 0x20  # the driver put bytes between the 802.11 header and the payload
BAD_FCS = 0x40

# (alignment, size) of radiotap's fields, by presence bit.
_RADIOTAP_FIELDS = (
    (8, 8), (1, 1), (1, 1), (2, 4), (2, 2), (1, 1), (1, 1), (2, 2), (2, 2), (2, 2),
    (1, 1), (1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (1, 1), (1, 1), (4, 8), (1, 3),
    (4, 8), (2, 12), (8, 12), (2, 12), (2, 12), (2, 6), (1, 1), (2, 4),
)  # fmt: skip
_FLAGS, _CHANNEL, _SIGNAL, _RX_FLAGS, _TX_FLAGS, _XCHANNEL, _NO_PSDU = 1, 3, 5, 14, 15, 18, 26
_TLVS, _RADIOTAP_NEXT, _VENDOR_NEXT = 1 << 28, 1 << 29, 1 << 30
_BAD_PLCP = 0x02

_PPI_COMMON, _PPI_ALIGNED = 2, 0x01
_PPI_HAS_FCS, _PPI_BAD_FRAME = 0x01, 0x04 | 0x08
_PRISM_CHANNEL, _PRISM_RSSI, _PRISM_SIGNAL = 3, 4, 6
_AVS_MAGIC, _AVS_DBM = b"\x80\x21\x10", 2
_PAST_WIFI_MHZ = 10_000


def _radiotap(data: bytes) -> RadioHeader | None:
    words_end = 8
    while data[words_end - 1] & 0x80:
        words_end += 4
    if (layout := _radiotap_layout(data[:words_end])) is None:
        return None
    length, flags_at, frequency_at, signal_at, rx_flags_at, tx_flags_at = layout
    if length > len(data):
        raise FrameError
    flags = data[flags_at] if flags_at else 0
    if rx_flags_at and data[rx_flags_at] & _BAD_PLCP:
        flags |= BAD_FCS
    # Drivers without a reading write 0 dBm or -128 dBm; neither is a real signal, nor is any above 0.
    signal = data[signal_at] - 256 if signal_at and data[signal_at] > 128 else None
    if tx_flags_at and signal is None:  # the sensor sent it
        return None
    if signal is None and signal_at and 0 < data[signal_at] < 128:
        flags |= POSITIVE_SIGNAL
    frequency = (data[frequency_at] | data[frequency_at + 1] << 8 or None) if frequency_at else None
    return length, signal, frequency, flags


@lru_cache(maxsize=64)
def _radiotap_layout(preamble: bytes) -> tuple[int, ...] | None:
    """The header's length, and where the flags, frequency, signal, receive and transmit flags are, or 0.

    The first of each wins: later namespaces repeat the signal for each antenna.
    None if no frame follows the header.
    """
    version, length = struct.unpack_from("<BxH", preamble)
    if version != 0 or length < len(preamble):
        raise FrameError
    found: dict[int, int] = {}
    at = len(preamble)
    for (word,) in struct.iter_unpack("<I", preamble[4:]):
        for bit, (alignment, size) in enumerate(_RADIOTAP_FIELDS):
            if word >> bit & 1:
                at += -at % alignment
                if at + size <= length:
                    found.setdefault(bit, at)
                at += size
        if word & (_TLVS | _VENDOR_NEXT) or not word & _RADIOTAP_NEXT:
            break  # what follows has a size that the presence words do not give
    if _NO_PSDU in found:
        return None
    frequency_at = found.get(_CHANNEL) or (found[_XCHANNEL] + 4 if _XCHANNEL in found else 0)
    return (
        length,
        found.get(_FLAGS, 0),
        frequency_at,
        *(found.get(bit, 0) for bit in (_SIGNAL, _RX_FLAGS, _TX_FLAGS)),
    )


def _ppi(data: bytes) -> RadioHeader | None:
    version, options, length, link = struct.unpack_from("<BBHI", data)
    if version != 0 or not 8 <= length <= len(data):
        raise FrameError
    if link == LinkType.RADIOTAP:
        inner = _radiotap(data[length:])
        return inner and (length + inner[0], *inner[1:])
    if link != LinkType.BARE:
        return None
    at = 8
    while at + 4 <= length:
        kind, size = struct.unpack_from("<HH", data, at)
        if kind == _PPI_COMMON:
            flags, frequency, signal = struct.unpack_from("<8xH2xH4xb", data, at + 4)
            flags = (HAS_FCS if flags & _PPI_HAS_FCS else 0) | (BAD_FCS if flags & _PPI_BAD_FRAME else 0)
            return length, _real_signal(signal), frequency or None, flags | _if_positive(signal)
        at += 4 + size + (-size % 4 if options & _PPI_ALIGNED else 0)
    return length, None, None, 0


def _prism(data: bytes) -> RadioHeader:
    if data.startswith(_AVS_MAGIC):  # some drivers send AVS under Prism's link type
        return _avs(data)
    order = "<" if data[0] else ">"  # the capturing host's; the first word is a small number
    (length,) = struct.unpack_from(order + "I", data, 4)
    if not 24 <= length <= len(data):
        raise FrameError
    items = struct.iter_unpack(order + "IHHi", data[24 : length - (length - 24) % 12])
    # An item's number is in the third byte of its identifier or, in an older form, the fourth nibble.
    values = {
        identifier >> 16 or identifier >> 12: value for identifier, missing, _, value in items if not missing
    }
    signal = _real_signal(values.get(_PRISM_SIGNAL, 0)) or _real_signal(values.get(_PRISM_RSSI, 0))
    flags = 0 if signal else _if_positive(values.get(_PRISM_SIGNAL, 0))
    return length, signal, _frequency(values.get(_PRISM_CHANNEL, 0)), flags


def _avs(data: bytes) -> RadioHeader:
    length, channel, signal_unit, signal = struct.unpack_from(">4xI20xI12xIi", data)
    if not data.startswith(_AVS_MAGIC) or not 64 <= length <= len(data):
        raise FrameError
    dbm = signal if signal_unit == _AVS_DBM else 0
    return length, _real_signal(dbm), _frequency(channel), _if_positive(dbm)


def _real_signal(dbm: int) -> int | None:
    return dbm if -128 < dbm < 0 else None


def _if_positive(dbm: int) -> int:
    return POSITIVE_SIGNAL if dbm > 0 else 0


def _frequency(channel: int) -> int | None:
    """MHz from a channel number; AVS may give MHz or kHz in its place."""
    if channel <= 0:
        return None
    if channel < 256:
        return channel_to_mhz(channel)
    mhz = channel if channel < _PAST_WIFI_MHZ else channel // 1000
    return mhz if mhz < _PAST_WIFI_MHZ else None


# A reader gives None for a packet that is no received 802.11 frame.
READERS: dict[int, Callable[[bytes], RadioHeader | None]] = {
    LinkType.BARE: lambda _: (0, None, None, 0),
    LinkType.PRISM: _prism,
    LinkType.RADIOTAP: _radiotap,
    LinkType.AVS: _avs,
    LinkType.PPI: _ppi,
}
