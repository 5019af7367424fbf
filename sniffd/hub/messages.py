"""A batch of bursts as it crosses the broker. docs/several-sniffers.md gives the layout."""

import math
import secrets
import struct
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Signature
from sniffd.counting.window.bursts import BURST_GAP_SECONDS, BURST_TYPE_CODES, Burst
from sniffd.hub.keys import derive_key

VERSION = 3
BATCH_SECONDS = 1.0
MAX_MESSAGE_BYTES = 1 << 16
MAX_BURST_AGE_SECONDS = 60

_MAGIC = b"SNFD"
_ENVELOPE = struct.Struct("!4sB12s")  # magic, version, nonce
_HEAD = struct.Struct("!QQdd??")  # the fields of Batch
_BURST = struct.Struct("!" + "".join(BURST_TYPE_CODES.values()))
_SIGNATURE_AT = Burst._fields.index("signature")  # the last field, which unpacks to several values
_TAG_BYTES = 16
_EMPTY_MESSAGE_BYTES = _ENVELOPE.size + _HEAD.size + _TAG_BYTES
_MAX_CLOCK_SECONDS = 1e12

MAX_BATCH_BURSTS = (MAX_MESSAGE_BYTES - _EMPTY_MESSAGE_BYTES) // _BURST.size


class Batch(NamedTuple):
    """One is sent every second, with or without bursts, so that the hub can tell a dead sensor."""

    session: int  # drawn at random when the sensor starts
    sequence: int
    unix_time: float
    monotonic_time: float  # the same moment, by the clock that the bursts are on
    capture_up: bool
    data_frames: bool  # they are read, even if none was heard
    bursts: Sequence[Burst]


class Refusal(StrEnum):
    """Why a message is dropped."""

    OVERSIZED = auto()
    MALFORMED = auto()
    UNKNOWN_VERSION = auto()
    WRONG_SECRET = auto()
    DUPLICATE = auto()
    REPLAYED = auto()
    WRONG_CLOCK = auto()
    LATE = auto()
    NAME_CLASH = auto()
    TOO_MANY_SNIFFERS = auto()


class MessageError(ValueError):
    def __init__(self, reason: Refusal) -> None:
        super().__init__(reason)
        self.reason = reason


def bursts_topic(room: str, sensor: str) -> str:
    return f"sniffd/bursts/{room}/{sensor}"


def pack_batch(batch: Batch) -> bytes:
    return _HEAD.pack(*batch[:-1]) + b"".join(_BURST.pack(*b[:-1], *b.signature) for b in batch.bursts)


def seal_message(plain: bytes, topic: str, secret: bytes) -> bytes:
    nonce = secrets.token_bytes(12)
    envelope = _ENVELOPE.pack(_MAGIC, VERSION, nonce)
    return envelope + _cipher(secret, topic).encrypt(nonce, plain, envelope)


def open_message(message: bytes, topic: str, secret: bytes) -> Batch:
    """The batch that was sealed for this topic. Raises only MessageError."""
    return parse_batch(unseal_message(message, topic, secret))


def unseal_message(message: bytes, topic: str, secret: bytes) -> bytes:
    if len(message) > MAX_MESSAGE_BYTES:
        raise MessageError(Refusal.OVERSIZED)
    if len(message) < _ENVELOPE.size + _TAG_BYTES or not message.startswith(_MAGIC):
        raise MessageError(Refusal.MALFORMED)
    _, version, nonce = _ENVELOPE.unpack_from(message)
    if version != VERSION:
        raise MessageError(Refusal.UNKNOWN_VERSION)
    try:
        return _cipher(secret, topic).decrypt(nonce, message[_ENVELOPE.size :], message[: _ENVELOPE.size])
    except InvalidTag:
        raise MessageError(Refusal.WRONG_SECRET) from None


def parse_batch(plain: bytes) -> Batch:
    """Reads a decrypted message. Raises only MessageError."""
    if len(plain) < _HEAD.size or (len(plain) - _HEAD.size) % _BURST.size:
        raise MessageError(Refusal.MALFORMED)
    rows = _BURST.iter_unpack(plain[_HEAD.size :])
    bursts = [Burst._make((*row[:_SIGNATURE_AT], Signature._make(row[_SIGNATURE_AT:]))) for row in rows]
    batch = Batch._make((*_HEAD.unpack_from(plain), bursts))
    clocks_read = abs(batch.unix_time) < _MAX_CLOCK_SECONDS and abs(batch.monotonic_time) < _MAX_CLOCK_SECONDS
    if not (clocks_read and all(is_valid_burst(burst, batch.monotonic_time) for burst in bursts)):
        raise MessageError(Refusal.MALFORMED)
    return batch


def is_valid_burst(burst: Burst, now: float) -> bool:
    return (
        now - MAX_BURST_AGE_SECONDS <= burst.start <= burst.end <= now
        and burst.frames > 0
        and burst.sequence < SEQUENCE_NUMBERS
        and (-128 <= burst.rssi_dbm <= 127 or math.isnan(burst.rssi_dbm))
        and (0 <= burst.shortest_ifat <= BURST_GAP_SECONDS or math.isnan(burst.shortest_ifat))
    )


def _cipher(secret: bytes, topic: str) -> ChaCha20Poly1305:
    # A key for each topic ties a message to its room and sensor, and makes a repeated nonce less likely.
    return ChaCha20Poly1305(derive_key(secret, topic))
