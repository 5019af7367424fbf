"""The simulated library of `sniffd demo --building`: its rooms, their past term, and their phones."""

import heapq
import itertools
import math
import random
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from sniffd.calibration.setup import Setup
from sniffd.capture.frames.records import Frame
from sniffd.history.rows import DAY_SECONDS, StoredTick
from sniffd.research.simulation.demo_room import THROUGH_A_WALL
from sniffd.research.simulation.propagation import Propagation, receive_scans
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from sniffd.settings import Settings
from sniffd.settings.counting import CALIBRATION_FORMAT, Calibration
from sniffd.settings.room import RoomSettings


class DemoRoom(NamedTuple):
    title: str
    floor: str
    capacity: int
    peak_share: float  # of the capacity, on a usual weekday
    peak_hour: float


ROOMS = {
    "entrance": DemoRoom("Entrance hall", "1", 40, 0.45, 12.5),
    "cafe": DemoRoom("Café", "1", 30, 1.05, 13),
    "newspapers": DemoRoom("Newspapers", "1", 20, 0.5, 11),
    "children": DemoRoom("Children's library", "1", 30, 0.6, 16),
    "reading": DemoRoom("Reading room", "2", 80, 0.8, 14.5),
    "computers": DemoRoom("Computer room", "2", 24, 0.85, 14),
    "group-a": DemoRoom("Group room A", "2", 12, 0.9, 15),
    "group-b": DemoRoom("Group room B", "2", 12, 0.6, 16),
    "quiet": DemoRoom("Quiet study", "3", 50, 0.7, 16),
    "seminar": DemoRoom("Seminar room", "3", 30, 0.55, 11.5),
    "maps": DemoRoom("Map room", "3", 16, 0.2, 14),
    "archive": DemoRoom("Archive", "3", 10, 0.4, 12),
}
DEAD_ROOM, DEAD_SECONDS = "seminar", 2 * DAY_SECONDS

_TERM_SECONDS, _RECENT_SECONDS = 14 * 7 * DAY_SECONDS, 2 * DAY_SECONDS
_STEP_SECONDS, _RECENT_STEP_SECONDS = 900, 300  # only the chart of a day needs the finer one
_OPENS, _CLOSES, _SHOWN_HOUR = 8, 22, 13
_BY_WEEKDAY = (0.95, 1, 1.05, 1, 0.8, 0.6, 0.5)
_CYCLE_SECONDS, _NEIGHBOURS = 3600, 3


def building_settings(shared: Settings, now: int) -> dict[str, Settings]:
    """Unless a zone is set, the library stands where it is now about lunchtime, so that it is never empty."""
    hours_west = (now // 3600 - _SHOWN_HOUR + 12) % 24 - 12
    zone = shared.room.timezone or f"Etc/GMT{hours_west:+d}"
    one_phone_each = Calibration(
        format_version=CALIBRATION_FORMAT, devices=(0, 1), people=(0, 1), estimator=Setup.of(shared).estimator
    )

    def settings(room: DemoRoom) -> Settings:
        described = RoomSettings(
            name=room.title,
            floor=room.floor,
            capacity=room.capacity,
            timezone=zone,
            opening_hours=(f"Mon-Sun {_OPENS:02}:00-{_CLOSES}:00",),
        )
        return shared.model_copy(update={"room": described, "calibration": one_phone_each})

    return {name: settings(room) for name, room in ROOMS.items()}


def simulated_term(name: str, room: RoomSettings, end: int) -> Iterator[StoredTick]:
    """These counts are made up, not estimated."""
    rng, drift = random.Random(name), 0.0
    recent = end - end % _STEP_SECONDS - _RECENT_SECONDS
    times = [*range(recent - _TERM_SECONDS, recent, _STEP_SECONDS), *range(recent, end, _RECENT_STEP_SECONDS)]
    for time, following in itertools.pairwise([*times, end]):
        drift = 0.85 * drift + rng.gauss(0, 0.04)
        count = _visitors(name, room, time) * (1 + drift)
        ranged = count, 0.85 * count, 1.15 * count
        yield StoredTick(time, following - time, round(count) > 0, *ranged, *ranged)


def visiting_phones(name: str, room: RoomSettings, start: int) -> Iterator[Frame]:
    """Without end: the phones of as many visitors as the term leads one to expect, and a few next door."""
    rng = random.Random(name)
    for since in itertools.count(start, _CYCLE_SECONDS):
        until = since + _CYCLE_SECONDS
        present = {time: round(_visitors(name, room, time)) for time in range(since, until, 60)}
        stays = [(since, until, THROUGH_A_WALL)] * _NEIGHBOURS
        for visitor in range(max(present.values())):
            times = [time for time, visitors in present.items() if visitors > visitor]
            stays.append((times[0], times[-1] + 60, Propagation()))
        phones = [
            receive_scans(synthetic_scans(rng, arrives, leaves), rng, propagation)[0]
            for arrives, leaves, propagation in stays
        ]
        yield from heapq.merge(*map(sorted, phones))


def _visitors(name: str, room: RoomSettings, time: int) -> float:
    local, usual = room.local(time), ROOMS[name]
    hour = local.hour + local.minute / 60
    if not _OPENS <= hour < _CLOSES:
        return 0
    of_day = _BY_WEEKDAY[local.weekday()] * _busyness(name, local.toordinal())
    return usual.capacity * usual.peak_share * of_day * math.exp(-(((hour - usual.peak_hour) / 4) ** 2))


@cache
def _busyness(name: str, day: int) -> float:
    """Some days are busier than others, in the whole building and in each room."""
    return random.Random(day).lognormvariate(0, 0.1) * random.Random(f"{name}{day}").lognormvariate(0, 0.08)
