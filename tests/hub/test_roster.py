"""A fuser that has just started knows which sniffers to miss, and each room has its own settings."""

import pytest

from sniffd.hub.roster import EXPECTED_SECONDS, roster_message, roster_topic
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.settings.rooms import room_settings
from tests.support.frames import START
from tests.support.simulated_site import SECRET, Site


@pytest.fixture
def site():
    site = Site(Settings(), START)
    site.start("door")
    return site


def sign_in(site, name, secret=SECRET, age=60):
    topic = roster_topic("lab", name)
    site.feed.receive_roster(topic, roster_message(topic, secret, START - age))


def test_a_dead_sniffer_is_missed_until_it_is_taken_off(site):
    for name in ("door", "desk"):
        sign_in(site, name)
    assert site.problems() == {}
    assert "radio_missing" in site.run(60).warnings
    assert site.problems() == {"desk": "silent"}
    site.feed.receive_roster(roster_topic("lab", "desk"), b"")
    assert "radio_missing" not in site.run(60).warnings


@pytest.mark.parametrize("fault", [{"secret": b"another"}, {"age": EXPECTED_SECONDS - 30}])
def test_a_made_up_or_long_gone_sniffer_is_not_missed(site, fault):
    sign_in(site, "desk", **fault)
    site.run(60)
    assert site.problems() == {}


def test_a_rooms_own_file_describes_it(tmp_path):
    (tmp_path / "hall.toml").write_text('[room]\nname = "Hall"\ncapacity = 90')
    fusers = Settings.model_validate({"room": {"capacity": 10, "timezone": "Asia/Tokyo"}})
    room = room_settings(fusers, load_settings(tmp_path / "hall.toml")).room
    assert (room.name, room.capacity, room.timezone) == ("Hall", 90, "Asia/Tokyo")
