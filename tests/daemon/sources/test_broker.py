"""A fused room through every fault and through a key rotation, on a simulated clock."""

import pytest

from sniffd.counting.replay.ticks import replay
from sniffd.counting.window.tokens import KEY_LIFETIME_SECONDS, KEY_OVERLAP_SECONDS
from sniffd.hub.messages import bursts_topic
from sniffd.hub.notes import note_topic
from sniffd.hub.registry import MAX_UNVERIFIED, OTHER_NAMES, UNVERIFIED_SECONDS
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings import Settings
from sniffd.settings.fusion import MAX_SNIFFERS
from tests.support.frames import START
from tests.support.simulated_site import Sensor, Site

SETTINGS = Settings.model_validate({"window": {"length_seconds": 180}, "filter": {"min_rssi_dbm": -128}})
NAMES = ("door", "window", "desk")
PHONES = 30
MIDNIGHT = START - START % KEY_LIFETIME_SECONDS


@pytest.fixture(scope="module")
def heard():
    return dict(zip(NAMES, steady_crowd(PHONES, START, 900, len(NAMES)), strict=True))


@pytest.fixture(scope="module")
def offline(heard):
    return {tick.time: tick for tick in replay([[frames] for frames in heard.values()], SETTINGS)}


@pytest.fixture
def site(heard):
    """With a full window."""
    site = Site(SETTINGS, START)
    for name, frames in heard.items():
        site.start(name, frames)
    site.run(240)
    return site


def assert_counts_the_crowd(tick, offline):
    """Every sensor hears every address here, so those that are left must still have them all."""
    assert tick.addresses == offline[tick.time].addresses
    assert tick.devices == pytest.approx(offline[tick.time].devices, rel=0.3)


def test_the_fused_count_is_that_of_an_offline_replay(site, offline):
    site.run(300)
    for time in range(START + 210, START + 540, 30):
        assert site.ticks[time].addresses == offline[time].addresses
        assert site.ticks[time].bursts == offline[time].bursts
        assert site.ticks[time].devices == pytest.approx(offline[time].devices, rel=0.03)
    assert site.problems() == {}


def test_a_silent_sensor(site, offline):
    del site.sensors["door"]
    assert_counts_the_crowd(site.run(240), offline)
    assert site.problems() == {"door": "silent"}
    assert site.room.status().warnings == ["radio_missing"]


def test_a_retired_sensor_is_not_missed_until_it_is_heard_again(site, heard):
    site.feed.receive_note(note_topic("lab", "desk"), b"")  # it goes on sending
    site.run(30)
    del site.sensors["door"], site.sensors["desk"]
    site.run(30)
    site.feed.receive_note(note_topic("lab", "door"), b"")
    assert site.problems() == {"desk": "silent"}
    site.feed.receive_note(note_topic("lab", "desk"), b"")
    assert site.run(30).warnings == []
    site.start("door", heard["door"])
    site.run(30)
    assert list(site.room.status().reception.sniffers) == ["door", "window"]


def test_a_broker_that_is_away_is_named_and_not_the_sensors(site):
    site.broker_up = False
    assert site.run(30) is None
    assert site.problems() == dict.fromkeys(NAMES, "broker_away")
    site.broker_up = True
    assert "broker" in site.room.status().problem
    assert site.run(300).warnings == []
    assert site.problems() == {}


def test_a_sensor_whose_radio_is_down(site, offline):
    site.sensors["door"].capture_up = False
    assert_counts_the_crowd(site.run(60), offline)
    assert site.problems() == {"door": "capture_down"}


def test_a_late_sensor_is_left_out_until_it_catches_up(site, offline):
    site.sensors["door"].delay = 20
    assert_counts_the_crowd(site.run(60), offline)
    assert site.problems() == {"door": "late"}
    assert site.feed.sensors()["door"].delay_seconds == pytest.approx(20, abs=0.1)
    site.sensors["door"].delay = 0
    assert_counts_the_crowd(site.run(30), offline)
    assert site.problems() == {}


def test_small_delays_and_clock_errors_cost_nothing(site, offline):
    site.sensors["door"].delay = 6
    site.sensors["desk"].clock_error = -8
    site.run(90)
    site.sensors["door"].delay = 0
    tick = site.run(40)
    assert tick.bursts == offline[tick.time].bursts
    assert tick.devices == pytest.approx(offline[tick.time].devices, rel=0.05)
    assert site.problems() == {}


def test_a_restarted_sensor_counts_nobody_twice(site, heard, offline):
    site.start("door", heard["door"])
    assert_counts_the_crowd(site.run(60), offline)
    assert site.feed.sensors()["door"].restarts == 1
    assert site.problems() == {}


@pytest.mark.parametrize("error", [60, -60, -3 * KEY_LIFETIME_SECONDS])
def test_a_sensor_with_a_wrong_clock_is_left_out_until_it_is_set(site, offline, error):
    site.sensors["door"].clock_error = error
    assert_counts_the_crowd(site.run(60), offline)
    assert site.problems() == {"door": "wrong_clock"}
    assert site.feed.sensors()["door"].clock_offset_seconds == pytest.approx(error, abs=0.1)
    site.sensors["door"].clock_error = 0
    assert_counts_the_crowd(site.run(120), offline)
    assert site.problems() == {}


def test_a_sensor_with_a_wrong_secret(site, heard, offline):
    site.start("door", heard["door"], secret=b"another secret, just as long as it")
    assert_counts_the_crowd(site.run(60), offline)
    assert site.problems() == {"door": "wrong_secret"}


def test_of_two_sensors_with_one_name_only_the_first_is_used(site, heard, offline):
    site.sensors["namesake"] = Sensor(site, "door", heard["desk"])
    tick = site.run(60)
    assert tick.bursts == offline[tick.time].bursts
    assert site.problems() == {"door": "name_clash"}


def test_repeated_and_bad_messages_are_counted_and_change_nothing(site, offline):
    door = site.sensors["door"]
    newer_format = b"SNFD\x04" + door.sent[-1][5:]
    for message in (*door.sent[-100:], b"", bytes(1 << 20), newer_format, site.sensors["desk"].sent[-1]):
        site.feed.receive(door.topic, message)
    assert site.dropped("door") == {
        "replayed": 99,
        "duplicate": 1,
        "malformed": 1,
        "oversized": 1,
        "unknown_version": 1,
        "wrong_secret": 1,
    }
    assert site.problems() == {}
    tick = site.run(30)
    assert tick.bursts == offline[tick.time].bursts


def test_a_recording_cannot_stand_in_for_sensors_that_are_gone(site):
    door = site.sensors["door"]
    site.sensors.clear()
    site.run(15)
    site.restart_hub()
    for message in door.sent:
        site.feed.receive(door.topic, message)
        assert site.run(1) is None
    assert site.room.status().totals.probes == 0


def test_with_no_sensor_heard_the_count_is_absent(site):
    site.sensors.clear()
    assert site.run(10) is None
    assert not site.room.status().capture_up
    assert site.problems() == dict.fromkeys(NAMES, "silent")


def test_an_empty_room_is_zero_and_not_absent():
    site = Site(SETTINGS, START)
    assert "no sensor has been heard" in site.room.status().problem
    site.start("door")
    assert site.run(40).devices == 0


def test_a_broker_outage_is_not_taken_for_a_quiet_room(site, offline):
    site.broker_up = False
    assert site.run(60) is None
    assert "broker" in site.room.status().problem
    site.broker_up = True
    assert site.run(60).listened_seconds == pytest.approx(180 - 60, abs=3)
    assert_counts_the_crowd(site.run(180), offline)


def test_made_up_names_are_bounded_and_keep_no_sensor_out():
    site = Site(SETTINGS, START)
    for name in (*map(str, range(100)), "<b>", ""):
        site.feed.receive(bursts_topic("lab", name), b"rubbish")
    assert len(site.problems()) == MAX_UNVERIFIED
    assert site.dropped(OTHER_NAMES) == {"malformed": 102 - MAX_UNVERIFIED}
    site.start("door")
    assert site.run(40) is not None
    site.run(UNVERIFIED_SECONDS)
    assert set(site.feed.sensors()) == {OTHER_NAMES, "door"}


def test_a_full_room_takes_a_new_sensor_once_an_old_one_has_left_the_window():
    site = Site(SETTINGS, START)
    for number in range(MAX_SNIFFERS + 1):
        site.start(str(number))
    site.run(2)
    assert site.problems() == {str(MAX_SNIFFERS): "too_many_sniffers"}
    del site.sensors["0"]
    site.run(200)
    assert site.problems() == {}


def counts_around(moment, restart_after):
    """The same crowd from five minutes before `moment` to five after, heard on clocks that disagree."""
    site = Site(SETTINGS, moment - 300)
    heard = dict(zip(NAMES, steady_crowd(PHONES, site.now, 600, len(NAMES)), strict=True))
    for name, clock_error in zip(NAMES, (0, 9, -9), strict=True):
        site.start(name, heard[name], clock_error=clock_error)
    site.run(300 + restart_after)
    site.start("door", heard["door"])
    site.run(300 - restart_after)
    return [(tick.addresses, tick.devices) for tick in site.ticks.values() if tick]


@pytest.mark.parametrize("restart_after", [-2, 20], ids=["restart before", "restart after"])
def test_key_rotation_does_not_move_the_count(restart_after):
    addresses, devices = zip(*counts_around(MIDNIGHT + KEY_LIFETIME_SECONDS // 2, restart_after), strict=True)
    for moment in (MIDNIGHT, MIDNIGHT + KEY_OVERLAP_SECONDS):
        rotated = counts_around(moment, restart_after)
        assert tuple(count for count, _ in rotated) == addresses
        assert [count for _, count in rotated] == pytest.approx(devices, rel=0.01)
