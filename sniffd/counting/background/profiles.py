"""What is known of a room's equipment. It holds no token, so it outlasts a key and may be stored."""

import threading
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

MAX_PROFILES = 500
_KEPT_AT_LEAST_SECONDS, _KEPT_AT_MOST_SECONDS = 1800, 14 * 86_400
_KEPT_PER_SECOND_KNOWN = 4


@dataclass(eq=False)
class Profile:
    """One fixed device. Its times are spans and not moments, so no clock has to be right."""

    kind: int
    local: bool
    joined: bool
    dbm: float  # NaN if the adapter gives no signal
    addresses_per_hour: float  # 0 if it keeps its address
    taught: bool  # by a user, and not yet borne out by its own behaviour
    known_seconds: float = 0
    missed_seconds: float = 0

    @property
    def gone(self) -> bool:
        """The longer it was there, the longer it may be switched off."""
        kept_seconds = max(_KEPT_PER_SECOND_KNOWN * self.known_seconds, _KEPT_AT_LEAST_SECONDS)
        return self.missed_seconds > min(kept_seconds, _KEPT_AT_MOST_SECONDS)


def in_range(profiles: Iterable[Profile], limit_dbm: int) -> int:
    return sum(not profile.dbm < limit_dbm for profile in profiles)


@dataclass
class Background:
    """Whoever reads or changes the profiles holds the lock."""

    profiles: list[Profile] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, profile: Profile) -> bool:
        """False if there is no space, and the device stays in the count."""
        if fits := len(self.profiles) < MAX_PROFILES:
            self.profiles.append(profile)
        return fits

    def forget_taught(self, only: Container[Profile] | None = None) -> list[Profile]:
        with self.lock:
            forgotten = [each for each in self.profiles if each.taught and (only is None or each in only)]
            self.profiles = [each for each in self.profiles if each not in forgotten]
            return forgotten
