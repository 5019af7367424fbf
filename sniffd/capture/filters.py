"""The programs by which the kernel chooses the frames for a packet socket, and how much of each.

They are classic BPF, as (code, jump if true, jump if false, constant).
"""

from sniffd.capture.frames.traffic import (
    ADDRESSES_END,
    ASSOCIATION,
    BEACON,
    DATA,
    DIRECTION,
    REASSOCIATION,
    TO_ACCESS_POINT,
    VERSION_AND_TYPE,
)

Program = tuple[tuple[int, int, int, int], ...]

_LOAD_FRAME_TYPE = (
    (0x30, 0, 0, 3),  # A = the high byte of radiotap's length
    (0x64, 0, 0, 8),  # A <<= 8
    (0x07, 0, 0, 0),  # X = A
    (0x30, 0, 0, 2),  # A = the low byte
    (0x4C, 0, 0, 0),  # A |= X
    (0x07, 0, 0, 0),  # X = A
    (0x50, 0, 0, 0),  # A = the first byte of the 802.11 header
)
_ACCEPT, _REJECT = (0x06, 0, 0, 0xFFFF), (0x06, 0, 0, 0)

PROBE_REQUESTS: Program = (*_LOAD_FRAME_TYPE, (0x15, 0, 1, 0x40), _ACCEPT, _REJECT)

BEACONS_AND_STATION_HEADERS: Program = (
    *_LOAD_FRAME_TYPE,
    (0x15, 10, 0, ASSOCIATION),  # accept a request to join
    (0x15, 9, 0, REASSOCIATION),
    (0x15, 8, 0, BEACON),  # accept a beacon
    (0x54, 0, 0, VERSION_AND_TYPE),  # A &= ...
    (0x15, 0, 7, DATA),  # reject all but data
    (0x50, 0, 0, 1),  # A = the second byte
    (0x54, 0, 0, DIRECTION),
    (0x15, 0, 4, TO_ACCESS_POINT),  # reject all but what a station sent
    (0x87, 0, 0, 0),  # A = radiotap's length
    (0x04, 0, 0, ADDRESSES_END),  # A += ...
    (0x16, 0, 0, 0),  # accept the first A bytes, so that no payload leaves the kernel
    _ACCEPT,
    _REJECT,
)
