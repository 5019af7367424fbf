"""Settings from the page: what wins, what is refused, and what is stored."""

import socket

import pytest

from sniffd.core.errors import SettingsError, UserError
from sniffd.daemon.site import Site
from sniffd.settings import sections, state
from sniffd.settings.loading import load_settings
from sniffd.settings.page import FOR_A_SITE, PageSettings
from tests.support.backups import SITE_SECRET
from tests.support.program import free_port


@pytest.fixture
def load(tmp_path):
    def load(text="", is_hub=False):
        (tmp_path / "sniffd.toml").write_text(f'[state]\nfolder = "{tmp_path}/state"\n{text}')
        (tmp_path / "secret").write_text(SITE_SECRET)
        flags = {"fusion.secret_file": tmp_path / "secret" if is_hub else None}
        return Site.load(tmp_path / "sniffd.toml", flags, is_hub)

    return load


def refusal(site, values, room=""):
    with pytest.raises(SettingsError) as error:
        site.change(values, room)
    return error.value.by_setting


def test_a_change_is_kept_and_other_commands_see_it(load, tmp_path):
    site = load()
    assert not (tmp_path / "state").exists()
    site.change({"room.name": "Lab", "room.capacity": "24", "filter.min_rssi_dbm": -70})
    assert not site.restarting.is_set()
    assert load().settings == site.settings == load_settings(tmp_path / "sniffd.toml")
    assert (site.settings.room.capacity, site.settings.filter.min_rssi_dbm) == (24, -70)
    site.change({"room.name": None})
    assert load().settings.room.name is None


def test_every_fault_is_named_and_nothing_of_the_change_is_kept(load):
    faults = refusal(
        load(), {"room.name": "Lab", "room.capacity": "many", "room.opening_hours": ["Moon 9-5"]}
    )
    assert faults.keys() == {"room.capacity", "room.opening_hours"}
    assert load().page == PageSettings()


def test_the_file_and_variables_win_and_say_so(load, monkeypatch, tmp_path):
    load().change({"room.name": "Lab", "room.capacity": 24, "room.floor": "2"})
    monkeypatch.setenv("SNIFFD_ROOM_CAPACITY", "30")
    site = load('[room]\nname = "Hall"\n')
    assert (site.settings.room.name, site.settings.room.capacity, site.settings.room.floor) == (
        "Hall",
        30,
        "2",
    )
    assert refusal(site, {"room.name": "Lab", "room.capacity": 5}) == {
        "room.name": f"{tmp_path}/sniffd.toml sets it, which wins",
        "room.capacity": "SNIFFD_ROOM_CAPACITY sets it, which wins",
    }


def test_a_file_that_later_contradicts_the_page_still_starts(load):
    load().change({"capture.data_frames": True, "capture.follow_access_points": True, "room.name": "Lab"})
    site = load("[capture]\nmanage = false\n")
    assert (site.settings.capture.follow_access_points, site.settings.room.name) == (False, "Lab")
    assert site.settings.capture.data_frames


@pytest.mark.parametrize(
    "name",
    ["history.file", "model.file", "mqtt.password_file", "state.folder", "http.listen", "fusion.rooms", "x"],
)
def test_the_page_cannot_name_a_file_or_move_its_own_port(load, name):
    assert refusal(load(), {name: "/etc/shadow"}) == {name: "the page cannot set it"}


def test_none_of_the_pages_settings_is_a_path():
    kinds = {
        str(sections()[name.split(".")[0]].model_fields[name.split(".")[1]].annotation) for name in FOR_A_SITE
    }
    assert not any("Path" in kind for kind in kinds)


def test_what_would_keep_the_daemon_from_starting_is_refused(load):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "in use" in refusal(load(), {"public.listen": listen})["public.listen"]
    assert refusal(load(), {"fusion.room": "lab"})
    assert "mqtt.ca" in refusal(load(), {"mqtt.host": "127.0.0.1", "mqtt.tls": True, "mqtt.ca": "none"})


def test_a_room_that_visitors_must_not_see_cannot_be_renamed_into_view(load):
    site = load('[public]\nlisten = "127.0.0.1:0"\nleave_out = ["Office"]\n')
    site.change({"room.name": "Office"})
    with pytest.raises(UserError, match="leave_out"):
        site.change({"room.name": "Bureau"})


def test_a_hubs_room_has_its_own_values_beside_the_buildings(load):
    hub = load('[mqtt]\nhost = "127.0.0.1"\n[room]\ntimezone = "UTC"\n', is_hub=True)
    hub.change({"room.opening_hours": ["Mon 8-18"], "room.closed": ["2027-01-01"]})
    hub.change({"room.name": "Lab", "room.closed": ["2027-02-02"], "filter.min_rssi_dbm": -60}, "lab")
    hub.change({"room.opening_hours": ["Tue 8-18"]}, "hall")
    lab, hall = hub.by_room().values()
    assert (lab.room.opening_hours, lab.room.closed) == (("Mon 8-18",), ("2027-01-01", "2027-02-02"))
    assert (hall.room.opening_hours, hall.filter.min_rssi_dbm, lab.filter.min_rssi_dbm) == (
        ("Tue 8-18",),
        -75,
        -60,
    )
    assert refusal(hub, {"room.timezone": "Europe/Prague", "mqtt.port": 1}, "lab").keys() == {
        "room.timezone",
        "mqtt.port",
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "damaged"),
        ('{"format_version": 2}', "later version"),
        ('{"settings": {"model.file": "x"}}', "damaged"),
    ],
)
def test_a_stored_file_that_cannot_be_used_is_named_and_left(load, tmp_path, text, words):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/settings.json").write_text(text)
    with pytest.raises(UserError, match=words):
        load()
    assert (tmp_path / "state/settings.json").read_text() == text


def test_a_change_that_cannot_be_stored_is_not_applied(load, tmp_path):
    site = load()
    (tmp_path / "state").write_text("in the folder's way")
    with pytest.raises(UserError, match="cannot write"):
        site.change({"room.name": "Lab"})
    assert site.settings.room.name is None


def test_the_installed_file_need_not_name_its_folder(tmp_path, monkeypatch):
    monkeypatch.setitem(state.INSTALLED_FOLDERS, path := tmp_path / "sniffd.toml", str(tmp_path / "sensor"))
    for text in ("", "[state]\n"):
        path.write_text(text)
        assert load_settings(path).state.folder == tmp_path / "sensor"


OLD_CALIBRATION = {
    "calibration.format_version": 2,
    "calibration.devices": [0, 9],
    "calibration.people": [0, 5],
}


def test_a_hubs_limit_cannot_shift_a_rooms_old_calibration(load, tmp_path):
    (tmp_path / "lab.toml").write_text(
        "".join(f"{key} = {value}\n" for key, value in OLD_CALIBRATION.items())
    )
    hub = load(f'[mqtt]\nhost = "127.0.0.1"\n[fusion]\nrooms = ["lab={tmp_path}/lab.toml", "hall"]\n', True)
    assert "calibration of lab" in refusal(hub, {"filter.min_rssi_dbm": -60})["filter.min_rssi_dbm"]
    hub.change({"filter.min_rssi_dbm": -60}, "hall")
    assert [own.filter.min_rssi_dbm for own in hub.by_room().values()] == [-75, -60]


def test_the_limit_of_a_restored_old_calibration_stays(load):
    (site := load()).replace_page(PageSettings(settings=OLD_CALIBRATION | {"filter.min_rssi_dbm": -70}))
    assert refusal(site, {"filter.min_rssi_dbm": -60})
    site.change({"filter.min_rssi_dbm": None})
    assert site.settings.filter.min_rssi_dbm == -70


@pytest.mark.parametrize("room", ["lab", ""])
def test_a_hub_starts_although_a_file_later_contradicts_the_pages_hours(load, tmp_path, room):
    text = f'[mqtt]\nhost = "127.0.0.1"\n[fusion]\nrooms = ["lab={tmp_path}/lab.toml"]\n'
    (tmp_path / "lab.toml").touch()
    on_page = {"room.special_hours": ["2027-07-01 to 2027-07-31: 10-16"], "room.capacity": 9}
    load(text, is_hub=True).change(on_page, room)
    in_file = '[room]\nspecial_hours = ["2027-07-15 to 2027-08-15: 12-16"]\n'
    (tmp_path / "lab.toml").write_text("" if room else in_file)
    lab = load(text + (in_file if room else ""), is_hub=True).by_room()["lab"].room
    assert (lab.special_hours, lab.capacity) == (("2027-07-15 to 2027-08-15: 12-16",), 9)


def test_saving_the_public_view_again_tries_its_port_again(load):
    load().change(values := {"public.listen": f"127.0.0.1:{(port := free_port())}"})
    (site := load()).public_problem = "the port was in use"
    with socket.create_server(("127.0.0.1", port)):
        site.change({"room.name": "Lab"})
        assert "in use" in refusal(site, values)["public.listen"]
    assert not site.restarting.is_set()
    site.change(values)
    assert site.restarting.is_set()
