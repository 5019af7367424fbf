"""The status page in a real Chromium."""

import csv
import threading

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from starlette.responses import HTMLResponse
from starlette.routing import Route

from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.outputs.status import Reception
from sniffd.settings.http import HttpSettings
from sniffd.web.access import Access
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, emulate, tap, texts
from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.http_server import serving
from tests.support.program import eventually, http_get, needs
from tests.support.ticks import counting_room, make_tick, show

pytestmark = needs("chromium", "chromedriver")

MARKUP = "<img src=x onerror=\"document.title='run'\"></title>&amp; $script"


def room_with(*ticks, min_rssi_dbm=-73, **options):
    settings = {"filter": {"min_rssi_dbm": min_rssi_dbm}, "room": {"timezone": "Asia/Tokyo"}}
    return counting_room(*ticks, settings=settings, **options)


def routes_of(room):
    return staff_routes([room])


@pytest.fixture
def full_room(tmp_path):
    """With 40 days of history, whose peak is 20 days ago, and all but one of the head counts for a fit."""
    hours = [hour for hour in range(1, 960) if not 30 < hour < 40]
    ticks = [stored_tick(START - 3600 * hour, 77 if hour == 480 else 10, seconds=3600) for hour in hours]
    path = write_history(tmp_path / "room.db", ticks, head_counts_of(TWO_EACH[:2], START - 86_400))
    tick = make_tick(devices_above=dict.fromkeys(SIGNAL_LIMITS_DBM, 12))
    settings = {"room": {"name": MARKUP, "capacity": 24, "timezone": "UTC", "opening_hours": "Mon-Fri 7-19"}}
    return counting_room(tick, settings=settings, history=path)


def press(browser, selector):
    browser.find_element(By.CSS_SELECTOR, selector).click()


def await_words(browser, selector, words):
    """Chromium puts a narrow space before AM and PM."""
    eventually(lambda: words in " ".join(" ".join(texts(browser, selector)).split()))


def visible_text(browser):
    return texts(browser, "body")[0]


def test_it_shows_the_count_and_follows_it(browser, visit):
    url = visit(routes_of(room := room_with(make_tick()))).url
    assert texts(browser, "#state, #count, #unit, #range") == [
        "Counting",
        "12",
        "devices",
        "Probably 9 to 18",
    ]
    assert "simulated" not in visible_text(browser).lower()
    show(room, make_tick(60, devices=30, people=1.2))
    eventually(lambda: texts(browser, "#count, #unit") == ["1", "person"])
    fetched = browser.execute_script(
        "return performance.getEntriesByType('resource').map(entry => entry.name)"
    )
    assert all(name.startswith(f"{url}/") for name in fetched)
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(("source", "words"), [("simulation", "Simulated room"), ("recording", "not live")])
def test_it_says_when_the_room_is_not_real_or_not_live(browser, visit, source, words):
    visit(routes_of(room_with(make_tick(), source=source)))
    assert words in texts(browser, "header")[0]
    assert "radio" not in visible_text(browser)


def test_an_outage_is_marked_and_any_time_can_be_read_by_mouse_keyboard_and_touch(browser, visit):
    minutes = (*range(900), *range(1000, 1440))
    ticks = (make_tick(60 * minute, 31 if minute == 60 else 20 if minute < 1000 else 4) for minute in minutes)
    visit(routes_of(room_with(*ticks)))
    assert [len(texts(browser, f"#chart .{name}")) for name in ("line", "band", "gap", "peak")] == [
        2,
        2,
        1,
        1,
    ]
    await_words(browser, "#summary", "Peak: 31 devices, on Fri, Jan 15, 6:00 PM.")
    await_words(browser, "#summary", "No count from Sat, Jan 16, 8:00 AM to Sat, Jan 16, 9:40 AM.")
    assert texts(browser, "#legend .devices") == ["4 devices"]

    chart, slider = (browser.find_element(By.ID, name) for name in ("chart", "time"))
    slider.send_keys(Keys.HOME, *[Keys.RIGHT] * 60)
    assert slider.get_attribute("aria-valuetext").endswith("PM, 31 devices")
    ActionChains(browser).move_to_element(chart).perform()
    await_words(browser, "#legend", "20 devices")
    ActionChains(browser).move_to_element(browser.find_element(By.TAG_NAME, "h1")).perform()
    await_words(browser, "#legend", "4 devices")
    finger = {"x": chart.rect["x"] + 0.67 * chart.rect["width"], "y": chart.rect["y"] + 50}
    for kind, points in (("touchStart", [finger]), ("touchEnd", [])):
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    await_words(browser, "#legend", "no count")


def test_a_week_a_month_and_the_time_before_can_be_seen_and_reported(browser, visit, full_room):
    visit(routes_of(full_room))
    await_words(browser, "#details", "Occupied Capacity of 24 50% full Opening hours Open")
    press(browser, "[data-span=week]")
    await_words(browser, "#summary", "No count from Wed, Jan 13, 5:00 PM to Thu, Jan 14, 2:00 AM.")
    press(browser, "[data-span=month]")
    await_words(browser, "#summary", "Peak: 77 devices, on Sat, Dec 26")
    press(browser, "#earlier")
    await_words(browser, "#summary", "Peak: 10 devices")
    press(browser, "#last-month")
    await_words(browser, ".note", "2026-12-01 to 2026-12-31")
    assert (texts(browser, "h2"), texts(browser, "img, script")) == ([MARKUP], [])
    assert texts(browser, ".week tbody th") == ["Mon", "Tue", "Wed", "Thu", "Fri"]
    assert texts(browser, ".week td") == ["10"] * 5 * 12
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_coming_back_from_a_report_keeps_the_time_shown(browser, visit, full_room):
    emulate(browser, 360, 740)
    visit(routes_of(full_room))
    tap(browser, "[data-span=week]")
    await_words(browser, "#span", "Fri, Jan 8")
    tap(browser, "#earlier")
    await_words(browser, "#span", "Fri, Jan 1,")
    # A page that listens for this is loaded anew, as on a phone that is short of memory.
    browser.execute_script("addEventListener('unload', () => {})")
    tap(browser, "#report")
    await_words(browser, "h1", "OCCUPANCY REPORT")
    browser.back()
    await_words(browser, "#span", "Fri, Jan 1,")
    assert texts(browser, "[aria-pressed=true]") == ["Week"]


@pytest.mark.parametrize(("span", "hours_ago"), [("week", 130), ("day", 3)])
def test_closed_hours_are_marked_and_the_download_is_what_was_shown(
    browser, visit, tmp_path, span, hours_ago
):
    ticks = [stored_tick(START - 3600 * hour, 32 if hour == hours_ago else 9, 3600) for hour in range(1, 200)]
    settings = {"room": {"timezone": "UTC", "opening_hours": "Mon-Wed 9-17", "capacity": 9}}
    path = write_history(tmp_path / "room.db", ticks)
    emulate(browser, 360, 740)
    visit(routes_of(counting_room(make_tick(), settings=settings, history=path)))
    tap(browser, f"[data-span={span}]")
    await_words(browser, "#summary", "Peak: 32 devices")
    assert texts(browser, "#marks span") == ["Capacity of 9", "Closed"]
    assert len(texts(browser, "#chart .closed")) == (4 if span == "week" else 1)
    download, report = (browser.find_element(By.ID, name).get_attribute("href") for name in ("csv", "report"))
    rows = csv.DictReader(http_get(download)[1].splitlines())
    assert (max(float(row["devices_peak"]) for row in rows), http_get(report)[0]) == (32, 200)
    chart, marks = (browser.find_element(By.ID, name).rect for name in ("chart", "marks"))
    assert marks["y"] >= chart["y"] + chart["height"]


def test_a_new_site_offers_no_report_on_last_month(browser, visit, tmp_path):
    visit(routes_of(room_with(make_tick(), history=write_history(tmp_path / "room.db"))), "#chart .line")
    assert not browser.find_element(By.ID, "last-month").is_displayed()


def test_any_period_can_be_reported_and_fits_a_phone(browser, visit, full_room):
    emulate(browser, 320, 740)
    full_room.settings = full_room.settings.changed(room={"opening_hours": ()})
    visit(routes_of(full_room))
    tap(browser, "#period summary")
    for name, value in (("from", "2026-12-21"), ("to", "2027-01-03"), ("by", "week")):
        browser.execute_script(
            "document.getElementsByName(arguments[0])[0].value = arguments[1]", name, value
        )
    tap(browser, "#period-report")
    await_words(browser, ".note", "2026-12-21 to 2027-01-03")
    assert texts(browser, ".summed tbody th") == ["Mon 2026-12-21", "Mon 2026-12-28", "All"]
    assert (len(texts(browser, ".week td")), texts(browser, ".week .over")) == (7 * 24, ["44"])
    ends = "return [...document.querySelectorAll('td, th, svg')].map((e) => e.getBoundingClientRect().right)"
    assert max(browser.execute_script(ends)) <= 320


def test_a_head_count_is_entered_and_removed_on_a_phone(browser, visit, full_room):
    emulate(browser, 360, 740)
    visit(routes_of(full_room), "#entries li")
    browser.find_element(By.ID, "people").send_keys("6", Keys.ENTER)
    await_words(browser, "#calibration", "Calibrated")
    await_words(browser, "#entries li:first-child", "6 people, 12 devices with data frames Fri 15 Jan, 08:00")
    press(browser, "#entries button")
    await_words(browser, "#outcome", "Removed: 6 people")
    press(browser, "#remove-all")
    browser.switch_to.alert.accept()
    eventually(lambda: not full_room.calibrator.head_counts)


def test_another_sites_page_cannot_post_or_frame_the_form(browser, visit, full_room):
    with serving(routes_of(full_room)) as server:
        page = f'<p>Elsewhere</p><iframe src="{server.url}"></iframe>'.encode()
        visit([Route("/", HTMLResponse(page))], "p", right=None)
        for options in ({"mode": "no-cors"}, {"headers": {"Content-Type": "application/json"}}):
            script = "fetch(arguments[0], arguments[1]).catch(() => {}).then(() => arguments[2]())"
            request = {"method": "POST", "body": '{"people": 1}', **options}
            browser.execute_async_script(script, f"{server.url}/head-counts/add", request)
        browser.switch_to.frame(0)
        await_words(browser, "#obstacle", "on its own")
        assert not browser.find_element(By.ID, "people").is_displayed()
        browser.switch_to.default_content()
    assert len(full_room.calibrator.head_counts) == 2


def test_a_problem_takes_the_place_of_the_count(browser, visit):
    visit(routes_of(room := room_with()))
    press(browser, "#limit-fold summary")
    await_words(browser, "#limit-now", "There is no count now.")
    assert texts(browser, "#range, #chart text") == [
        "No count: waiting for the first estimate.",
        "No counts in this time",
    ]
    show(room, make_tick())
    room.reception = Reception("run `rfkill unblock`")
    eventually(lambda: texts(browser, "#state, #range") == ["Not counting", "No count: run rfkill unblock."])
    assert texts(browser, "#range code, #health code") == ["rfkill unblock"] * 2
    assert not texts(browser, "#count")[0].isdigit()


def test_an_old_count_goes_when_the_daemon_does_and_returns_with_it(browser, visit):
    visit(routes_of(room := room_with(make_tick())))
    room.status = lambda: 1 / 0
    eventually(lambda: "does not answer" in texts(browser, "#range")[0])
    assert not texts(browser, "#count")[0].isdigit()
    del room.status
    eventually(lambda: texts(browser, "#count") == ["12"])


def test_selected_text_survives_an_update(browser, visit):
    visit(routes_of(room := room_with(make_tick(warnings=["frames_damaged"]))))
    browser.execute_script("getSelection().selectAllChildren(document.querySelector('#health li span'))")
    show(room, make_tick(60, devices=30, warnings=["frames_damaged"]))
    await_words(browser, "#count", "30")
    assert "Move the adapter" in browser.execute_script("return getSelection().toString()")


def test_on_coming_back_to_the_tab_an_old_count_shows_its_age_until_a_fresh_one_comes(browser, visit):
    visit(routes_of(room := room_with(make_tick())))
    released, status = threading.Event(), room.status
    browser.execute_script("Object.defineProperty(document, 'hidden', { value: true, writable: true })")
    room.status = lambda: released.wait(30) and status()
    show(room, make_tick(60, devices=30))
    age = browser.execute_script("""
        const now = Date.now;
        Date.now = () => now() + 600_000;
        document.hidden = false;
        document.dispatchEvent(new Event("visibilitychange"));
        return document.getElementById("age").innerText""")
    assert age.startswith("As of 10 minutes ago")
    released.set()
    eventually(lambda: texts(browser, "#age, #count") == ["", "30"])


def test_it_asks_to_sign_in_when_the_password_has_changed(browser, visit, tmp_path):
    login = {"username": "ann", "password_file": tmp_path / "password"}
    login["password_file"].write_text("old")
    server = visit(routes_of(room_with(make_tick())), login="ann:old@", right=None, **login)
    assert texts(browser, "#count") == ["12"]
    login["password_file"].write_text("new")
    vars(server.access).update(vars(Access(HttpSettings(**login))))
    await_words(browser, "header", "Signed out Sign in again")
    assert "does not answer" not in visible_text(browser)


def fused_routes():
    settings = {"room": {"name": MARKUP, "capacity": 24}}
    lab = counting_room(make_tick(people=8), settings=settings, source="sniffers", name="lab")
    lab.reception = Reception(sniffers={MARKUP: "it is silent"})
    return staff_routes([lab, counting_room(source="sniffers", name="hall")])


def test_the_fuser_shows_every_room_and_each_links_back_and_names_stay_text(browser, visit):
    visit(fused_routes(), ".findings li")
    lab, hall = (" ".join(text.split()) for text in texts(browser, "[data-room]"))
    assert lab == f"{MARKUP} 8 people 33% of 24 Needs attention"
    assert hall == "hall \N{EN DASH} No count"
    assert texts(browser, "#attention li") == [
        "hall: No count: waiting for the first estimate.",
        f"{MARKUP}: Sensor {MARKUP}: it is silent.",
    ]
    press(browser, "[data-room=lab] a")
    eventually(lambda: f"Sensor {MARKUP}: it is silent." in texts(browser, "#health li"))
    assert (texts(browser, "h1"), texts(browser, "img")) == ([MARKUP], [])
    assert browser.title == f"{MARKUP} · sniffd"
    assert "radio" not in visible_text(browser)
    press(browser, "nav a")
    eventually(lambda: texts(browser, "h1") == ["Rooms"])


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (1100, "dark")])
def test_the_accessibility_checker_finds_nothing(browser, visit, full_room, width, scheme):
    emulate(browser, width, 800, scheme)
    for routes, path, ready in (
        (routes_of(full_room), "", "main:has(#chart .line):has(#entries li)"),
        (routes_of(full_room), "/report.html", "table"),
        (routes_of(room_with()), "", "#chart text"),
        (fused_routes(), "", ".findings li"),
    ):
        visit(routes, ready, path=path)
        assert browser.execute_script("return document.documentElement.scrollWidth") == width
        assert accessibility_faults(browser) == []


def test_it_fits_a_small_phone_and_follows_the_colour_scheme(browser, visit):
    room = room_with(make_tick(devices=1234, people=1111), name="w" * 48, source="simulation")
    visit(routes_of(room), path=f"/rooms/{room.name}")
    brightness = {}
    for scheme in ("light", "dark"):
        emulate(browser, 320, 640, scheme)
        eventually(lambda: browser.execute_script("return document.documentElement.scrollWidth") == 320)
        colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = min(map(int, colour[4:-1].split(",")))
    assert brightness["dark"] < 50 < 200 < brightness["light"]
