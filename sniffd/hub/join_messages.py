"""A sensor's request to join a hub, and the answer. docs/several-sniffers.md gives the layout.

Both are sealed with the code's key, so each side knows the other without a certificate. The answer's key also
depends on key pairs that are made for this one exchange, so a used code does not open a recording of it.
"""

from collections.abc import Callable

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from pydantic import BaseModel, Field

from sniffd.hub.messages import seal_message, unseal_message
from sniffd.hub.roster import VERSION_PATTERN
from sniffd.settings.mqtt import Name
from sniffd.settings.page import Values

_PUBLIC_KEY_BYTES = 32


class JoinRequest(BaseModel):
    sniffer: Name
    version: str | None = Field(None, pattern=VERSION_PATTERN)  # 0.3.0 names none
    settings: Values = {}  # what the sensor's owner has set for the room


class JoinAnswer(BaseModel):
    settings: Values = {}
    refusal: str | None = None


def seal_request(request: JoinRequest, key: bytes) -> tuple[bytes, Callable[[bytes], JoinAnswer]]:
    """The message, and what opens the answer to it. That raises ValueError for anything else."""
    private = X25519PrivateKey.generate()

    def open_answer(message: bytes) -> JoinAnswer:
        return JoinAnswer.model_validate_json(_open(message, "answer", key + _shared(private, message)))

    return _seal(request, "request", private, key), open_answer


def open_request(message: bytes, key: bytes) -> tuple[JoinRequest, Callable[[JoinAnswer], bytes]]:
    """The request, and what seals the answer to it. Raises ValueError."""
    request = JoinRequest.model_validate_json(_open(message, "request", key))
    private = X25519PrivateKey.generate()
    secret = key + _shared(private, message)
    return request, lambda answer: _seal(answer, "answer", private, secret)


def _seal(content: BaseModel, kind: str, private: X25519PrivateKey, secret: bytes) -> bytes:
    public = private.public_key().public_bytes_raw()
    return public + seal_message(content.model_dump_json().encode(), _topic(kind, public), secret)


def _open(message: bytes, kind: str, secret: bytes) -> bytes:
    return unseal_message(message[_PUBLIC_KEY_BYTES:], _topic(kind, message[:_PUBLIC_KEY_BYTES]), secret)


def _shared(private: X25519PrivateKey, message: bytes) -> bytes:
    return private.exchange(X25519PublicKey.from_public_bytes(message[:_PUBLIC_KEY_BYTES]))


def _topic(kind: str, public: bytes) -> str:
    return f"sniffd/join/{kind}/{public.hex()}"
