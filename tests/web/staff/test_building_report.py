"""A hub's report in a real Chromium."""

import base64
import re

import pytest

from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, emulate, texts
from tests.support.frames import START
from tests.support.history import stored_tick, write_history
from tests.support.program import needs
from tests.support.ticks import counting_room

pytestmark = needs("chromium", "chromedriver")

QUERY = "/report.html?from=2026-12-14&to=2027-01-10"


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """Twelve rooms for ten people. Room N holds N from Monday 2026-12-14 on, and held half of that before."""
    path, rooms = tmp_path_factory.mktemp("hub") / "hub.db", []
    for number in range(1, 13):
        hours = range(1, 24 * 61) if number != 5 else ()
        counts = {START - 3600 * hour: number if hour <= 32 * 24 + 8 else number / 2 for hour in hours}
        ticks = [stored_tick(time, 99, 3600, people=count) for time, count in counts.items()]
        write_history(path, ticks, room=f"r{number}")
        room = {"name": f"<b>{number}", "floor": number % 3, "capacity": 10, "timezone": "UTC"}
        rooms.append(
            counting_room(settings={"room": room}, history=path, name=f"r{number}", source="recording")
        )
    return staff_routes(rooms)


def test_the_summary_answers_and_floors_and_rooms_follow(browser, visit, hub):
    visit(hub, "table", path=QUERY)
    summary = " ".join(texts(browser, "#summary")[0].split())
    for words in (
        "USE 49,056 person-hours",
        "MEAN USE 73.0 people 66% of capacity",
        "BUSIEST ROOMS <b>12 (120% full), <b>11 (110% full), <b>10 (100% full).",
        "LEAST USED ROOMS <b>1 (10% full)",
        "<b>11 for 672 hours, <b>12 for 672 hours.",
        "The mean is 100% above that from 2026-11-16 to 2026-12-13",
        "92% of the open time has a count",
        "Counts of <b>5 are missing from 14 Dec to 10 Jan.",
    ):
        assert words in summary
    assert texts(browser, "#floors h3") == ["Floor 0", "Floor 1", "Floor 2"]
    assert (len(texts(browser, "#rooms .week")), len(texts(browser, "#rooms .over"))) == (11, 2 * 7 * 24)


def test_the_summary_fits_one_page_of_a4(browser, visit, hub):
    def pages():
        pdf = base64.b64decode(
            browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]
        )
        return [round(float(width)) for width in re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)]

    visit(hub, "table", path=QUERY)
    assert len(pages()) <= 8
    browser.execute_script(
        "document.querySelectorAll('section + section, footer').forEach((e) => e.remove())"
    )
    assert pages() == [595]


def test_it_fits_a_small_phone(browser, visit, hub):
    emulate(browser, 320, 640)
    visit(hub, "table", path=QUERY)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320
    browser.execute_script("document.querySelectorAll('article + article').forEach((e) => e.remove())")
    assert accessibility_faults(browser) == []
