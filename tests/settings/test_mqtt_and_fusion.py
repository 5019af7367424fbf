"""The [mqtt] and [fusion] sections, and the files that they name."""

from pathlib import Path

import pytest

from sniffd.core.errors import UserError
from sniffd.settings.fusion import FusionSettings, read_site_secret
from sniffd.settings.loading import load_settings
from sniffd.settings.rooms import room_settings
from tests.support.program import assert_refused, sniffd

SECRET = "0123456789abcdef" * 4


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="sniffd.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_file


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[mqtt]\nhost = "mqtt://127.0.0.1"', "mqtt.host: write only"),
        ('[mqtt]\nhost = "127.0.0.1:1883"', "the port and TLS are set apart"),
        ('[mqtt]\nname = "a/#"', "mqtt.name: a name has"),
        ('[mqtt]\nname = "{{ 1 }}"', "mqtt.name: a name has"),
        ('[mqtt]\ndiscovery_prefix = "home/+"', "wildcards"),
        ('[mqtt]\nca_file = "ca.pem"', "set tls = true"),
        ('[mqtt]\npassword_file = "password"', "needs a username"),
        ('[mqtt]\npassword = "in the open"', "did you mean mqtt.password_file"),
        ('[fusion]\nroom = "+"', "fusion.room: a name has"),
        ('[fusion]\nrooms = ["lab", "LAB"]', "lab is listed twice"),
        ('[fusion]\nrooms = ["lab="]', "NAME=FILE"),
    ],
)
def test_a_mistake_is_named(write, text, advice):
    with pytest.raises(UserError, match=advice):
        load_settings(write(text))


@pytest.mark.parametrize("rooms", ['["lab", "hall=h.toml"]', '"Lab, hall = h.toml"', '["lab,hall=h.toml,"]'])
def test_rooms_are_read_however_they_are_listed(write, rooms):
    fusion = load_settings(write(f"[fusion]\nrooms = {rooms}")).fusion
    assert fusion.room_files() == {"lab": None, "hall": Path("h.toml")}


def test_a_rooms_own_file_changes_only_what_it_sets(write):
    fuser = load_settings(write("[window]\nlength_seconds = 120\n[filter]\nmin_rssi_dbm = -80"))
    own = write("[window]\ninterval_seconds = 5\n[filter]\nmin_rssi_dbm = -60", "hall.toml")
    room = room_settings(fuser, load_settings(own))
    assert (room.window, room.filter.min_rssi_dbm) == (fuser.window, -60)


@pytest.mark.parametrize(
    ("text", "encoding"), [(SECRET + "\n", "utf-8"), (f" {SECRET}\r\n\r\n", "utf-8-sig")]
)
def test_a_secret_is_the_same_however_an_editor_saved_it(tmp_path, text, encoding):
    (tmp_path / "secret").write_text(text, encoding=encoding)
    assert read_site_secret(FusionSettings(secret_file=tmp_path / "secret")) == SECRET.encode()


@pytest.mark.parametrize(
    ("text", "cause"), [("\n", "empty"), ("hunter2", "fewer than"), ("x" * 5000, "4 KiB")]
)
def test_an_unusable_secret_is_refused(write, text, cause):
    with pytest.raises(UserError, match=f"fusion.secret_file.*{cause}"):
        read_site_secret(FusionSettings(secret_file=write(text, "secret")))


def test_fuse_and_run_say_what_is_missing(write):
    assert_refused(sniffd("fuse"), "--rooms")
    assert_refused(sniffd("fuse", "--rooms", "lab"), "fusion.secret_file", "openssl rand")
    config = write(f'[fusion]\nroom = "lab"\nsecret_file = "{write(SECRET, "secret")}"')
    assert_refused(sniffd("run", "--config", config), "mqtt.host")


def test_a_tilde_that_names_no_user_is_part_of_the_file_name(write):
    assert_refused(sniffd("fuse", "--config", write('fusion = { room = "a", secret_file = "~no" }')), "~no")
    config = write(f'[fusion]\nsecret_file = "{write(SECRET, "secret")}"')
    assert_refused(sniffd("fuse", "--config", config, "--rooms", "lab=~no.toml"), "cannot read ~no.toml")
