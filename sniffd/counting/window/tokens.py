"""Keyed tokens that stand in for addresses and SSIDs."""

import secrets
from hashlib import blake2b

KEY_LIFETIME_SECONDS = 24 * 3600
# How long the previous key is kept: longer than any window.
KEY_OVERLAP_SECONDS = 3 * 3600


class Tokenizer:
    """Makes 64-bit tokens under a random key that exists only in memory and is replaced daily.

    For a while after a rotation it also gives a value's token under the previous key. That links new
    bursts to older ones from the same address, so that the device is not counted twice.
    """

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._former_key: bytes | None = None
        self._key_since: float | None = None

    def token(self, value: bytes) -> int:
        return int.from_bytes(blake2b(value, digest_size=8, key=self._key).digest())

    def former_token(self, value: bytes) -> int:
        """The token under the previous key, or 0 once that key is gone."""
        if self._former_key is None:
            return 0
        return int.from_bytes(blake2b(value, digest_size=8, key=self._former_key).digest())

    def advance(self, now: float) -> None:
        """Rotates the key, or forgets the previous one, if it is time to."""
        if self._key_since is None:
            self._key_since = now
        if now - self._key_since >= KEY_LIFETIME_SECONDS:
            self._former_key, self._key, self._key_since = self._key, secrets.token_bytes(32), now
        elif now - self._key_since >= KEY_OVERLAP_SECONDS:
            self._former_key = None
