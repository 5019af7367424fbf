"""What a site stores, backs up and reports still opens whole. tests/stored/README.md has the samples."""

import json
import shutil
from datetime import date

import pytest

from sniffd.calibration.carry_over import carry_over, ratio_from
from sniffd.core.state_files import read_state
from sniffd.daemon.accounts import Accounts, Right, Sessions
from sniffd.daemon.backup.replacing import Restore
from sniffd.daemon.site import Site
from sniffd.history.file import open_history
from sniffd.settings.loading import load_settings
from sniffd.settings.page import PageSettings
from sniffd.settings.resolver import Configuration, resolve, settings_of
from sniffd.settings.secrets import SECRETS
from sniffd.web.owner_code import is_current_code
from tests.support.backups import SITE_SECRET, START, card, hub_card, restore
from tests.support.http_server import serving
from tests.support.observations import said
from tests.support.program import STORED, http_get, sniffd
from tests.support.public_rooms import reader, routes_of
from tests.support.regular_room import regular_history, regular_ticks
from tests.test_released import flattened, fused, missing, stored_messages

STATE = STORED / "state-v1"


def stored_json(name):
    return json.loads((STORED / name).read_text())


def by_index(value):
    """Lists become dictionaries, so that their entries may gain keys too."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    return {key: by_index(each) for key, each in value.items()} if isinstance(value, dict) else value


def assert_whole(path, room, name, scale):
    with open_history(path, room, write=True) as history:
        history.check()
        ticks, calendar, held = history.ticks(), history.calendar(), history.calibration()
        history.head_counts.restore([2])
        entries, equipment = history.head_counts.entries(), history.records()["background"]
    assert [(tick.time, tick.devices) for tick in ticks] == [
        (START + 3600 * hour, scale * (hour % 24)) for hour in range(72)
    ]
    last, count = ticks[-1], 23 * scale
    assert (ticks[0].warnings, ticks[0].people) == (["partial_window"], None)
    assert last[1:11] == (3600, True, count, count / 2, count * 2, count / 2, count / 4, count, 2, 1.25)
    assert (last.devices_above[-50], last.joined_above[-75], last.probing_above[-128]) == (
        count,
        1.25,
        count + 2,
    )
    assert [(each.id, each.people, each.tick, each.confirmed, each.request) for each in entries] == [
        (1, 3, ticks[6], False, "request-6"),
        (2, 40, ticks[7], False, "request-7"),
        (3, 4, ticks[30], True, "request-30"),
    ]
    assert (entries[0].setup.estimator, entries[0].setup.min_rssi_dbm) == ("950c3717", -70)
    assert [each.value for each in calendar.entries_of("capacity")] == [24, 30]
    assert (calendar.latest.name, calendar.latest.floor, calendar.latest.closed) == (
        name,
        "2",
        ("2026-12-24",),
    )
    assert held.calibration.people == (0, 1, 8, 16)
    assert equipment == stored_json("background-v1.json")


def assert_hub_whole(path):
    done = sniffd("report", path, "--by", "week", "--total", "--format", "json")
    assert missing(by_index(stored_json("report-v1.json")), by_index(json.loads(done.stdout))) == {}
    assert_whole(path, "lab", "Lab", 1)
    assert_whole(path, "hall", "Great Hall", 2)


def test_a_sensor_s_history_of_format_2_opens_whole(tmp_path):
    shutil.copy(STORED / "history-v2.db", path := tmp_path / "history.db")
    assert_whole(path, "", "Café 6", 1)


def test_a_hub_s_history_of_format_2_opens_whole_and_gives_the_same_report(tmp_path):
    shutil.copy(STORED / "history-v2-hub.db", path := tmp_path / "history.db")
    assert_hub_whole(path)


def test_a_hub_s_history_of_format_3_opens_whole_and_gives_the_same_report(tmp_path):
    shutil.copy(STORED / "history-v3-hub.db", path := tmp_path / "history.db")
    done = sniffd("report", path, "--by", "week", "--total", "--format", "json")
    assert missing(by_index(stored_json("report-v1.json")), by_index(json.loads(done.stdout))) == {}
    assert_whole(path, "lab", "Lab", 1)
    assert_whole(path, "hall", "Great Hall", 2)
    with open_history(path, "hall") as history:
        calendar = history.calendar()
    assert [calendar.in_use(date(2026, 3, day)) for day in (1, 2, 12, 13)] == [False, True, True, False]
    assert calendar.open_on(date(2026, 3, 4)) == (((480, 1080),), 30)
    assert "2025-12-24" in calendar.on(date(2025, 12, 24)).closed


def test_a_calibration_of_format_3_keeps_its_meaning():
    settings = load_settings(STORED / "calibration-v3.toml", {"model.file": STORED / "model-v1.json"})
    calibration, warning = carry_over(settings)
    ratio = ratio_from(settings.calibration.estimator, settings)  # that model now counts a little otherwise
    assert ratio == pytest.approx(1, abs=0.05)
    assert (calibration.signal_limit_dbm, calibration.joined_weight, warning) == (-70, 0.5 * ratio, None)
    assert said(calibration, 16 * ratio) == (8, 6.5, 9.5)
    assert carry_over(settings.changed(window={"length_seconds": 60})).calibration is None


def test_a_sensor_s_backup_of_format_1_restores_whole(tmp_path):
    restore(STORED / "backup-v1.zip", config := card(tmp_path))
    settings = load_settings(config)
    assert (settings.room.name, settings.mqtt.host, settings.fusion.room) == ("Café 6", "hub.example", "lab")
    assert settings.fusion.secret.get_secret_value() == SITE_SECRET
    assert settings.calibration == load_settings(STORED / "calibration-v3.toml").calibration
    assert carry_over(settings).warning is None
    [model] = (tmp_path / "state").glob(f"model-{settings.model.restored}.json")
    assert model.read_bytes() == (STORED / "model-v1.json").read_bytes()
    assert Accounts(tmp_path / "state").all == Accounts(STATE).all
    assert_whole(tmp_path / "history.db", "", "Café 6", 1)


def test_a_hub_s_backup_of_format_1_restores_whole(tmp_path):
    restore(STORED / "backup-v1-hub.zip", config := hub_card(tmp_path), is_hub=True)
    rooms = Site.load(config, {}, is_hub=True).by_room()
    assert [(key, own.room.name, own.filter.min_rssi_dbm) for key, own in rooms.items()] == [
        ("lab", "Lab", -70),
        ("hall", "Great Hall", -70),
    ]
    assert_hub_whole(tmp_path / "history.db")


def test_every_setting_of_the_page_is_read():
    def named(settings):
        return {".".join(at): value for at, value in flattened(settings.model_dump(mode="json")).items()}

    stored, page = stored_json("state-v1/settings.json"), PageSettings.read(STATE)
    settings = settings_of(page.settings)
    secrets = {"mqtt.password": settings.mqtt.password, "fusion.secret": settings.fusion.secret}
    values = named(settings) | {
        name: secrets[name].get_secret_value() for name in SECRETS.keys() & secrets.keys()
    }
    assert (page.place, missing(stored["settings"], values)) == ("office", {})
    rooms = resolve(Configuration(is_hub=True), page).by_room
    assert missing(stored["rooms"]["hall"], named(rooms["hall"])) == {}
    assert list(rooms) == ["hall", "lab"]


@pytest.mark.parametrize(
    ("name", "right"),
    [("owner", Right.CHANGE_SETTINGS), ("Desk 1", Right.COUNT_HEADS), ("display", Right.LOOK)],
)
def test_an_account_keeps_its_password_and_its_right(name, right):
    assert Accounts(STATE).check(name, f"made up for {name}").right is right


def test_a_session_a_code_and_a_restore_that_waits_outlast_an_upgrade(monkeypatch):
    monkeypatch.setattr("time.time", lambda: START + 60)
    assert Sessions(STATE).holds("a-made-up-cookie", Accounts(STATE).logins()[-1])
    assert is_current_code(STATE, "7777-7777-7777")
    waiting = read_state(STATE / "restore.json", Restore)
    assert (waiting.state, waiting.incoming, waiting.kept) == (
        "ready",
        "restoring",
        "before-20260305T080000Z",
    )


def test_the_forecast_keeps_its_keys(tmp_path):
    history = regular_history(tmp_path / "history.db", regular_ticks(28), name="Lab")
    done = sniffd("forecast", history, "--at", "2026-03-11T10:00", "--hours", "1", "--format", "json")
    stored, current = (
        flattened(by_index(each)) for each in (stored_json("forecast-v1.json"), json.loads(done.stdout))
    )
    assert {at: type(value) for at, value in stored.items()}.items() <= {
        at: type(value) for at, value in current.items()
    }.items()
    assert current["format_version",] == 1


def test_the_visitors_json_keeps_its_values():
    lab = reader(22, "lab", name="Lab", floor=2, opening_hours="Mon-Fri 9-12")
    roof = reader(0, "roof", name="Roof", floor=3, opening_hours="Sat 10-16")
    with serving(routes_of(lab, roof)) as server:
        current = json.loads(http_get(f"{server.url}/busy.json")[1])
    assert missing(by_index(stored_json("busy-v1.json")), by_index(current)) == {}


def test_the_fuser_counts_the_messages_of_format_3():
    door, tick = fused(stored_messages(3))
    assert (door.up, door.messages, door.dropped) == (True, 12, {})
    assert (tick.joined_devices, tick.addresses) == (2, 1)
