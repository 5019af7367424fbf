"""What follows a frame's elements: its frame check sequence (FCS), stray bytes, both or neither.

Drivers flag an FCS that is absent and append one that they do not flag, and anonymisers leave it stale.
"""

from zlib import crc32

from sniffd.capture.frames.elements import elements
from sniffd.capture.frames.records import FrameError

FCS_BYTES = 4
CRC_OF_FRAME_WITH_FCS = 0x2144DF1C
MAX_STRAY_BYTES = 32

# The numbers of the elements that probe requests carry.
_EXPECTED_ELEMENTS = frozenset(
    {0, 1, 3, 10, 45, 50, 59, 70, 72, 84, 97, 107, 114, 127, 148, 150, 158, 170, 191, 221, 244, 255}
)


def find_fcs(frame: bytes) -> int | None:
    """Where a right FCS starts, even if stray bytes follow it."""
    ends = range(len(frame), max(len(frame) - MAX_STRAY_BYTES, FCS_BYTES) - 1, -1)
    return next((end - FCS_BYTES for end in ends if crc32(frame[:end]) == CRC_OF_FRAME_WITH_FCS), None)


def whole_elements(body: bytes) -> bytes:
    """Stray bytes may look like an element, so near the end only the expected kinds are believed."""
    at = whole = 0
    for number, value in elements(body):
        believed = number in _EXPECTED_ELEMENTS or len(body) - at > MAX_STRAY_BYTES
        at += 2 + len(value)
        if believed:
            whole = at
    return body[:whole]


def without_stray_bytes(body: bytes) -> bytes:
    """Raises FrameError if the rest is rather an element that runs past the end."""
    whole = whole_elements(body)
    rest = body[len(whole) :]
    if len(rest) > MAX_STRAY_BYTES or (len(rest) > 2 * FCS_BYTES and rest[0] in _EXPECTED_ELEMENTS):
        raise FrameError
    return whole


def ends_inside_element(body: bytes) -> bool:
    """Four bytes that are left over are more likely a stale FCS."""
    rest = body[len(whole_elements(body)) :]
    return len(rest) > MAX_STRAY_BYTES or (len(rest) not in (0, FCS_BYTES) and rest[0] in _EXPECTED_ELEMENTS)
