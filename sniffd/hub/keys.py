"""Every key that is derived from the site's secret, or from a sensor's own."""

import time
from collections.abc import Callable, Mapping

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sniffd.counting.window.tokens import KEY_LIFETIME_SECONDS, KEY_OVERLAP_SECONDS, Tokenizer

_SMALL_STEP_SECONDS = 60


def derive_key(secret: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=purpose.encode()).derive(secret)


def token_keys_around(secret: bytes, room: str, unix_time: float) -> dict[int, bytes]:
    """Yesterday's, today's and tomorrow's, by day."""
    today = int(unix_time) // KEY_LIFETIME_SECONDS
    return {day: _token_key(secret, room, day) for day in range(today - 1, today + 2)}


def _token_key(secret: bytes, room: str, day: int) -> bytes:
    return derive_key(secret, f"sniffd/tokens/{room}/{day}")


class RoomTokenizer(Tokenizer):
    """Tokens that all sensors of a room agree on. They differ between rooms, and change at midnight UTC.

    A sensor with a secret of its own agrees once the hub has given it the room's keys.
    """

    def __init__(self, secret: bytes, room: str, unix_time: Callable[[], float] = time.time) -> None:
        super().__init__()
        self.given_keys: Mapping[int, bytes] = {}
        self._secret, self._room, self._unix_time = secret, room, unix_time
        self._day, into_day = divmod(int(unix_time()), KEY_LIFETIME_SECONDS)
        self._key = self._key_of(self._day)
        # A sensor that starts soon after midnight joins a window that still holds yesterday's tokens.
        self._former_key = self._key_of(self._day - 1) if into_day < KEY_OVERLAP_SECONDS else None
        self._overlap_left = KEY_OVERLAP_SECONDS - into_day
        self._former_until: float | None = None

    def advance(self, now: float) -> None:
        """Unix time picks the day's key. The overlap is timed by `now`, which is monotonic."""
        if self._former_until is None:
            self._former_until = now + self._overlap_left
        unix_time = int(self._unix_time())
        # A clock that is put back a little, across midnight, does not undo the rotation.
        if not -_SMALL_STEP_SECONDS <= unix_time - self._day * KEY_LIFETIME_SECONDS < KEY_LIFETIME_SECONDS:
            self._day = unix_time // KEY_LIFETIME_SECONDS
        if (key := self._key_of(self._day)) != self._key:
            self._former_key, self._key = self._key, key
            self._former_until = now + KEY_OVERLAP_SECONDS
        elif now >= self._former_until:
            self._former_key = None

    def _key_of(self, day: int) -> bytes:
        return self.given_keys.get(day) or _token_key(self._secret, self._room, day)
