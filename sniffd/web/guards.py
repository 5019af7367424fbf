"""Keeps other sites' pages and strangers from writing, and slows down whoever guesses at credentials."""

import ipaddress
import math
import threading
from email.message import Message
from hashlib import sha256
from urllib.parse import urlsplit

MAX_GUESSES = 5
GUESS_SECONDS = 60
_MAX_CLIENTS = 1024
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def is_local(address: str, headers: Message) -> bool:
    """The Host must be local too: another site can make its own name lead to 127.0.0.1."""
    try:
        host = urlsplit(f"//{headers.get('Host', '')}").hostname or ""
    except ValueError:
        return False
    forwarded = any(header in headers for header in _PROXY_HEADERS)
    return _is_loopback(address) and (host == "localhost" or _is_loopback(host)) and not forwarded


def is_from_another_site(headers: Message) -> bool:
    """Browsers send one of these headers with every POST, and no page can change them."""
    if site := headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != headers.get("Host")


def _is_loopback(text: str) -> bool:
    try:
        return ipaddress.ip_address(text.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class GuessLimit:
    """Allows each client a few different wrong credentials a minute.

    A repeat is no new guess, so a scraper with an old token locks nobody out.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._guesses: dict[str, dict[bytes, float]] = {}  # by client, when each was first made

    def attempt(self, client: str, offered: str, is_right: bool, now: float) -> int:
        """The seconds that the client must wait. Until then it is not told whether it was right."""
        with self._lock:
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
