"""Devices that never leave."""

import pytest

from sniffd.counting.background import equipment
from sniffd.frames.decode import decode
from sniffd.replay.ticks import replay
from sniffd.room import Room
from sniffd.settings import Settings
from sniffd.status import Reception
from tests.support.frames import START, probe_frame

HOUR = 3600
PRINTER, LAPTOP = bytes.fromhex("00005e005301"), bytes.fromhex("00005e005302")
SETTINGS = Settings.model_validate({"window": {"length_seconds": 1800, "interval_seconds": 1800}})


def stay(address, since, until, pause=600, rssi=-50):
    return [probe_frame(second + 1, address, rssi) for second in range(since * HOUR, until * HOUR, pause)]


def by_hour(*stays):
    ticks = replay([[sorted(frame for frames in stays for frame in frames)]], SETTINGS)
    return {(tick.time - START) / HOUR: (tick.devices, tick.fixed_devices) for tick in ticks}


def test_equipment_is_recognised_within_a_day_and_stays_so_through_key_rotations():
    counts = by_hour(stay(PRINTER, 0, 54))
    assert counts[12] == (1, 0)
    assert {count for hour, count in counts.items() if hour >= 19} == {(0, 1)}


def test_someone_who_works_long_days_is_never_equipment():
    counts = by_hour(stay(LAPTOP, 0, 14), stay(LAPTOP, 24, 38), stay(LAPTOP, 48, 62))
    assert counts[62] == (1, 0)
    assert not any(fixed for _, fixed in counts.values())


def test_quiet_equipment_is_counted_between_its_probes():
    assert by_hour(stay(PRINTER, 0, 30, pause=2 * HOUR))[25] == (0, 1)


def test_equipment_that_is_taken_away_is_forgotten():
    counts = by_hour(stay(PRINTER, 0, 20), stay(LAPTOP, 20, 24))
    assert (counts[21], counts[24]) == ((1, 1), (1, 0))


def test_equipment_beyond_the_signal_limit_is_not_counted():
    assert by_hour(stay(PRINTER, 0, 20, rssi=-90))[20] == (0, 0)


def test_passing_addresses_do_not_push_equipment_out(monkeypatch):
    monkeypatch.setattr(equipment, "MAX_ADDRESSES", 10)
    passing = [probe_frame(second, second, -95) for second in range(2 * HOUR, 20 * HOUR, 60)]
    assert by_hour(stay(PRINTER, 0, 20), passing)[20] == (pytest.approx(0), 1)


def test_tokens_are_forgotten_in_an_outage_too():
    room = Room(SETTINGS, "radio", lambda: Reception("wlan1 is gone"))
    pipeline = room.start_pipeline(1)
    pipeline.ingest(decode(probe_frame(1, PRINTER)))
    pipeline.count(pipeline.prepare_tick(START + 30, START + 30))
    records = pipeline._estimator._equipment
    assert len(records._records) == 1
    room.prepare_tick(START + 4 * HOUR, START + 4 * HOUR)
    assert len(records._records) == 0
