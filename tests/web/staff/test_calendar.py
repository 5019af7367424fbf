"""A hub's past on its page: what reports use, how it is corrected, and how it is asked for."""

import csv
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from selenium.webdriver.common.by import By

from sniffd.calibration.head_counts import read_head_counts
from sniffd.daemon.room import Room
from sniffd.daemon.room.saving import history_chores
from sniffd.daemon.site import Site
from sniffd.history.file import open_history
from sniffd.outputs.status import Reception
from sniffd.web.staff import reports
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, texts
from tests.support.history import FakeClock, stored_tick
from tests.support.http_server import serving, serving_as_installed
from tests.support.hub import hub_settings
from tests.support.program import eventually, http_get, needs
from tests.support.ticks import counting_room, make_tick

MONDAY, DAY = 1_740_960_000, 86_400  # 2025-03-03
FORTNIGHT = "from=2025-03-03&to=2025-03-16"


class Hub:
    """The lab had 10 devices for a week, and then 20. The hall had three times as many."""

    def __init__(self, folder, clock):
        self.clock, self.folder = clock, folder / "state"
        self.config = hub_settings(folder, f'state.folder = "{self.folder}"\nroom.timezone = "UTC"')
        for name, devices in ("lab", 10), ("hall", 30):
            with open_history(folder / "building.db", name, write=True) as history:
                history.add(
                    stored_tick(MONDAY + 3600 * at, devices * (1 + at // 168), 3600) for at in range(336)
                )

    def routes(self, *names):
        site = Site.load(self.config, {"fusion.rooms": list(names or ("lab", "hall"))}, is_hub=True)
        site.rooms = [
            Room(own, "sniffers", Reception, own.history.file, name) for name, own in site.by_room().items()
        ]
        for step in history_chores(site.rooms)[0].at_start:
            step()
        self.rooms = site.rooms
        return staff_routes(site.rooms, site=site)

    @contextmanager
    def running(self, *names):
        self.clock.run(DAY)
        with serving_as_installed(self.routes(*names), self.folder) as server:
            self.user = server.user
            yield server.user
        for room in self.rooms:
            room.save()

    def rows(self, query=""):
        return list(csv.DictReader(self.user.get(f"/report.csv?{FORTNIGHT}&by=month&{query}").splitlines()))

    def figures(self, column):
        return {row["room"]: float(row[column] or "nan") for row in self.rows()}

    def key(self, setting, at=-1, room=0):
        with (own := self.rooms[room]).store.reading() as history:
            return own.counts(history).calendar.entries_of(setting)[at].key


@pytest.fixture
def hub(tmp_path, monkeypatch):
    return Hub(tmp_path, FakeClock(monkeypatch, MONDAY + 20 * DAY))


def test_rooms_that_come_and_go_leave_the_past_as_it_was(hub):
    with hub.running():
        before = hub.rows()
    for names in ("lab", "hall", "new"), ("new", "lab"), ("hall",):
        with hub.running(*names):
            assert hub.rows() == before
    assert [(row["room"], row["coverage"]) for row in before][-1] == ("All rooms", "1.0")


def test_a_rule_holds_from_today_or_also_for_the_past(hub):
    def set_capacity(prefix, value, also_for_the_past):
        rule = {"setting": "capacity", "value": value, "also_for_the_past": also_for_the_past}
        return hub.user.ask(f"{prefix}/calendar/rule", rule)

    with hub.running():
        set_capacity("/rooms/hall", "50", True)
        set_capacity("", "15", True)
        assert hub.figures("hours_over_capacity") == {"lab": 168, "hall": 168, "All rooms": 168}
        assert list(set_capacity("", "many", True)[1]["errors"]) == ["value"]
    with hub.running():
        set_capacity("", "25", False)
    with hub.running() as owner:
        assert (hub.figures("hours_over_capacity")["lab"], hub.rooms[0].settings.room.capacity) == (168, 25)
        owner.ask("/calendar/correct", {"key": hub.key("capacity"), "value": "25", "since": "2025-03-16"})
        assert hub.figures("hours_over_capacity")["lab"] == 144
        owner.ask("/calendar/correct", {"key": hub.key("capacity", 0), "value": "5"})
        assert owner.ask("/calendar/correct", {"key": hub.key("capacity"), "remove": True})[0] == 400
    with hub.running():
        assert hub.figures("hours_over_capacity") == {"lab": 312, "hall": 168, "All rooms": 168}


def test_a_rooms_empty_hours_are_shown_as_the_buildings(hub):
    with hub.running() as owner:
        owner.ask("/settings", {"values": {"room.opening_hours": ["Mon-Fri 8-18"]}})
        pages = [owner.get(f"{prefix}/calendar") for prefix in ("/rooms/lab", "")]
    assert ['placeholder="Mon-Fri 8-18"' in page for page in pages] == [True, False]


def test_closed_days_are_corrected_whether_or_not_the_settings_still_list_them(hub):
    hub.clock.now = MONDAY - 2 * DAY
    with hub.running() as owner:
        owner.ask("/settings", {"values": {"room.closed": ["2025-03-03 to 2025-03-16"]}})
    hub.clock.run(30 * DAY)
    with hub.running() as owner:
        assert "correct the calendar" in owner.ask(f"/report.csv?{FORTNIGHT}")[1]
        correction = {"key": hub.key("closed"), "value": "2025-03-03 to 2025-03-09"}
        assert "the building's" in owner.ask("/rooms/lab/calendar/correct", correction)[1]
        owner.ask("/calendar/correct", correction)
        assert hub.rooms[1].settings.room.closed == ("2025-03-03 to 2025-03-09",)
        owner.ask("/settings", {"values": {"room.closed": None}})
    with hub.running() as owner:
        assert hub.figures("devices_mean") == {"lab": 20, "hall": 60, "All rooms": 80}
        owner.ask("/rooms/lab/calendar/correct", {"key": hub.key("closed"), "remove": True})
    with hub.running():
        assert hub.figures("devices_mean") == {"lab": 15, "hall": 60, "All rooms": 45}


def test_data_comes_out_by_room_as_json_and_as_a_sheet_that_is_read_back(hub, tmp_path):
    with hub.running() as owner:
        assert [(row["room"], row["person_hours"]) for row in hub.rows("room=LAB")] == [("lab", "5040.0")]
        assert owner.ask("/report.csv?room=x") == (400, "there is no room x; choose from lab, hall\n")
        rooms = owner.get("/report.json?from=2025-03-04&to=2025-03-04&by=quarter")["rooms"]
        assert [(room["room"], len(room["rows"])) for room in rooms] == [("lab", 96), ("hall", 96)]
        owner.ask("/rooms/hall/head-counts/add", {"people": 9, "time": "2025-03-04 10:00"})
        (sheet := tmp_path / "sheet.csv").write_text(owner.get("/head-counts.csv"))
    assert sheet.read_text() == "time,people,room\n2025-03-04T10:00:00+00:00,9,hall\n"
    assert [count[:2] for count in read_head_counts(sheet)] == [(MONDAY + 34 * 3600, 9)]


def test_rooms_in_different_zones_get_a_report_without_a_total(hub):
    with hub.running() as owner:
        hub.rooms[0].change_settings(hub.rooms[0].settings.changed(room={"timezone": "Asia/Tokyo"}))
        assert [row["room"] for row in hub.rows()] == ["lab", "hall"]
        assert "have no total" in owner.get(f"/report.html?{FORTNIGHT}")


def test_reports_are_made_one_at_a_time_and_only_for_a_reader_who_waits(monkeypatch):
    make_report, started, working = reports.make_report, [], threading.Lock()

    def slowly(rooms, query, now, checkpoint):
        assert working.acquire(blocking=False)
        started.append(query.by)
        try:
            while query.by == "hour":
                checkpoint()
                time.sleep(0.01)
            return make_report(rooms, query, now)
        finally:
            working.release()

    def ask(by):
        link = socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
        link.sendall(f"GET /report.csv?by={by} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        return link

    monkeypatch.setattr(reports, "make_report", slowly)
    with serving(staff_routes([counting_room(make_tick())])) as server:
        with ask("hour"):
            eventually(lambda: started)
            with ask("week"):
                assert http_get(f"{server.url}/status.json")[0] == 200
            assert http_get(f"{server.url}/status.json")[0] == 200
        assert http_get(f"{server.url}/report.csv")[0] == 200
    assert started == ["hour", "day"]


@needs("chromium", "chromedriver")
def test_the_reports_form_leads_to_the_calendar_where_a_slip_is_corrected(hub, browser, visit):
    def press(within, name):
        browser.find_element(
            By.XPATH, f"//*[@id='{within}']//*[self::button or self::summary][starts-with(., '{name}')]"
        ).click()

    def type_into(field, text):
        (found := browser.find_element(By.ID, field)).clear()
        found.send_keys(text)

    hub.clock.synchronised = False
    hub.user = visit(hub.routes(), "#clock strong", state_folder=hub.folder).user
    assert "sniffd's clock says Mar 2" in texts(browser, "#clock")[0]
    press("period", "A report")
    browser.find_element(By.PARTIAL_LINK_TEXT, "hours and closed days").click()
    type_into("opening_hours-new", "soon")
    press("opening_hours", "From today")
    eventually(lambda: "no day of the week" in texts(browser, "#opening_hours-new-error")[0])
    type_into("opening_hours-new", "09:00-17:00")
    eventually(lambda: texts(browser, "#opening_hours-new-week dd") == ["09:00 to 17:00"] * 7)
    press("opening_hours", "From today")
    eventually(lambda: texts(browser, ".outcome.good") == ["Saved."])
    assert texts(browser, "#opening_hours summary") == [
        "Since 23 Mar 2025: 09:00-17:00",
        "Until 22 Mar 2025: open day and night",
    ]
    press("opening_hours", "Until")
    assert (hub.figures("hours_occupied")["lab"], accessibility_faults(browser)) == (336, [])
    type_into("opening_hours2", "10:00-12:00\ue004\ue007")
    eventually(lambda: "Until 22 Mar 2025: 10:00-12:00" in texts(browser, "#opening_hours summary"))
    assert hub.figures("hours_occupied")["lab"] == 28
