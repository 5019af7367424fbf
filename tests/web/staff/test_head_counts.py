"""Head counts on a phone: a real Chromium, with touch."""

import time

import pytest
from selenium.webdriver.common.by import By

from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.outputs.status import Reception
from sniffd.web.staff.overview import round_sections
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, await_text, emulate, texts
from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.hub import hub_rooms
from tests.support.observations import said
from tests.support.program import eventually, needs
from tests.support.ticks import counting_room, make_tick

pytestmark = needs("chromium", "chromedriver")

SAVE = "#head-count button"


def as_phone(browser):
    emulate(browser, 360, 640)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    return browser


@pytest.fixture
def phone(browser, visit):
    return as_phone(browser)


@pytest.fixture
def room(phone, visit, tmp_path):
    """It is calibrated, hears 20 devices, and is open on the phone."""
    earlier = stored_tick(START - 3600, 14)
    path = write_history(tmp_path / "room.db", [earlier], head_counts_of(TWO_EACH, START - 86_400))
    above = dict.fromkeys(SIGNAL_LIMITS_DBM, 20)
    tick = make_tick(devices=20, devices_above=above, probing_above=above, joined_above=None)
    room = counting_room(tick, settings={"room": {"timezone": "UTC"}}, history=path)
    visit(staff_routes([room]), "main:has(#chart text):has(#entries li)")
    return room


def touch(phone, selector, times=1):
    """Further taps land on the same spot, half a second apart."""
    finger = phone.execute_script(
        """const target = document.querySelector(arguments[0]);
        target.scrollIntoView({ block: "end" });
        const { x, y, width, height } = target.getBoundingClientRect();
        return { x: x + width / 2, y: y + height / 2 };""",
        selector,
    )
    for _ in range(times):
        for kind, points in (("touchStart", [finger]), ("touchEnd", [])):
            phone.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        time.sleep(0.5 * (times > 1))


def save(phone, people, times=1):
    phone.find_element(By.ID, "people").send_keys(str(people))
    touch(phone, SAVE, times)


def await_outcome(phone, words):
    eventually(lambda: words in texts(phone, "#outcome")[0])
    box = phone.execute_script("return document.getElementById('outcome').getBoundingClientRect()")
    assert 0 <= box["top"] < box["bottom"] <= 641


def pause_between_taps():
    """The page takes a tap on the spot of the last one for a slip, if it follows at once."""
    time.sleep(1.6)


def added(room):
    return [entry.people for entry in room.calibrator.head_counts if entry.id > len(TWO_EACH)]


def test_two_taps_on_save_store_one_entry_and_say_so_in_view(phone, room):
    save(phone, 10, times=2)
    await_outcome(phone, "Saved: 10 people.")
    assert added(room) == [10]


def test_saving_again_after_a_lost_reply_stores_one_entry(phone, room):
    phone.execute_script("""
        const send = window.fetch;
        let lost = false;
        window.fetch = async (url, options) => {
          if (lost && options.method === "GET") throw new TypeError();
          const reply = await send(url, options);
          if (options.method === "GET" || lost) return reply;
          lost = true;
          throw new TypeError();
        };""")
    save(phone, 10)
    eventually(
        lambda: "does not answer" in texts(phone, "#outcome")[0] and texts(phone, "#state") == ["No answer"]
    )
    room.counter.publish(make_tick(120))
    touch(phone, SAVE)
    await_outcome(phone, "Saved: 10 people.")
    assert added(room) == [10]


def test_a_slip_is_queried_and_marked_and_its_correction_replaces_it(phone, room):
    before = room.calibrator.calibration
    save(phone, 100)
    await_outcome(phone, "That is odd for 20 devices")
    assert texts(phone, "#entries em") == ["Odd for what sniffd heard"]
    assert said(room.calibrator.calibration, 20).people == pytest.approx(said(before, 20).people, abs=1)
    save(phone, 10)
    await_outcome(phone, "Saved: 10 people, in place of 100.")
    assert (added(room), texts(phone, "#entries em")) == ([10], [])


def test_an_odd_count_can_be_confirmed(phone, room):
    save(phone, 45)
    await_outcome(phone, "It is right")
    touch(phone, "#outcome button")
    await_outcome(phone, "Confirmed: 45 people.")
    assert (room.calibrator.head_counts[-1].confirmed, room.calibrator.calibration is None) == (True, False)


def test_two_taps_on_remove_take_one_entry_and_undo_brings_it_back(phone, room):
    before = room.calibrator.head_counts
    touch(phone, "#entries [name=remove]", times=2)
    await_outcome(phone, "Removed: 10 people")
    assert room.calibrator.head_counts == before[:-1]
    pause_between_taps()
    touch(phone, "#outcome button")
    await_outcome(phone, "Restored.")
    assert room.calibrator.head_counts == before


def test_an_entry_is_edited(phone, room):
    before = room.calibrator.head_counts[-1]
    touch(phone, "#entries [name=edit]")
    eventually(lambda: texts(phone, "#question") == ["How many people were here on Thu 14 Jan, 13:30?"])
    save(phone, 11)
    await_outcome(phone, "Saved: 11 people.")
    assert room.calibrator.head_counts[len(TWO_EACH) - 1 :] == [before._replace(people=11)]


def test_a_past_count_gets_the_tick_of_its_time(phone, room):
    touch(phone, "#past summary")
    set_time = "document.getElementById('counted-at').value = arguments[0]"
    phone.execute_script(set_time, "2027-01-15T05:00")
    save(phone, 7)
    await_outcome(phone, "no count at that time")
    phone.execute_script(set_time, "2027-01-15T07:00")
    touch(phone, SAVE)
    await_outcome(phone, "Saved: 7 people.")
    assert (room.calibrator.head_counts[-1].tick.time, room.calibrator.head_counts[-1].tick.devices) == (
        START - 3600,
        14,
    )


def test_a_silent_room_offers_no_save_until_the_count_is_back(phone, room):
    room.reception = Reception("wlan1 is gone")
    save(phone, 10)
    await_outcome(phone, "wlan1 is gone")
    eventually(lambda: "wlan1 is gone" in texts(phone, "#obstacle")[0])
    assert not phone.find_element(By.ID, "save").is_displayed()
    room.reception = Reception()
    eventually(lambda: "ready again" in texts(phone, "#outcome")[0])
    touch(phone, SAVE)
    await_outcome(phone, "Saved: 10 people.")
    assert "The last ten head counts: off by" in texts(phone, "#calibration")[0]


def test_the_round_puts_rooms_in_need_first_and_takes_corrections(phone, visit, tmp_path):
    def room_of(name, devices):
        path = write_history(
            tmp_path / "hub.db", head_counts=head_counts_of(TWO_EACH, START - 6 * 3600), room=name
        )
        above = dict.fromkeys(SIGNAL_LIMITS_DBM, devices)
        tick = make_tick(devices=devices, devices_above=above, probing_above=above, joined_above=None)
        return counting_room(tick, history=path, name=name)

    attic, hall, silent = rooms = [room_of("attic", 20), room_of("hall", 100), room_of("silent", 0)]
    silent.reception = Reception("no sensor is heard")
    visit(staff_routes(rooms), "#obstacle-silent:not(:empty)", path="/head-counts")
    assert texts(phone, ".head-counts label") == [each.status().title for each in (hall, attic, silent)]
    assert "fuller than any count so far" in texts(phone, "#request-hall")[0]
    assert not phone.find_element(By.ID, "save-silent").is_displayed()

    for people in (61, 46):  # neither is odd for 100 devices
        phone.find_element(By.ID, "people-hall").send_keys(f"{people}\n")
        await_text(phone, "#outcome-hall", f"Saved: {people} people")
    assert texts(phone, "#entries-hall b") == ["46 people", "10 people", "8 people"]
    touch(phone, "#entries-hall li:nth-child(2) [name=edit]")
    phone.find_element(By.ID, "people-hall").send_keys("11\n")
    await_text(phone, "#outcome-hall", "Saved: 11 people.")
    assert [entry.people for entry in hall.calibrator.head_counts[-3:]] == [8, 11, 46]
    assert phone.execute_script("return document.documentElement.scrollWidth") == 360
    assert accessibility_faults(phone) == []


def test_the_round_of_a_new_building_goes_floor_by_floor(tmp_path):
    parts = round_sections(hub_rooms(tmp_path / "hub.db"))
    assert [(heading, [room.name for room in total.rooms]) for heading, total in parts] == [
        ("Count these first", ["cafe", "hall", "maps"]),
        ("Floor 10", ["attic"]),
    ]


def test_the_card_is_accessible_with_all_its_parts_on_show(phone, room):
    save(phone, 100)
    await_outcome(phone, "It is right")
    touch(phone, "#past summary")
    assert phone.execute_script("return document.documentElement.scrollWidth") == 360
    assert accessibility_faults(phone) == []


def test_no_error_stays_after_the_live_daemon_restarts(phone, owner):
    daemon = owner.daemon
    owner.lend_session(phone)
    phone.get(daemon.url)
    eventually(lambda: texts(phone, "#count") == ["0"] and texts(phone, "#request")[0])
    daemon.stop()
    save(phone, 3)
    eventually(lambda: "does not answer" in texts(phone, "#outcome")[0])
    daemon.start()
    eventually(lambda: texts(phone, "#count") == ["0"] and "does not answer" not in texts(phone, "body")[0])
    touch(phone, SAVE)
    await_outcome(phone, "Saved: 3 people.")
    assert len(texts(phone, "#entries li")) == 1
