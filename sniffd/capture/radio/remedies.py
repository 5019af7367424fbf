"""What to try on a deaf adapter, and when. No I/O and no clock."""

import math
from enum import StrEnum, auto

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 10, 300
RECOVERED_SECONDS = 600
FIRST_ONE_CHANNEL_SECONDS, MAX_ONE_CHANNEL_SECONDS = 900, 24 * 3600


class Remedy(StrEnum):
    RETUNE = auto()
    CYCLE_LINK = auto()
    SET_UP_AGAIN = auto()
    OTHER_ROUTE = auto()
    ONE_CHANNEL = auto()

    @property
    def needs_reopening(self) -> bool:
        return self not in (Remedy.RETUNE, Remedy.CYCLE_LINK)


# Mildest first. A round tries both routes into monitor mode, with hopping and without.
_ROUND = (*Remedy, Remedy.OTHER_ROUTE)


class Remedies:
    def __init__(self) -> None:
        self._tried = 0
        self._due = self._one_channel_until = -math.inf
        self._one_channel_seconds = FIRST_ONE_CHANNEL_SECONDS

    def due(self, now: float) -> Remedy | None:
        """Ask while the adapter is deaf. Each round waits twice as long between its steps."""
        if now < self._due:
            return None
        # Start over only after a long recovery: an adapter that fails when hopping works briefly each time.
        if now - self._due > RECOVERED_SECONDS:
            self._tried = 0
        rounds, step = divmod(self._tried, len(_ROUND))
        if rounds and not step:
            self._one_channel_until, self._one_channel_seconds = -math.inf, FIRST_ONE_CHANNEL_SECONDS
        self._tried += 1
        self._due = now + min(FIRST_WAIT_SECONDS * 2 ** min(rounds, 10), LONGEST_WAIT_SECONDS)
        if _ROUND[step] is Remedy.ONE_CHANNEL:
            self._one_channel_until = now + self._one_channel_seconds
            self._one_channel_seconds = min(2 * self._one_channel_seconds, MAX_ONE_CHANNEL_SECONDS)
        return _ROUND[step]

    def on_one_channel(self, now: float) -> bool:
        """Hopping is tried again after a while, because the air may only have been silent."""
        return now < self._one_channel_until
