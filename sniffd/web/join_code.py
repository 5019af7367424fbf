"""The code that is carried from a hub's page to a sensor's. docs/several-sniffers.md gives the layout."""

import base64
import binascii
import re
import struct
from contextlib import suppress
from ipaddress import IPv4Address
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from sniffd.core.errors import SettingsError
from sniffd.core.own_address import host_and_port
from sniffd.hub.invitations import KEY_BYTES
from sniffd.web.owner_code import ALPHABET, CODE_SIGNS, signs_of

_STANDARD_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_HEAD = struct.Struct(f"!{KEY_BYTES}sBH")  # key, flags, port
_HTTPS, _HOST_AS_TEXT = 1, 2
_HOST = re.compile(r"(?=.{1,100}$)[a-z0-9_:-]{1,63}(\.[a-z0-9_-]{1,63})*")


class HubAddress(NamedTuple):
    https: bool
    host: str
    port: int

    def __str__(self) -> str:
        return f"http{'s' * self.https}://{host_and_port(self.host, self.port)}"

    def with_typed(self, typed: str) -> Self:
        """A whole URL, or a host that may have a port, or nothing."""
        if not (typed := typed.strip()):
            return self
        with suppress(ValueError):
            url = urlsplit(typed if "//" in typed else f"//{typed}")
            usual_port = {"": self.port, "http": 80, "https": 443}.get(url.scheme)
            if usual_port and _HOST.fullmatch(host := url.hostname or ""):
                https = url.scheme == "https" if url.scheme else self.https
                return self._replace(https=https, host=host, port=url.port or usual_port)
        raise SettingsError.of({"address": "write the hub's address as in https://192.168.1.10:9803"})


class JoinCode(NamedTuple):
    hub: HubAddress
    key: bytes

    def __str__(self) -> str:
        try:
            flags, host = 0, IPv4Address(self.hub.host).packed
        except ValueError:
            flags, host = _HOST_AS_TEXT, self.hub.host.encode()
        content = _HEAD.pack(self.key, flags | _HTTPS * self.hub.https, self.hub.port) + host
        encoded = base64.b32encode(content + _checksum(content)).decode()
        signs = encoded.translate(str.maketrans(_STANDARD_ALPHABET, ALPHABET, "="))
        return "-".join(re.findall(".{1,4}", signs))

    @classmethod
    def read(cls, typed: str) -> Self:
        """The checksum keeps a slip from sending the request to another machine."""
        signs = signs_of(typed)
        if len(signs) in (0, CODE_SIGNS):
            raise SettingsError.of({"code": "enter the long code from the hub's page, Rooms and sensors"})
        with suppress(ValueError, struct.error):
            encoded = signs.translate(str.maketrans(ALPHABET, _STANDARD_ALPHABET))
            decoded = base64.b32decode(encoded + "=" * (-len(encoded) % 8))
            content, checksum = decoded[:-2], decoded[-2:]
            (key, flags, port), packed = _HEAD.unpack_from(content), content[_HEAD.size :]
            host = packed.decode() if flags & _HOST_AS_TEXT else str(IPv4Address(packed))
            if checksum == _checksum(content) and _HOST.fullmatch(host):
                return cls(HubAddress(bool(flags & _HTTPS), host, port), key)
        raise SettingsError.of({"code": "a part of it is missing or mistyped; copy it again"})


def _checksum(content: bytes) -> bytes:
    return binascii.crc_hqx(content, 0xFFFF).to_bytes(2)
