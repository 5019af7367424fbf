"""A hub that has just started knows which sensors to miss, and each room has its own settings."""

import pytest

from sniffd.core.state_files import read_state
from sniffd.hub.notes import note_topic
from sniffd.hub.roster import KEYS_FILE, ROSTER_FILE, Roster, SensorKey, StoredKeys, StoredRoster
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.settings.rooms import room_settings
from tests.support.frames import START
from tests.support.program import STORED
from tests.support.simulated_site import Site


@pytest.fixture
def site(tmp_path):
    return Site(Settings(), START, tmp_path)


def test_a_sensor_that_does_not_come_back_after_a_power_cut_is_missed_until_it_is_retired(site):
    for name in ("door", "desk"):
        site.start(name)
    site.run(5)
    del site.sensors["desk"]
    site.now += 30 * 86_400
    site.restart_hub()
    assert site.problems() == {}
    assert "radio_missing" in site.run(60).warnings
    assert site.problems() == {"desk": "silent"}
    assert site.feed.sensors()["desk"].last_message_time == START + 1
    site.feed.receive_note(note_topic("lab", "desk"), b"")
    assert "radio_missing" not in site.run(60).warnings
    site.restart_hub()
    assert "radio_missing" not in site.run(60).warnings


def test_a_made_up_sensor_is_not_missed(site):
    site.start("door")
    site.start("desk", secret=b"another")
    site.run(5)
    del site.sensors["desk"]
    site.restart_hub()
    site.run(60)
    assert site.problems() == {}


def test_a_restore_lets_no_retired_sensor_back_in_and_shuts_no_new_one_out():
    roster, keys = Roster(), {name: SensorKey(room="lab", sensor=name) for name in ("kept", "stolen", "new")}
    for name in "kept", "stolen":
        roster.admit(keys[name], "0.4.0", START)
    backup = roster.keys
    roster.retire("lab", "stolen", START)
    roster.admit(keys["new"], "0.4.0", START)
    roster.withdraw_site_secret()
    assert roster.keys.with_backup(backup) == roster.keys
    assert StoredKeys().with_backup(backup) == backup


def test_the_files_of_format_1_open_whole():
    [key] = read_state(STORED / KEYS_FILE.replace(".", "-v1."), StoredKeys).keys
    members = read_state(STORED / ROSTER_FILE.replace(".", "-v1."), StoredRoster).rooms["lab"]
    assert (key.account, key.secret) == ("lab.door.a8ae6e6e", "0123456789abcdef" * 4)
    assert {name: (each.has_own_key, each.description.version) for name, each in members.items()} == {
        "door": (True, "0.4.0"),
        "desk": (False, "0.3.0"),
    }


def test_a_rooms_own_file_describes_it(tmp_path):
    (tmp_path / "hall.toml").write_text('[room]\nname = "Hall"\ncapacity = 90')
    hubs = Settings.model_validate({"room": {"capacity": 10, "timezone": "Asia/Tokyo"}})
    room = room_settings(hubs, load_settings(tmp_path / "hall.toml")).room
    assert (room.name, room.capacity, room.timezone) == ("Hall", 90, "Asia/Tokyo")
