"""The codes that a hub has handed out for sensors to join with. They are held in memory only."""

import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field

KEY_BYTES = 13
VALID_MINUTES = 60
MAX_INVITATIONS = 64


@dataclass
class Invitation:
    room: str  # empty for a new room, which takes the name that it has on the sensor
    host: str  # at which the sensor reaches the hub
    key: bytes = field(default_factory=lambda: secrets.token_bytes(KEY_BYTES), repr=False)
    id: str = field(default_factory=lambda: secrets.token_hex(8))  # by which the page asks after it
    expires_at: float = field(default_factory=lambda: time.monotonic() + 60 * VALID_MINUTES)
    used_by: str | None = None

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.expires_at


class Invitations:
    """Used and expired ones are kept too, so that their holder can be told why they do not work."""

    def __init__(self) -> None:
        self.using = threading.Lock()  # so that two sensors cannot use one code at the same moment
        self._latest: deque[Invitation] = deque(maxlen=MAX_INVITATIONS)

    def add(self, room: str, host: str) -> Invitation:
        self._latest.append(invitation := Invitation(room, host))
        return invitation

    def all(self) -> list[Invitation]:
        return list(self._latest)
