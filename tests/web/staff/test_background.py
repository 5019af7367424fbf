"""The button "The room is empty now", in a real Chromium."""

import urllib.error
import urllib.request

import pytest
from selenium.webdriver.common.by import By

from sniffd.web.staff.routes import staff_routes
from tests.support.background import PRINTER, hear, room_with_a_printer
from tests.support.browser import texts
from tests.support.http_server import serving
from tests.support.program import eventually, needs


@needs("chromium", "chromedriver")
def test_the_page_says_what_was_learned_and_what_is_left_out(browser, visit):
    room = room_with_a_printer()
    visit(staff_routes([room]), "#details dd")
    browser.find_element(By.CSS_SELECTOR, "#background summary").click()
    browser.find_element(By.ID, "empty-now").click()
    eventually(lambda: "Learned 1 fixed device," in texts(browser, "#taught")[0])
    hear(room, [6], {PRINTER: -50})
    eventually(lambda: {"Free", "1 fixed device"} <= set(texts(browser, "#details dd")))
    browser.find_element(By.ID, "undo-empty").click()
    eventually(lambda: "Forgot 1 fixed device" in texts(browser, "#taught")[0])


@pytest.mark.parametrize("action", ["learn", "undo"])
def test_it_needs_the_right_to_count_heads(action):
    headers = {"Content-Type": "application/json", "X-Forwarded-For": "192.0.2.1"}
    with serving(staff_routes([room_with_a_printer()])) as server, pytest.raises(urllib.error.HTTPError) as e:
        urllib.request.urlopen(urllib.request.Request(f"{server.url}/background/{action}", b"{}", headers))
    with e.value as refusal:
        assert refusal.code == 403
