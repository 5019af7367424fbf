"""Made-up ticks, and a store that shows them, for testing the outputs."""

from dataclasses import replace

from sniffd.daemon.status_store import StatusStore
from sniffd.settings import Settings
from sniffd.tick import SIGNAL_LIMITS_DBM, Tick
from sniffd.web.messages import Request
from sniffd.web.room import Room
from sniffd.web.routes import room_routes
from tests.support.frames import START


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


def show(store, *ticks):
    for tick in ticks:
        store.publish(lambda tick=tick: tick)


def counting_store(*ticks):
    store = StatusStore(interval_seconds=600)
    store.set_capture_problem(None)
    store.note_frames()
    show(store, *ticks)
    return store


def room_of(store, settings=None, **options):
    """`settings` are as in a file, by section."""
    return Room(Settings.model_validate(settings or {}), store.status, store.recent_ticks, **options)


def answer(room, path, **query):
    return room_routes(room)[path](Request(query))
