"""The simulated weeks that the demo's history starts with. Their counts are made up, not estimated."""

import math
import random
from collections.abc import Iterator

from sniffd.history.rows import StoredTick
from sniffd.settings.room import RoomSettings

_SECONDS = 16 * 86_400  # enough for a forecast
_STEP_SECONDS = 60
_VISITORS = (26, 31, 34, 28, 19, 9, 4)  # at the busiest hour, from Monday
_BUSY_HOURS = ((10.5, 0.85), (15, 1.0))  # each with its share of the visitors
_OUTAGE_SECONDS_AGO = range(98 * 3600, 103 * 3600)


def simulated_weeks(end: int, room: RoomSettings) -> Iterator[StoredTick]:
    """A reading room with a busy morning and afternoon, and one outage."""
    rng, drift = random.Random(0), 0.0
    for time in range(end - end % _STEP_SECONDS - _SECONDS, end, _STEP_SECONDS):
        local = room.local(time)
        hour = local.hour + local.minute / 60
        busy = sum(share * math.exp(-(((hour - peak) / 1.9) ** 2)) for peak, share in _BUSY_HOURS)
        drift = 0.97 * drift + rng.gauss(0, 0.025)
        devices = _VISITORS[local.weekday()] * busy * (1 + drift)
        if end - time not in _OUTAGE_SECONDS_AGO:
            occupied = devices >= (room.occupied_threshold or 0.5)
            yield StoredTick(time, _STEP_SECONDS, occupied, devices, 0.8 * devices, 1.2 * devices)
