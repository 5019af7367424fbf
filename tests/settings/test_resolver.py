"""Which value holds, and where it comes from."""

import zoneinfo

import pytest
from pydantic import SecretStr

from sniffd.settings.loading import read_configuration
from sniffd.settings.page import FOR_A_SITE, PageSettings
from sniffd.settings.resolver import PAGE, resolve, settings_of
from sniffd.settings.secrets import SECRETS, _is_secret
from sniffd.settings.section import ListOf
from tests.support.backups import CALIBRATION


def test_each_value_has_its_origin(tmp_path, monkeypatch):
    (path := tmp_path / "sniffd.toml").write_text('[room]\nname = "File"\nfloor = "1"\ncapacity = 1')
    monkeypatch.setenv("SNIFFD_ROOM_FLOOR", "2")
    monkeypatch.setenv("SNIFFD_ROOM_CAPACITY", "2")
    page = PageSettings(settings={"room.name": "Page", "room.capacity": 9, "room.timezone": "UTC"})
    resolved = resolve(read_configuration(path, {"room.capacity": 3}), page)
    room = resolved.settings.room
    assert (room.name, room.floor, room.capacity, room.timezone) == ("File", "2", 3, "UTC")
    fixed = {"room.name": str(path), "room.floor": "SNIFFD_ROOM_FLOOR", "room.capacity": "--capacity"}
    assert (resolved.fixed, resolved.origins) == (fixed, fixed | {"room.timezone": PAGE})


def test_a_rooms_file_is_read_once(tmp_path):
    (path := tmp_path / "hall.toml").write_text("room.capacity = 90")
    hub = read_configuration(None, {"fusion.rooms": f"hall={path}"}, is_hub=True)
    path.unlink()
    hall = resolve(hub, PageSettings(rooms={"hall": {"room.capacity": 5}})).rooms["hall"]
    assert (hall.settings.room.capacity, hall.fixed["room.capacity"]) == (90, str(path))


def test_a_calibration_in_the_hubs_file_wins_whole_over_one_on_a_rooms_page(tmp_path):
    (path := tmp_path / "hub.toml").write_text(CALIBRATION)
    own = {"format_version": 3, "devices": [0, 1], "people": [0, 9], "spread": 1.5}
    page = PageSettings(rooms={"lab": {f"calibration.{key}": value for key, value in own.items()}})
    hub = resolve(read_configuration(path, is_hub=True), page)
    assert hub.by_room["lab"].calibration == hub.settings.calibration


def test_a_secret_is_known_by_its_type():
    assert SECRETS.keys() >= {"mqtt.password", "fusion.secret"}
    assert SECRETS.keys() <= FOR_A_SITE
    assert (_is_secret(ListOf[SecretStr]), _is_secret(ListOf[str])) == (True, False)
    page = PageSettings(settings={"mqtt.username": "lab", "mqtt.password": "hunter2"})
    assert "hunter2" not in repr([page, settings_of(page.settings)])


@pytest.mark.parametrize(("name", "offset"), [("Asia/Calcutta", "+0530"), ("Europe/Kiev", "+0200")])
def test_an_old_name_of_a_time_zone_works_on_a_system_that_lacks_it(name, offset):
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache(only_keys=[name])
    try:
        assert f"{settings_of({'room.timezone': name}).room.local(1_767_225_600):%z}" == offset
    finally:
        zoneinfo.reset_tzpath()
