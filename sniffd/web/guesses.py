"""Slows down whoever guesses at credentials."""

import math
import threading
from hashlib import sha256

MAX_GUESSES = 5
GUESS_SECONDS = 60
_MAX_CLIENTS = 1024


class GuessLimit:
    """Allows each client a few different wrong credentials a minute.

    A repeat is no new guess, so a scraper with an old token locks nobody out.
    """

    def __init__(self) -> None:
        self._guesses: dict[str, dict[bytes, float]] = {}  # by client, when each was first made
        self._lock = threading.Lock()

    def attempt(self, client: str, offered: str, is_right: bool, now: float) -> int:
        """The seconds that the client must wait. Until then it is not told whether it was right."""
        with self._lock:
            return self._attempt(client, offered, is_right, now)

    def is_known_wrong(self, offered: str) -> bool:
        """Whether any client has offered it in vain within the last minute."""
        digest = sha256(offered.encode()).digest()
        with self._lock:
            return any(digest in guesses for guesses in self._guesses.values())

    def _attempt(self, client: str, offered: str, is_right: bool, now: float) -> int:
        self._guesses = {
            each: recent
            for each, guesses in self._guesses.items()
            if (recent := {guess: at for guess, at in guesses.items() if now - at < GUESS_SECONDS})
        }
        if client not in self._guesses and len(self._guesses) >= _MAX_CLIENTS:
            client = ""  # further clients share one allowance, which bounds the memory
        guesses = self._guesses.get(client, {})
        if len(guesses) >= MAX_GUESSES:
            return math.ceil(min(guesses.values()) + GUESS_SECONDS - now)
        if not is_right:
            self._guesses.setdefault(client, {}).setdefault(sha256(offered.encode()).digest(), now)
        return 0
