"""Made-up ticks, and a room that shows them, for testing the outputs."""

import json
from dataclasses import replace
from urllib.parse import urlencode

from prometheus_client import generate_latest

from sniffd.core.tick import SIGNAL_LIMITS_DBM, Tick
from sniffd.daemon.room import Room
from sniffd.outputs.metrics import StatusCollector
from sniffd.outputs.status import Reception
from sniffd.settings import Settings
from sniffd.web.staff.routes import staff_routes
from tests.support.frames import START
from tests.support.http_server import serving
from tests.support.program import http_get


def make_tick(seconds=0, devices=12.0, people=None, **changes):
    """`seconds` after START. Each range is from 25% below to 50% above."""
    tick = Tick(
        time=START + seconds,
        devices=devices,
        devices_low=devices * 0.75,
        devices_high=devices * 1.5,
        people=people,
        people_low=people and people * 0.75,
        people_high=people and people * 1.5,
        fixed_devices=2,
        devices_above={limit: float(-limit) for limit in SIGNAL_LIMITS_DBM},
        addresses=90,
        signatures=7,
        bursts=120,
        frames=400,
        listened_seconds=300,
        degraded=False,
        probes_total=1000,
        warnings=[],
        joined_devices=5,
        access_point_stations=9,
        probing_above=dict.fromkeys(SIGNAL_LIMITS_DBM, 9.0),
        joined_above=dict.fromkeys(SIGNAL_LIMITS_DBM, 6.0),
        occupied=devices > 0,
    )
    return replace(tick, **changes)


def heard_at(signals):
    """The devices at each limit, given each one's signal."""
    return {limit: float(sum(dbm >= limit for dbm in signals)) for limit in SIGNAL_LIMITS_DBM}


def show(room, *ticks):
    for tick in ticks:
        room.counter.publish(tick)


def counting_room(*ticks, settings=None, source="radio", **options):
    """`settings` are as in a file, by section. Set its `reception` to give its source a problem."""
    room = Room(Settings.model_validate(settings or {}), source, lambda: room.reception, **options)
    room.reception, room.counter.stale_after_seconds = Reception(), 1800
    room.counter.note_frames()
    show(room, *ticks)
    return room


def answer(room, path, **query):
    """(status, text)"""
    with serving(staff_routes([room])) as server:
        return http_get(f"{server.url}{path}?{urlencode(query)}")


def read(room, path, **query):
    return json.loads(answer(room, path, **query)[1])


def scrape(room):
    return generate_latest(StatusCollector([room.status])).decode()
