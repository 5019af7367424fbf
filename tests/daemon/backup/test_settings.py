"""A new card counts as the old one did, and keeps what is its own."""

import shutil
import ssl

import pytest

from sniffd.calibration.setup import Setup
from sniffd.core.errors import UserError
from sniffd.daemon.accounts import Accounts, Right, Sessions
from sniffd.daemon.site import Site
from sniffd.settings.loading import load_settings
from sniffd.settings.page import KEPT_FOR_A_SITE, PageSettings
from tests.support.backups import (
    BROKER_PASSWORD,
    CALIBRATION,
    SITE_SECRET,
    back_up,
    card,
    hub_card,
    members,
    restore,
    used_hub,
    used_sensor,
)

JOINED = {"mqtt.host": "hub.example", "mqtt.username": "lab", "fusion.room": "lab"}
SECRETS = {"mqtt.password": BROKER_PASSWORD, "fusion.secret": SITE_SECRET}


def shaping(settings):
    """All that shapes counts and reports."""
    parts = settings.room, settings.window, settings.filter, settings.calibration
    return [Setup.of(settings), settings.history.keep_days, *(part and part.model_dump() for part in parts)]


def on_page(config):
    return PageSettings.read(config.parent / "state").settings


def joined_sensor(folder):
    config = used_sensor(folder)
    PageSettings(settings=JOINED | SECRETS, place="office").write(folder / "state")
    return config


def test_what_stood_in_the_file_comes_back_without_the_old_card(tmp_path):
    old = used_sensor(tmp_path / "old")
    expected, backup = shaping(load_settings(old)), back_up(old)
    shutil.rmtree(tmp_path / "old")
    new = card(tmp_path / "new", 'capture.interface = "wlan7"\nhttp.listen = "0.0.0.0:1234"\n')
    text = new.read_text()
    restore(backup, new)
    settings = load_settings(new)
    assert shaping(settings) == expected
    assert (settings.capture.interface, settings.capture.manage) == (("wlan7",), True)
    assert (settings.http.listen, new.read_text()) == ("0.0.0.0:1234", text)
    restore(back_up(new), third := card(tmp_path / "third"))
    assert shaping(load_settings(third)) == expected


def test_a_hub_s_rooms_come_back_with_what_their_own_files_said(tmp_path):
    def rooms(config):
        return [(name, shaping(own)) for name, own in Site.load(config, {}, is_hub=True).by_room().items()]

    old = used_hub(tmp_path / "old")
    PageSettings(rooms={"attic": {"room.capacity": 3}, "lab": {"room.floor": "2"}}).write(
        old.parent / "state"
    )
    expected, backup = rooms(old), back_up(old, is_hub=True)
    assert "wins" not in restore(backup, old, is_hub=True)
    assert rooms(old) == expected
    shutil.rmtree(tmp_path / "old")
    assert "join" in restore(backup, new := hub_card(tmp_path / "new", port=8883), is_hub=True)
    assert rooms(new) == expected
    assert [name for name, _ in expected] == ["lab", "hall", "attic"]
    assert load_settings(new).mqtt.port == 8883


def test_the_old_machine_s_time_zone_and_name_at_the_broker_come_along(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setattr("socket.gethostname", lambda: "door")
    config = used_sensor(tmp_path / "old")
    backup = back_up(card(config.parent, 'mqtt.host = "broker.example"'))
    monkeypatch.undo()
    restore(backup, new := card(tmp_path / "new"))
    assert (load_settings(new).room.timezone, load_settings(new).mqtt.name) == ("Asia/Tokyo", "door")


def test_on_the_same_card_the_page_gets_no_copy_of_the_file(tmp_path):
    config = used_sensor(tmp_path / "old")
    assert "wins" not in restore(back_up(config), config)
    assert on_page(config) == {}


def test_the_new_card_s_file_wins_and_the_owner_is_told(tmp_path):
    backup = back_up(used_sensor(tmp_path / "old"))
    other = CALIBRATION.replace("signal_limit_dbm = -70\n", "").replace("10]", "20]")
    notes = restore(backup, new := card(tmp_path / "new", f"room.capacity = 5\n{other}"))
    assert f"{new} sets `room.capacity`" in notes
    assert f"{new} sets `[calibration]`" in notes
    calibration = load_settings(new).calibration
    assert (calibration.people, calibration.signal_limit_dbm) == ((0, 20), None)
    assert load_settings(card(tmp_path / "new")).room.capacity == 24


def test_nothing_that_a_backup_can_set_is_a_path():
    assert [name for name in KEPT_FOR_A_SITE if name.endswith(("file", "folder", "rooms"))] == []


def test_by_default_it_holds_no_secret_and_says_what_is_left_to_do(tmp_path):
    old = joined_sensor(tmp_path / "old")
    Accounts(old.parent / "state").add("owner", "plenty of words", Right.CHANGE_SETTINGS)
    backup = back_up(old)
    content = b"".join(members(backup).values())
    assert b'"holds_secrets": false' in content
    for secret in (BROKER_PASSWORD, SITE_SECRET, Accounts(old.parent / "state").all[0].password.digest):
        assert secret.encode() not in content
    notes = restore(backup, new := card(tmp_path / "new"))
    assert "join the hub again, as the room lab" in notes
    assert "sudo sniffd code" in notes
    assert (load_settings(new).fusion.room, PageSettings.read(new.parent / "state").place) == (None, "office")
    assert "join" not in restore(backup, old)
    assert on_page(old).items() >= (JOINED | SECRETS).items()


def test_the_addresses_for_notifications_stay_are_asked_for_or_come_along(tmp_path):
    old, addresses = used_sensor(tmp_path / "old"), ["webhook+http://127.0.0.1:1/a-secret-path"]
    chosen = {"notifications.send_to": addresses, "notifications.weekly_summary": True}
    PageSettings(settings=chosen).write(old.parent / "state")
    backup, new = back_up(old), card(tmp_path / "new")
    assert "notifications" not in restore(backup, old)
    assert on_page(old).items() >= chosen.items()
    assert "type the addresses for notifications" in restore(backup, new)
    assert on_page(new).keys() & chosen.keys() == {"notifications.weekly_summary"}
    restore(back_up(old, secrets=True), new)
    assert on_page(new).items() >= chosen.items()


def test_a_password_is_never_sent_to_the_broker_of_a_backup(tmp_path):
    config = used_sensor(tmp_path / "old")
    elsewhere = JOINED | SECRETS | {"mqtt.host": "other.example", "fusion.room": None}
    PageSettings(settings=elsewhere).write(config.parent / "state")
    assert "type the MQTT broker's password" in restore(
        back_up(config), new := joined_sensor(tmp_path / "new")
    )
    assert on_page(new).keys() & SECRETS.keys() == set()


def test_with_secrets_those_in_files_come_along_too(tmp_path):
    folder = used_sensor(tmp_path / "old").parent
    authority = ssl.DER_cert_to_PEM_cert(ssl.create_default_context().get_ca_certs(True)[0]).strip()
    for name, text in {"password": BROKER_PASSWORD, "secret": SITE_SECRET, "ca": authority + "\nKEY"}.items():
        (folder / name).write_text(text + "\n")
    old = card(
        folder,
        'fusion = { room = "lab", secret_file = "{}/secret" }\n[mqtt]\nhost = "hub.example"\n'
        'username = "lab"\npassword_file = "{}/password"\ntls = true\nca_file = "{}/ca"\n',
    )
    restore(back_up(old, secrets=True), new := card(tmp_path / "new"))
    assert on_page(new).items() >= (JOINED | SECRETS | {"mqtt.ca": authority}).items()


def test_accounts_are_added_and_the_present_owner_stays_signed_in(tmp_path):
    old, new = used_sensor(tmp_path / "old"), card(tmp_path / "new")
    for name, right in (("Owner", Right.CHANGE_SETTINGS), ("desk", Right.COUNT_HEADS)):
        Accounts(old.parent / "state").add(name, "the old password", right)
    login = Accounts(state := new.parent / "state").add("owner", "the new password", Right.CHANGE_SETTINGS)
    token = Sessions(state).begin(login)
    assert "with the passwords that they had: desk." in restore(back_up(old, secrets=True), new)
    assert Accounts(state).logins()[0] == login
    assert Sessions(state).holds(token, login)
    assert Accounts(state).check("desk", "the old password").right is Right.COUNT_HEADS


def test_settings_that_would_not_start_are_refused(tmp_path):
    backup = back_up(used_sensor(tmp_path / "old"))
    new = card(tmp_path / "new", 'fusion.room = "lab"')  # its broker was set on the page
    with pytest.raises(UserError, match=r"would not start here.*mqtt\.host"):
        restore(backup, new)


@pytest.mark.parametrize("is_hub", [False, True])
def test_a_backup_without_a_room_that_visitors_must_not_see_is_refused(tmp_path, is_hub):
    used, blank = (used_hub, hub_card) if is_hub else (used_sensor, card)
    backup = back_up(used(tmp_path / "old"), is_hub=is_hub)
    new = blank(tmp_path / "new", more='public = { listen = "127.0.0.1:0", leave_out = ["Office"] }')
    with pytest.raises(UserError, match=r"would not start here.*no room Office"):
        restore(backup, new, is_hub)


def test_rooms_that_were_removed_stay_removed(tmp_path):
    old = hub_card(used_hub(tmp_path / "old").parent)
    (hub := Site.load(old, {}, is_hub=True)).change({"room.name": "Lab"}, "lab")
    hub.remove_room("lab")
    restore(back_up(old, is_hub=True), new := hub_card(tmp_path / "new"), is_hub=True)
    assert Site.load(new, {}, is_hub=True).by_room() == {}


def test_a_hub_that_can_have_its_rooms_only_from_a_flag_gets_those_of_its_history(tmp_path):
    old = hub_card(used_hub(tmp_path / "old").parent)
    old.write_text(old.read_text().partition("\n")[2])
    restore(back_up(old, is_hub=True), new := hub_card(tmp_path / "new"), is_hub=True)
    assert Site.load(new, {}, is_hub=True).by_room().keys() == {"lab", "hall"}


def test_a_damaged_file_of_the_page_s_settings_is_replaced(tmp_path):
    backup, new = back_up(used_sensor(tmp_path / "old")), card(tmp_path / "new")
    (new.parent / "state").mkdir()
    (new.parent / "state" / "settings.json").write_text("{")
    restore(backup, new)
    assert load_settings(new).room.name == "Café 6"
