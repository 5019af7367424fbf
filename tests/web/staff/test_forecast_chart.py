"""The chart's continuation into the forecast, in a real Chromium."""

import re

from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from sniffd.web.staff.routes import staff_routes
from tests.support.browser import texts
from tests.support.program import needs
from tests.support.regular_room import regular_room

pytestmark = needs("chromium", "chromedriver")


def test_the_chart_goes_on_into_the_forecast_and_says_how_far_off_it_was(browser, visit, tmp_path):
    room = regular_room(tmp_path / "lab.db")
    visit(staff_routes([room]))
    past, ahead = (
        browser.find_element(By.CSS_SELECTOR, f"#chart .line{kind}").rect
        for kind in (":not(.forecast)", ".forecast")
    )
    assert past["x"] + past["width"] <= ahead["x"] + 2
    assert ahead["width"] > 50
    assert "Forecast" in texts(browser, "#marks span")
    assert re.search(r"forecasts: [\d.]+ devices \(\d+%\) an hour ahead", texts(browser, "#summary")[0])
    assert "expected" not in texts(browser, "#legend")[0]

    slider = browser.find_element(By.ID, "time")
    slider.send_keys(Keys.RIGHT * 4)
    assert re.search(
        r"11:00.*, 2\d devices expected, probably \d+ to \d+$", slider.get_attribute("aria-valuetext")
    )
    slider.send_keys(Keys.END)
    assert slider.get_attribute("aria-valuetext").endswith("no forecast, closed")
    assert browser.get_log("browser") == []
