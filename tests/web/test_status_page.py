"""The status page in a real Chromium."""

import json
from contextlib import ExitStack

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from sniffd.settings import Settings
from sniffd.tick import SIGNAL_LIMITS_DBM
from sniffd.web.routes import index_route, room_routes
from tests.support.browser import chromium, emulate, texts
from tests.support.frames import START
from tests.support.http_server import serving
from tests.support.program import eventually, http_get, needs
from tests.support.ticks import counting_store, make_tick, show

pytestmark = needs("chromium", "chromedriver")

MARKUP = "<img src=x onerror=\"document.title='run'\"></title>&amp; $script"


def routes_of(store, min_rssi_dbm=-73, **options):
    settings = Settings.model_validate({"filter": {"min_rssi_dbm": min_rssi_dbm}})
    return room_routes(settings, store.status, store.recent_ticks, **options)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Serves the routes, and opens the page."""
    emulate(browser, 1100, 800)
    browser.get_log("browser")
    with ExitStack() as stack:

        def visit(routes, ready="#health li"):
            browser.get(url := stack.enter_context(serving(routes)).url)
            eventually(lambda: texts(browser, ready))
            return url

        yield visit
        browser.get("about:blank")


def visible_text(browser):
    return texts(browser, "body")[0]


def test_it_shows_the_count_and_follows_it(browser, visit):
    url = visit(routes_of(store := counting_store(make_tick())))
    assert texts(browser, "#state, #count, #unit, #range") == [
        "Counting",
        "12",
        "devices",
        "Probably 9 to 18",
    ]
    assert "simulated" not in visible_text(browser).lower()
    show(store, make_tick(60, devices=30, people=1.2))
    eventually(lambda: texts(browser, "#count, #unit") == ["1", "person"])
    fetched = browser.execute_script(
        "return performance.getEntriesByType('resource').map(entry => entry.name)"
    )
    assert set(fetched) == {f"{url}/status.json"}
    assert browser.get_log("browser") == []


def test_its_data_is_beside_it_as_json():
    with serving(routes_of(counting_store(make_tick(), make_tick(60, devices=4)))) as server:
        report = json.loads(http_get(f"{server.url}/status.json")[1])
    assert (report["format_version"], report["problem"], report["latest"]["devices"]) == (1, None, 4)
    assert (report["history"]["time"], report["history"]["devices"]) == ([START, START + 60], [12, 4])


def test_it_says_when_the_room_is_simulated(browser, visit):
    visit(routes_of(counting_store(make_tick()), simulated=True))
    assert "Simulated room" in visible_text(browser)


@pytest.mark.parametrize("in_use", [SIGNAL_LIMITS_DBM[1], -3])
def test_it_lists_every_signal_limit_and_marks_the_one_in_use(browser, visit, in_use):
    visit(routes_of(counting_store(make_tick()), in_use))
    limits = sorted({*SIGNAL_LIMITS_DBM, in_use})
    assert texts(browser, "#limits b") == [str(12 if limit == in_use else -limit) for limit in limits]
    assert [text.split() for text in texts(browser, ".chosen")] == [[str(in_use), "dBm", "12", "in", "use"]]


def test_an_outage_is_a_gap_in_the_day_and_the_past_can_be_read(browser, visit):
    ticks = [
        make_tick(60 * minute, 20 if minute < 1000 else 4) for minute in (*range(900), *range(1000, 1440))
    ]
    visit(routes_of(counting_store(*ticks)))
    assert len(texts(browser, "#chart .line")) == len(texts(browser, "#chart .band")) == 2
    assert texts(browser, "#span, #legend .devices") == ["LAST 24 HOURS", "4 devices"]
    ActionChains(browser).move_to_element(browser.find_element(By.ID, "chart")).perform()
    eventually(lambda: texts(browser, "#legend .devices") == ["20 devices"])


def test_a_problem_takes_the_place_of_the_count(browser, visit):
    visit(routes_of(store := counting_store()))
    assert texts(browser, "#range, #chart text") == [
        "No count: waiting for the first estimate.",
        "No counts yet",
    ]
    show(store, make_tick())
    store.set_capture_problem("wlan1 is gone")
    eventually(lambda: texts(browser, "#state, #range") == ["Not counting", "No count: wlan1 is gone."])
    assert not texts(browser, "#count")[0].isdigit()


def test_an_old_count_goes_when_the_daemon_does_and_returns_with_it(browser, visit):
    visit(routes := routes_of(counting_store(make_tick())))
    report = routes.pop("/status.json")
    eventually(lambda: "does not answer" in texts(browser, "#range")[0])
    assert not texts(browser, "#count")[0].isdigit()
    routes["/status.json"] = report
    eventually(lambda: texts(browser, "#count") == ["12"])


def test_names_stay_text_and_a_room_works_under_a_prefix(browser, visit):
    store = counting_store(make_tick())
    room = routes_of(store, name=MARKUP, read_sniffers=lambda: {MARKUP: "it is silent"})
    visit({"/": index_route(["lab", MARKUP]), **{f"/rooms/lab{path}": room[path] for path in room}}, "li a")
    assert texts(browser, "li a") == ["lab", MARKUP]
    browser.find_element(By.LINK_TEXT, "lab").click()
    eventually(lambda: f"Sniffer {MARKUP}: it is silent." in texts(browser, "#health li"))
    assert (texts(browser, "h1"), texts(browser, "img"), browser.title) == (
        [MARKUP],
        [],
        f"{MARKUP} · sniffd",
    )


def test_it_fits_a_small_phone_and_follows_the_colour_scheme(browser, visit):
    visit(routes_of(counting_store(make_tick(devices=1234, people=1111)), name="w" * 48, simulated=True))
    brightness = {}
    for scheme in ("light", "dark"):
        emulate(browser, 320, 640, scheme)
        eventually(lambda: browser.execute_script("return document.documentElement.scrollWidth") == 320)
        colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = min(map(int, colour[4:-1].split(",")))
    assert brightness["dark"] < 50 < 200 < brightness["light"]
