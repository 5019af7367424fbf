"""A running room takes a new signal limit and a new `[room]` at once."""

from datetime import date

import pytest

from sniffd.capture.frames.decode import decode
from tests.support.background import PRINTER, hear, listening_room, room_with_a_printer
from tests.support.frames import START, probe_frame
from tests.support.ticks import counting_room, make_tick, show

NEAR_AND_FAR = {bytes.fromhex("00005e005311"): -50, bytes.fromhex("00005e005322"): -79}


def with_limit(dbm):
    return {"filter": {"min_rssi_dbm": dbm}}


def change(room, /, **sections):
    room.change_settings(room.settings.changed(**sections))
    return room.status().tick


def test_a_new_limit_shows_without_waiting_for_a_tick():
    room = listening_room()
    before = hear(room, range(6), {PRINTER: -79})
    assert (round(before.devices), before.occupied) == (0, False)
    farther = change(room, **with_limit(-85))
    assert (farther.time, round(farther.devices), farther.occupied) == (before.time, 1, True)
    assert change(room, **with_limit(-75)) == before


@pytest.mark.parametrize("dbm", [-85, -60])
def test_the_smoothing_goes_on_as_if_the_limit_had_always_held(dbm):
    changed, always = listening_room(), listening_room(settings=with_limit(dbm))
    for room in (changed, always):
        for minute in range(14):
            with room.counter.feeding() as pipeline:
                for number in range(30 if minute < 7 else 24):
                    address, rssi = bytes([0, 0, 0x5E, number, number, number]), -50 - number - minute % 2
                    pipeline.ingest(decode(probe_frame(60 * minute + 1.9 * number, address, rssi)))
            room.counter.count(room.counter.prepare_tick(START + 60 * minute + 60, START + 60 * minute + 60))
    assert change(changed, **with_limit(dbm)) == always.status().tick
    assert hear(changed, [14], NEAR_AND_FAR) == hear(always, [14], NEAR_AND_FAR)


def test_learned_equipment_stays_left_out():
    room = room_with_a_printer()
    room.equipment.learn()
    assert (change(room, **with_limit(-85)).devices, room.status().tick.fixed_devices) == (0, 1)
    assert change(room, **with_limit(-45)).fixed_devices == 0


def test_a_new_threshold_decides_at_once_whether_the_room_is_occupied():
    room = room_with_a_printer()
    assert room.status().tick.occupied
    assert not change(room, room={"occupied_threshold": 3}).occupied


def test_a_room_that_has_not_counted_yet_takes_the_change_too():
    room = counting_room()
    assert change(room, **with_limit(-85)) is None
    room.counter.start_pipeline(1).set_listening(True, START)
    assert round(hear(room, range(6), NEAR_AND_FAR).devices) == 2


def test_waiting_ticks_are_saved_under_the_settings_that_they_were_counted_with(tmp_path):
    settings = {"room": {"capacity": 10, "timezone": "UTC"}}
    room = counting_room(settings=settings, history=tmp_path / "history.db")
    room.save()
    show(room, make_tick(0))
    change(room, room={"capacity": 20}, window={"length_seconds": 60}, **with_limit(-60))
    show(room, make_tick(86_400))
    for _ in ("waiting", "saved"):
        with room.store.reading() as history:
            setups = [room.store.setup_at(history, START + seconds) for seconds in (0, 86_400)]
        assert [(each.min_rssi_dbm, each.window_seconds) for each in setups] == [(-75, 300), (-60, 300)]
        room.save()
    with room.store.reading() as history:
        days = [date.fromordinal(room.settings.room.local(START).toordinal() + day) for day in (0, 1)]
        assert [history.calendar().on(day).capacity for day in days] == [10, 20]
    assert (room.calibrator.setup.min_rssi_dbm, room.settings.window.length_seconds) == (-60, 60)
