"""Devices that never leave."""

import pytest

from sniffd.capture.frames.decode import decode
from sniffd.counting.background import places
from sniffd.counting.background.profiles import Background
from sniffd.counting.replay.ticks import replay
from sniffd.daemon.room import Room
from sniffd.outputs.status import Reception
from sniffd.settings import Settings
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


def test_equipment_that_is_taken_away_leaves_the_fixed_count():
    counts = by_hour(stay(PRINTER, 0, 20), stay(LAPTOP, 20, 24, rssi=-58))
    assert (counts[21], counts[24]) == ((1, 1), (1, 0))


def test_equipment_beyond_the_signal_limit_is_not_counted():
    assert by_hour(stay(PRINTER, 0, 20, rssi=-90))[20] == (0, 0)


def test_passing_addresses_do_not_push_equipment_out(monkeypatch):
    monkeypatch.setattr(places, "MAX_SOURCES", 10)
    passing = [probe_frame(second, second, -95) for second in range(2 * HOUR, 20 * HOUR, 60)]
    assert by_hour(stay(PRINTER, 0, 20), passing)[20] == (pytest.approx(0), 1)


def test_tokens_are_forgotten_in_an_outage_too():
    room = Room(SETTINGS, "radio", lambda: Reception("wlan1 is gone"))
    pipeline = room.counter.start_pipeline(1)
    pipeline.ingest(decode(probe_frame(1, PRINTER)))
    pipeline.count(pipeline.prepare_tick(START + 30, START + 30))
    records = pipeline._estimator.equipment._addresses
    assert len(records.records) == 1
    room.counter.prepare_tick(START + 4 * HOUR, START + 4 * HOUR)
    assert len(records.records) == 0


def changing(since, until, rssi=-55, pause=600, offset=2):
    """A new address for each scan."""
    seconds = range(since * HOUR, until * HOUR, pause)
    return [probe_frame(second + offset, second + offset, rssi) for second in seconds]


def test_equipment_that_was_off_for_the_night_is_known_at_once():
    counts = by_hour(stay(PRINTER, 0, 24), stay(LAPTOP, 0, 36, rssi=-95), stay(PRINTER, 34, 36))
    assert [counts[hour] for hour in (30, 34.5)] == [(pytest.approx(0), 0), (pytest.approx(0), 1)]


def test_a_twin_is_counted_beside_equipment_even_while_that_is_silent():
    counts = by_hour(stay(PRINTER, 0, 30, pause=2 * HOUR), stay(LAPTOP, 24, 26))
    assert counts[25.5] == (1, 1)


def test_equipment_that_changes_its_address_is_one_device_within_two_days():
    ticks = list(replay([[changing(0, 40)]], SETTINGS))
    assert ticks[60].occupied
    assert (ticks[-1].devices, ticks[-1].fixed_devices, ticks[-1].occupied) == (0, 1, False)
    assert ticks[-1].probing_above[-75] == 1


def test_a_crowd_of_its_kind_does_not_hide_behind_it():
    assert by_hour(changing(0, 40), changing(38, 40, pause=60, offset=17))[39.5][0] >= 1


@pytest.mark.parametrize("address", [PRINTER, 7], ids=["universal", "local"])
def test_a_resident_who_moves_about_by_day_is_never_equipment(address):
    signals = [-50] * 10 + [-62, -62, -50, -50, -44, -66, -50] * 2
    counts = by_hour(*(stay(address, hour, hour + 1, rssi=signals[hour % 24]) for hour in range(120)))
    assert set(counts.values()) == {(1, 0)}


def test_what_is_carried_off_is_counted_at_once():
    assert by_hour(stay(PRINTER, 0, 20), stay(PRINTER, 20, 21, rssi=-65))[20.5][0] == 1


def test_a_profile_is_dropped_after_four_times_as_long_as_it_was_known():
    background, far = Background(), stay(7, 0, 110, pause=HOUR // 2, rssi=-95)
    kept = {}
    for tick in replay([[sorted(stay(PRINTER, 0, 20) + far)]], SETTINGS, background=background):
        kept[(tick.time - START) / HOUR] = [profile.dbm for profile in background.profiles]
    assert (kept[90], kept[105]) == ([-50, -95], [-95])
