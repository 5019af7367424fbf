"""The card that chooses the signal limit, on a room that hears frames."""

from contextlib import ExitStack

import pytest

from sniffd.capture.frames.decode import decode
from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.outputs.status import Reception
from sniffd.settings.page import PageSettings
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, click, emulate, submit, texts
from tests.support.frames import START, probe_frame
from tests.support.http_server import serving_as_installed
from tests.support.owner import Visitor
from tests.support.program import eventually, needs
from tests.support.ticks import counting_room, make_tick

in_a_browser = needs("chromium", "chromedriver")
NEIGHBOURS, CLASS = [-72] * 5, [-52, -54, -56, -58, -59, -60]
OLD_CALIBRATION = "[calibration]\nformat_version = 2\ndevices = [0, 10]\npeople = [0, 5]\n"


class Sensor:
    """What `serve` puts together, with a clock that the test moves."""

    def __init__(self, stack, folder, more="", name=""):
        config = folder / "sniffd.toml"
        config.write_text(f'[state]\nfolder = "{folder}/state"\n[history]\nfile = "{folder}/h.db"\n{more}')
        self.site, self.minute = Site.load(config, {}, is_hub=bool(name)), 0
        self.site.rooms = [
            Room(settings, "radio", Reception, folder / "h.db", each)
            for each, settings in self.site.by_room().items()
        ]
        self.room = next(room for room in self.site.rooms if room.name == name)
        self.room.save()
        self.room.counter.stale_after_seconds = 1800
        self.room.counter.start_pipeline(1).set_listening(True, START)
        routes = staff_routes(self.site.rooms, site=self.site)
        server = stack.enter_context(serving_as_installed(routes, self.site.folder))
        self.url, self.owner = server.url, server.user

    def hear(self, minutes, signals):
        for _ in range(2 * minutes):
            with self.room.counter.feeding() as pipeline:
                for number, rssi in enumerate(signals, 1):
                    address, fading = (
                        bytes([0, 0, 0x5E, number, number, number]),
                        int(2 * self.minute) % 3 - 1,
                    )
                    pipeline.ingest(
                        decode(probe_frame(60 * self.minute + 2 * number, address, rssi + fading))
                    )
            self.minute += 0.5
            now = START + round(60 * self.minute)
            assert self.room.counter.count(self.room.counter.prepare_tick(now, now))

    @property
    def limit(self):
        return self.room.settings.filter.min_rssi_dbm


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *more, **options: Sensor(stack, tmp_path, *more, **options)


@in_a_browser
def test_one_question_teaches_the_limit_and_the_equipment_and_undo_takes_all_back(browser, start):
    sensor = start()
    sensor.hear(6, NEIGHBOURS + CLASS)
    emulate(browser, 390, 800)
    sensor.owner.lend_session(browser)
    browser.get(f"{sensor.url}/set-up#head-count")
    submit(browser, "#head-count", {"people": "6"})
    await_text(browser, "#outcome", "Saved: 6 people.")
    click(browser, "[value=next]")
    await_text(browser, "#limit-advice", "Not checked yet")

    sensor.hear(7, [*NEIGHBOURS, -50])
    browser.get(sensor.url)
    submit(browser, "#head-count", {"people": "0"})
    await_text(
        browser, "#outcome", "Learned 1 fixed device, now left out. The signal limit has moved nearer."
    )
    assert (sensor.limit, sensor.room.status().tick.occupied) == (-70, False)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390

    browser.find_element("css selector", "#outcome [name=undo]").send_keys("\n")
    await_text(browser, "#outcome", "Undone.")
    tick = sensor.room.status().tick
    assert (sensor.limit, len(sensor.room.calibrator.head_counts)) == (-75, 1)
    assert (tick.fixed_devices, tick.occupied) == (0, True)
    click(browser, "#limit-fold summary")
    await_text(browser, "#limit-now", "Reach 6 of 9")
    assert "dBm" not in texts(browser, "#limit")[0]
    click(browser, "#limit-farther")
    await_text(browser, "#limit-now", "Reach 7 of 9")
    assert sensor.limit == -80
    click(browser, "#limit-outcome button")
    await_text(browser, "#limit-now", "Reach 6 of 9")
    for scheme in ("light", "dark"):
        emulate(browser, 390, 800, scheme)
        assert accessibility_faults(browser) == []


@in_a_browser
def test_a_scripts_head_counts_only_suggest_a_limit_also_after_a_restart(browser, start, tmp_path):
    sensor = start()
    for people, signals in ((0, NEIGHBOURS), (6, NEIGHBOURS + CLASS)):
        sensor.hear(6, signals)
        assert sensor.owner.ask("/head-counts/add", {"people": people})[0] == 200
    assert counting_room(history=tmp_path / "h.db").calibrator.standing.assessment.best_limit(-75) == -70
    sensor.owner.lend_session(browser)
    browser.get(sensor.url)
    await_text(browser, "#calibration", "suggest a nearer signal limit")
    click(browser, "#limit-fold summary")
    assert sensor.limit == -75
    click(browser, "#limit-use")
    await_text(browser, "#limit-advice", "suits the head counts")
    assert Site.load(tmp_path / "sniffd.toml", {}).settings.filter.min_rssi_dbm == sensor.limit == -70


@in_a_browser
@pytest.mark.parametrize(("source", "words"), [("radio", "state.folder"), ("simulation", "only shown")])
def test_without_a_state_folder_it_shows_every_limit_and_moves_none(browser, visit, source, words):
    room = counting_room(make_tick(), settings={"filter": {"min_rssi_dbm": -73}}, source=source)
    visit(staff_routes([room]), right=None)
    click(browser, "#limit-fold summary")
    eventually(lambda: texts(browser, "#limits li"))
    click(browser, "#limit details:last-child summary")
    assert texts(browser, "#limits b") == ["50", "55", "60", "65", "70", "12", "75", "80", "85", "128"]
    assert [text.split() for text in texts(browser, ".chosen")] == [["-73", "dBm", "12", "in", "use"]]
    assert words in texts(browser, "#limit-obstacle")[0]
    assert not any(button.is_displayed() for button in browser.find_elements("css selector", "#limit button"))


@pytest.mark.parametrize(
    ("more", "words"), [("[filter]\nmin_rssi_dbm = -75", "sniffd.toml"), (OLD_CALIBRATION, "count of people")]
)
def test_a_limit_that_the_settings_fix_stays(start, more, words):
    sensor = start(more)
    sensor.hear(6, CLASS)
    assert words in sensor.owner.get("/limit.json")["obstacle"]
    assert sensor.owner.ask("/limit/set", {"limit_dbm": -60})[0] == 409
    assert sensor.owner.ask("/settings", {"values": {"filter.min_rssi_dbm": -60}})[0] == 400
    assert (sensor.limit, sensor.room.calibrator.head_counts) == (-75, [])


def test_a_calibration_without_a_limit_is_not_shifted_by_one_from_the_page(start, tmp_path):
    start().owner.ask("/limit/set", {"limit_dbm": -60})
    config = tmp_path / "sniffd.toml"
    assert Site.load(config, {}).settings.filter.min_rssi_dbm == -60
    config.write_text(config.read_text() + OLD_CALIBRATION)
    assert Site.load(config, {}).settings.filter.min_rssi_dbm == -75


def test_a_restored_calibration_without_a_limit_leads_to_the_backup_page(start, tmp_path):
    fixed = {"format_version": 2, "devices": [0, 10], "people": [0, 5]}
    PageSettings(settings={f"calibration.{key}": fixed[key] for key in fixed}).write(tmp_path / "state")
    owner = start().owner
    status, text = owner.ask("/limit/set", {"limit_dbm": -60})
    assert (status, "under Settings, Backup" in text) == (409, True)
    assert owner.ask("/backup/drop-setting", {"name": "calibration"})[0] == 200
    assert PageSettings.read(tmp_path / "state").settings == {}


def test_it_takes_the_right_to_change_settings(start):
    sensor = start()
    sensor.hear(6, CLASS)
    account = {"name": "desk", "password": "several other words", "right": Right.COUNT_HEADS}
    assert sensor.owner.ask("/accounts", account)[0] == 200
    (staff := Visitor(sensor)).sign_in(account["name"], account["password"])
    assert "sign in" in staff.get("/limit.json")["obstacle"]
    assert staff.ask("/limit/set", {"limit_dbm": -60})[0] == 403
    for people, signals in ((0, NEIGHBOURS), (6, NEIGHBOURS + CLASS)):
        sensor.hear(6, signals)
        assert staff.ask("/head-counts/add", {"people": people, "may_move_limit": True})[0] == 200
    assert (sensor.limit, staff.get("/limit.json")["suggested_dbm"]) == (-75, -70)


def test_a_double_tap_shows_what_the_first_did(start):
    sensor = start()
    sensor.hear(6, CLASS)
    first, second = (sensor.owner.ask("/head-counts/add", {"people": 0})[1] for _ in range(2))
    assert first["effects"] == second["effects"] == ["Learned 6 fixed devices, now left out."]
    assert len(second["entries"]) == 1


def test_a_zero_that_is_removed_takes_its_equipment_along_also_after_a_later_head_count(start):
    sensor = start()
    sensor.hear(6, CLASS)
    slip = sensor.owner.ask("/head-counts/add", {"people": 0})[1]["saved"]
    sensor.hear(6, CLASS)
    sensor.owner.ask("/head-counts/add", {"people": 6})
    answer = sensor.owner.ask("/head-counts/remove", {"ids": [slip]})[1]
    assert answer["effects"] == ["Forgot 6 fixed devices that had been taught."]
    assert (round(sensor.room.status().tick.devices), sensor.room.status().tick.occupied) == (6, True)


@pytest.mark.parametrize("action", ["add", "edit"])
def test_a_zero_that_is_corrected_teaches_no_equipment(start, action):
    sensor = start()
    sensor.hear(6, CLASS)
    saved = sensor.owner.ask("/head-counts/add", {"people": 0})[1]["saved"]
    sensor.owner.ask(f"/head-counts/{action}", {"people": 6, "id": saved, "corrects": saved})
    assert [entry.people for entry in sensor.room.calibrator.head_counts] == [6]
    assert (round(sensor.room.status().tick.devices), sensor.room.status().tick.occupied) == (6, True)


def test_a_limit_that_cannot_be_used_is_refused(start):
    sensor = start()
    assert [sensor.owner.ask("/limit/set", {"limit_dbm": each})[0] for each in (70, "far")] == [400, 400]
    assert sensor.limit == -75


def test_each_of_a_hubs_rooms_has_its_own_limit(start, tmp_path):
    (secret := tmp_path / "secret").write_text("a secret that is long enough for this")
    more = f'[mqtt]\nhost = "127.0.0.1"\n[fusion]\nrooms = ["lab", "hall"]\nsecret_file = "{secret}"'
    hub = start(more, name="lab")
    hub.hear(6, NEIGHBOURS + CLASS)
    status, answer = hub.owner.ask("/rooms/lab/limit/set", {"limit_dbm": -65})
    assert (status, answer["limit_dbm"], hub.site.restarting.is_set()) == (200, -65, False)
    assert round(hub.room.status().tick.devices) == 6
    assert hub.owner.get("/rooms/hall/limit.json")["limit_dbm"] == -75


def test_health_sends_an_owner_to_the_page_and_not_to_a_file(start):
    sensor = start()
    sensor.room.counter.note_frames()
    for warning in ("no_signal", "joined_missing", "no_data_frames", "too_many_stations"):
        sensor.room.counter.publish(make_tick(warnings=[warning]))
        text = sensor.owner.get("/status.json?brief")["health"][0]["text"]
        assert ("on the room's page" if warning == "no_signal" else "under Settings") in text
        assert "=" not in text
