"""One frame to one probe request."""

import struct
from zlib import crc32

from sniffd.frames.elements import FCS_BYTES, SSID, read_signature
from sniffd.frames.radio_headers import BAD_FCS, HAS_FCS, READERS
from sniffd.frames.records import Frame, FrameError, Probe, Signature
from sniffd.tick import FrameTotals

MAX_FRAME_BYTES = 4096  # a management frame's body is at most 2,304
_MAX_CACHED_SIGNATURES = 8192

_PROBE_REQUEST = 0x40  # protocol version 0, management, subtype 4
_HEADER_BYTES, _HT_CONTROL_BYTES, _HAS_HT_CONTROL = 24, 4, 0x80
_CRC_OF_FRAME_WITH_FCS = 0x2144DF1C

# Keyed by the interpreter's salted hash of the elements, so that no part of a frame is kept.
_signatures: dict[int, Signature] = {}


def decode(frame: Frame) -> Probe | None:
    """The probe request in `frame`, or None for any other kind of frame. Raises only FrameError."""
    time, link, data, snapped = frame
    try:
        radio_header = READERS[link](data)
        if radio_header is None:
            return None
        start, rssi_dbm, frequency_mhz, flags = radio_header
        if data[start] != _PROBE_REQUEST:
            return None
    except (IndexError, struct.error):
        raise FrameError from None
    if flags & BAD_FCS:
        raise FrameError("corrupt")

    # Some drivers append the FCS without saying so. A flagged one is not checked: anonymisers leave it stale.
    end = len(data)
    if not snapped and (flags & HAS_FCS or crc32(data[start:]) == _CRC_OF_FRAME_WITH_FCS):
        end -= FCS_BYTES
    at = start + _HEADER_BYTES
    if at <= end and data[start + 1] & _HAS_HT_CONTROL:
        at += _HT_CONTROL_BYTES
    if not at <= end <= MAX_FRAME_BYTES:
        raise FrameError

    ssid = b""
    if at + 2 <= end and data[at] == SSID and (ssid_end := at + 2 + data[at + 1]) <= end:
        ssid, at = data[at + 2 : ssid_end], ssid_end
    body = data[at:end]
    signature = _signatures.get(hash(body)) or _remember_signature(body, snapped)
    sequence = data[start + 22] >> 4 | data[start + 23] << 4
    address = data[start + 10 : start + 16]
    # As Probe(...), in a third of the time.
    return tuple.__new__(Probe, (time, address, sequence, rssi_dbm, frequency_mhz, ssid, signature))


def decode_or_drop(frame: Frame, totals: FrameTotals) -> Probe | None:
    """Like `decode`, but a bad frame is counted in `totals` and gives None."""
    try:
        return decode(frame)
    except FrameError as error:
        totals.dropped[error.reason] += 1
        return None


def _remember_signature(body: bytes, snapped: bool) -> Signature:
    signature = read_signature(body, snapped)
    if len(_signatures) >= _MAX_CACHED_SIGNATURES:
        _signatures.clear()
    if not snapped:  # the same bytes in a whole frame may be malformed
        _signatures[hash(body)] = signature
    return signature
