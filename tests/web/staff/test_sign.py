import base64
import re

import pytest
from selenium.webdriver.common.print_page_options import PrintOptions

from sniffd.web.staff.routes import staff_routes
from tests.support.browser import accessibility_faults, texts
from tests.support.program import needs
from tests.support.ticks import answer, counting_room


@pytest.mark.parametrize(
    ("public", "name", "address"),
    [
        ({}, "", []),
        ({"listen": "0.0.0.0:9804"}, "", ["http://127.0.0.1:9804/"]),
        ({"listen": "busy.example.org:80"}, "lab", ["http://busy.example.org:80/?room=lab"]),
        ({"url": "https://example.org/busy"}, "lab", ["https://example.org/busy/?room=lab"]),
        ({"url": "https://example.org/busy", "leave_out": "lab"}, "lab", []),
    ],
)
def test_the_code_leads_to_the_rooms_public_page_if_it_has_one(public, name, address):
    room = counting_room(settings={"public": public}, name=name)
    _, sign = answer(room, f"/rooms/{name}/sign.html" if name else "/sign.html")
    assert re.findall("<figcaption>(.*)<", sign) == address
    assert ("<img" in sign) == bool(address)


@pytest.mark.parametrize("data_frames", [False, True])
def test_the_notice_says_whether_data_frames_are_read(data_frames):
    _, sign = answer(counting_room(settings={"capture": {"data_frames": data_frames}}), "/sign.html")
    assert ("connected devices" in sign) == data_frames


@needs("chromium", "chromedriver")
def test_a_sign_with_all_its_parts_is_accessible_and_prints_on_one_page(browser, visit):
    notice = "Ask <b>us</b> about it. " * 24 + "Thanks."
    public = {"url": "https://example.org", "notice": notice}
    room = counting_room(settings={"public": public}, source="sniffers")
    visit(staff_routes([room]), "h1", path="/sign.html")
    assert texts(browser, ".notice") == [notice]
    assert base64.b64decode(browser.print_page(PrintOptions())).count(b"/Type /Page\n") == 1
    assert accessibility_faults(browser) == []
