"""One frame to one probe request."""

import math
import struct
from collections.abc import Iterable, Iterator
from zlib import crc32

from sniffd.capture.frames.elements import SSID, read_signature
from sniffd.capture.frames.radio_headers import BAD_FCS, HAS_FCS, READERS
from sniffd.capture.frames.records import (
    POSITIVE_SIGNAL,
    SNAPPED,
    Frame,
    FrameError,
    Heard,
    LinkType,
    OtherFrame,
    Probe,
    Signature,
    Unreadable,
)
from sniffd.capture.frames.source_checks import SourceChecks
from sniffd.capture.frames.traffic import decode_traffic
from sniffd.capture.frames.trailer import (
    CRC_OF_FRAME_WITH_FCS,
    FCS_BYTES,
    ends_inside_element,
    find_fcs,
    whole_elements,
    without_stray_bytes,
)

MAX_FRAME_BYTES = 4096  # a management frame's body is at most 2,304
_MAX_CACHED_SIGNATURES = 8192

_RADIOTAP = LinkType.RADIOTAP.value
_PROBE_REQUEST = 0x40  # protocol version 0, management, subtype 4
_HEADER_BYTES, _HT_CONTROL_BYTES, _HAS_HT_CONTROL = 24, 4, 0x80

# Keyed by the interpreter's salted hash of whole elements, so that no part of a frame is kept.
_signatures: dict[int, Signature] = {}


def decode_all(
    frames: Iterable[Frame],
    checks: SourceChecks | None = None,
    data_frames: bool = False,
    quiet_seconds: float = math.inf,
) -> Iterator[Heard]:
    """Takes the frames of one source. A source that delivers batches passes the same checks with each.

    After `quiet_seconds` of frames that give nothing, one of those is given as an OtherFrame.
    """
    checks, quiet_until = checks or SourceChecks(), None
    for frame in frames:
        # Most of a channel is other frames. Radiotap's length finds their type without reading its fields.
        time, link, data, _ = frame
        start = data[2] | data[3] << 8 if link == _RADIOTAP and len(data) > 8 and not data[0] else 0
        is_other = 8 <= start < len(data) and data[start] != _PROBE_REQUEST
        try:
            if not is_other and (probe := decode(frame, checks)):
                yield probe
            elif data_frames and (traffic := decode_traffic(frame, checks)):
                yield traffic
            elif quiet_until is None:
                quiet_until = time + quiet_seconds
                continue
            elif time < quiet_until:
                continue
            else:
                yield OtherFrame(time)
        except FrameError as error:
            yield Unreadable(time, error.reason)
        quiet_until = None


def decode(frame: Frame, checks: SourceChecks | None = None) -> Probe | None:
    """The probe request in `frame`, or None for any other kind of frame. Raises only FrameError."""
    time, link, data, snapped = frame
    try:
        radio_header = READERS[link](data)
        if radio_header is None:
            return None
        start, rssi_dbm, frequency_mhz, flags = radio_header
        if data[start] != _PROBE_REQUEST:
            return None
        at = _HEADER_BYTES + (_HT_CONTROL_BYTES if data[start + 1] & _HAS_HT_CONTROL else 0)
    except (IndexError, struct.error):
        raise FrameError from None
    if flags & BAD_FCS:
        raise FrameError("corrupt")
    if not start + at <= len(data) <= MAX_FRAME_BYTES:
        raise FrameError

    data, ssid = data[start:], b""
    if at + 2 <= len(data) and data[at] == SSID and (ssid_end := at + 2 + data[at + 1]) <= len(data):
        ssid, at = data[at + 2 : ssid_end], ssid_end
    if snapped:
        signature = _signature(whole_elements(data[at:]))
    else:
        flagged, right = bool(flags & HAS_FCS), crc32(data) == CRC_OF_FRAME_WITH_FCS
        known = _signatures.get(hash(data[at:-FCS_BYTES] if flagged or right else data[at:]))
        body, right = (b"", right) if known else _find_body(data, at, flagged, right)
        if checks:
            checks.note_length(len(data), not (known or right) and ends_inside_element(body))
            snapped = not right and checks.cuts_at(len(data))
        if checks and not snapped and not checks.fcs_passes(right, flagged):
            raise FrameError("corrupt")
        signature = known or _signature(whole_elements(data[at:]) if snapped else without_stray_bytes(body))
    sequence = data[22] >> 4 | data[23] << 4
    flaws = flags & POSITIVE_SIGNAL | snapped * SNAPPED
    # As Probe(...), in a third of the time.
    return tuple.__new__(
        Probe, (time, data[10:16], sequence, rssi_dbm, frequency_mhz, ssid, signature, flaws)
    )


def _find_body(frame: bytes, at: int, flagged: bool, right: bool) -> tuple[bytes, bool]:
    """The bytes from `at` up to the FCS, and whether there is a right one."""
    body = frame[at:-FCS_BYTES] if flagged or right else frame[at:]
    if right or whole_elements(body) == body:
        return body, right
    if (fcs_at := find_fcs(frame)) is not None:
        return frame[at:fcs_at], True
    fcs_absent = whole_elements(frame[at:]) == frame[at:]
    return frame[at:] if fcs_absent else body, False


def _signature(body: bytes) -> Signature:
    if (signature := _signatures.get(hash(body))) is None:
        if len(_signatures) >= _MAX_CACHED_SIGNATURES:
            _signatures.clear()
        signature = _signatures[hash(body)] = read_signature(body)
    return signature
