"""A made-up room whose weeks are alike, for forecasts."""

import math
import random
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.history import stored_tick, write_history
from tests.support.ticks import counting_room, make_tick

ZONE = ZoneInfo("Europe/Prague")
DAY = 86_400


def at(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp())


NOW = at("2026-03-11 10:00")  # a Wednesday


def usual(time):
    """The peak is at 14:00: 40 on a weekday, and 10 at the weekend."""
    local = datetime.fromtimestamp(time, ZONE)
    hour = local.hour + local.minute / 60
    return (40 if local.weekday() < 5 else 10) * math.exp(-(((hour - 14) / 4) ** 2))


def regular_ticks(days=42, end=NOW, level=lambda time: 1, noise=0.05):
    """Where `level` gives None, there is an outage."""
    rng = random.Random(0)
    return [
        stored_tick(time, usual(time) * level(time) * rng.lognormvariate(0, noise), seconds=300)
        for time in range(end - days * DAY, end + 1, 300)
        if level(time) is not None
    ]


def regular_history(path, ticks, **settings):
    return write_history(path, ticks, timezone=ZONE.key, **settings)


def regular_room(path, days=21, **sections):
    """It runs at NOW, and has made its forecast."""
    settings = {"room": {"timezone": ZONE.key, "opening_hours": "8-15"}, **sections}
    history = regular_history(path, regular_ticks(days)[:-1])
    room = counting_room(make_tick(devices=usual(NOW), time=NOW), settings=settings, history=history)
    room.update_forecast()
    return room
