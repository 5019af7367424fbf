"""A hub's overview, and its page for head counts, in a real Chromium."""

import pytest
from selenium.webdriver.common.by import By

from sniffd.outputs.status import Reception
from tests.support.browser import accessibility_faults, emulate, texts
from tests.support.hub import hub_rooms, hub_routes
from tests.support.program import eventually, http_get, needs
from tests.support.ticks import make_tick

pytestmark = needs("chromium", "chromedriver")

COUNTED, FORMS = "#attention li", ".round [data-room=attic] form:not([hidden])"


def lines(browser, selector):
    return [" ".join(text.split()) for text in texts(browser, selector)]


def test_it_shows_the_building_each_floor_and_each_room_and_says_what_is_missing(browser, visit):
    visit(hub_routes(), COUNTED)
    assert lines(browser, "#building") == [
        "at least 39 people 49% of 80 in the counted rooms Incomplete: no count from Attic. "
        "Devices stand in for people in Maps."
    ]
    assert lines(browser, ".floor") == [
        "Floor 2 33 people 55% of 60",
        "Floor 10 at least 6 devices 30% of 20 in the counted rooms Incomplete: no count from Attic.",
    ]
    assert lines(browser, "[data-room=cafe]") == ["Cafe 25 people Over capacity: 125% of 20"]
    assert lines(browser, COUNTED) == ["Attic: No count: waiting for the first estimate."]
    assert browser.get_log("browser") == []


def test_it_follows_the_rooms_and_no_count_is_not_an_empty_building(browser, visit):
    rooms = hub_rooms()
    server = visit(hub_routes(rooms), COUNTED)
    for room in rooms[:2]:
        room.counter.publish(make_tick(30, people=1))
    eventually(lambda: lines(browser, "#building") == ["35 people 32% of 110"])
    assert lines(browser, COUNTED) == ["Nothing. Every sensor is counting."]
    assert "sniffd_building_people 35.0" in http_get(f"{server.url}/metrics")[1]
    for room in rooms:
        room.reception = Reception("the broker is away")
    eventually(lambda: lines(browser, "#building") == ["\N{EN DASH} No room has a count."])
    assert lines(browser, COUNTED) == ["Maps, Attic, Cafe, Hall: No count: the broker is away."]
    metrics = http_get(f"{server.url}/metrics")[1].splitlines()
    assert [line for line in metrics if line.startswith("sniffd_building")] == [
        "sniffd_building_rooms_missing 4.0"
    ]


def test_head_counts_for_all_rooms_go_in_from_one_page(browser, visit, tmp_path):
    def enter(name, typed):
        browser.find_element(By.ID, f"people-{name}").send_keys(f"{typed}\n")
        return eventually(lambda: lines(browser, f"[data-room={name}] p")[0])

    def saved():
        return {
            room.name: [entry.people for entry in room.calibrator.head_counts]
            for room in rooms
            if room.calibrator.head_counts
        }

    rooms = hub_rooms(tmp_path / "hub.db")
    visit(hub_routes(rooms), COUNTED)
    browser.find_element(By.LINK_TEXT, "Enter head counts").click()
    eventually(lambda: texts(browser, FORMS) and not texts(browser, "form[hidden]"))
    assert enter("cafe", 21) == "Saved: 21 people.Undo"
    assert enter("hall", 0) == "Saved: 0 people.Undo"
    assert enter("maps", 2.5) == "Enter the number of people, as a whole number."
    assert "There is no count now" in texts(browser, "#obstacle-attic")[0]
    assert not browser.find_element(By.ID, "save-attic").is_displayed()
    assert saved() == {"cafe": [21], "hall": [0]}
    assert texts(browser, "#request-cafe")[0].startswith("2 more head counts")
    browser.find_element(By.CSS_SELECTOR, "[data-room=cafe] p button").click()
    eventually(lambda: saved() == {"hall": [0]})


def test_without_a_history_it_says_once_what_to_do(browser, visit):
    visit(hub_routes(), "#obstacle code", path="/head-counts")
    assert texts(browser, "#obstacle")[0].startswith("Head counts need a history.")
    assert texts(browser, "form:not([hidden])") == []


@pytest.mark.parametrize(("path", "ready"), [("", COUNTED), ("/head-counts", FORMS)])
def test_both_fit_a_small_phone(browser, visit, tmp_path, path, ready):
    emulate(browser, 320, 640)
    visit(hub_routes(hub_rooms(tmp_path / "hub.db")), ready, path=path)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320
    assert accessibility_faults(browser) == []
