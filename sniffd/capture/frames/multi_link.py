"""A Wi-Fi 7 station has an address on each of its links, and lists them only when it joins."""

from sniffd.capture.frames.elements import EXTENSION, elements

_MULTI_LINK, _FRAGMENT = b"\x6b", 242
_TYPE, _BASIC = 0x07, 0  # of the Multi-Link Control field
_PER_STA_PROFILE, _HAS_ADDRESS = 0, 0x20
_COMMON_INFO_AT = 3  # it begins with its own length
_ADDRESS = slice(3, 9)  # of a profile, after its control field and a length


def other_link_addresses(body: bytes) -> tuple[bytes, ...]:
    """From the Basic Multi-Link element among those of an association request."""
    content = b""
    for number, value in elements(body):
        if content and number != _FRAGMENT:  # an element of over 255 bytes goes on in Fragment elements
            break
        if content or (number == EXTENSION and value[:1] == _MULTI_LINK):
            content += value
    if len(content) <= _COMMON_INFO_AT or content[1] & _TYPE != _BASIC:
        return ()
    return tuple(
        profile[_ADDRESS]
        for number, profile in elements(content[_COMMON_INFO_AT + content[_COMMON_INFO_AT] :])
        if number == _PER_STA_PROFILE and len(profile) >= _ADDRESS.stop and profile[0] & _HAS_ADDRESS
    )
