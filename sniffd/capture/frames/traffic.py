"""Reads what `capture.data_frames` adds: the first 16 bytes of data frames, beacons, and requests to join."""

import struct
from zlib import crc32

from sniffd.capture.frames.elements import CHANNEL, elements
from sniffd.capture.frames.multi_link import other_link_addresses
from sniffd.capture.frames.radio_headers import BAD_FCS, HAS_FCS, PADDED, READERS
from sniffd.capture.frames.records import Beacon, Frame, FrameError, StationFrame
from sniffd.capture.frames.source_checks import SourceChecks
from sniffd.capture.frames.trailer import CRC_OF_FRAME_WITH_FCS, FCS_BYTES
from sniffd.core.channels import MHZ_BY_CHANNEL

BEACON, DATA, VERSION_AND_TYPE = 0x80, 0x08, 0x0F  # of the first byte
ASSOCIATION, REASSOCIATION = 0x00, 0x20  # the requests
# Of the second byte. With both bits set it is a link between access points, as in a mesh.
TO_ACCESS_POINT, DIRECTION = 0x01, 0x03
ADDRESSES_END = 16

_NO_PAYLOAD = 0x40  # of a data frame's first byte
_GROUP_BIT = 0x01  # no sender has it
_TIMER_AT, _ELEMENTS_AT = 24, 36
_REQUEST_ELEMENTS_AT, _HAS_HT_CONTROL = {ASSOCIATION: 28, REASSOCIATION: 34}, 0x80
_BSS_LOAD, _HT_OPERATION = 11, 61
_MAX_ASSOCIATIONS = 2007  # 802.11 has no more association numbers


def decode_traffic(frame: Frame, checks: SourceChecks) -> StationFrame | Beacon | None:
    """None for any other frame, and for a damaged one: a station sends many, so one is not missed."""
    time, link, data, snapped = frame
    try:
        if (radio_header := READERS[link](data)) is None:
            return None
    except (FrameError, IndexError, struct.error):
        return None
    start, rssi_dbm, frequency_mhz, flags = radio_header
    data = data[start:]
    if flags & BAD_FCS or len(address := data[10:ADDRESSES_END]) < 6 or address[0] & _GROUP_BIT:
        return None
    from_station = data[0] & VERSION_AND_TYPE == DATA and data[1] & DIRECTION == TO_ACCESS_POINT
    links: tuple[bytes, ...] = ()
    if at := _REQUEST_ELEMENTS_AT.get(data[0]):
        links = other_link_addresses(data[at + 4 * bool(data[1] & _HAS_HT_CONTROL) :])
    if not (from_station or links or (data[0] == BEACON and len(data) >= _ELEMENTS_AT)):
        return None

    flagged, right = bool(flags & HAS_FCS), not snapped and crc32(data) == CRC_OF_FRAME_WITH_FCS
    if not snapped and not (from_station and flags & PADDED):
        # Those who share a capture often cut the payloads away, and leave the frames without one whole.
        kind = from_station, data[0] & _NO_PAYLOAD, flagged
        if not (checks.fcs_passes(right, kind) or checks.cuts_at(len(data))):
            return None
    if from_station or links:
        return tuple.__new__(StationFrame, (time, address, data[4:10], rssi_dbm, links))

    (microseconds,) = struct.unpack_from("<Q", data, _TIMER_AT)
    found = dict(elements(data[_ELEMENTS_AT : -FCS_BYTES if right or (flagged and not snapped) else None]))
    if channel := found.get(CHANNEL) or found.get(_HT_OPERATION):
        frequency_mhz = MHZ_BY_CHANNEL.get(channel[0], frequency_mhz)
    return Beacon(
        time, address, rssi_dbm, frequency_mhz, microseconds / 1e6, _stations(found.get(_BSS_LOAD, b""))
    )


def _stations(bss_load: bytes) -> int | None:
    stations = int.from_bytes(bss_load[:2], "little")
    return stations if len(bss_load) >= 4 and stations <= _MAX_ASSOCIATIONS else None
