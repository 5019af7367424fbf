import pytest

from sniffd.settings.public import PublicSettings
from sniffd.web.public.routes import public_server
from tests.support.browser import accessibility_faults, emulate, texts
from tests.support.program import eventually, free_port, needs, running
from tests.support.public_rooms import library, reader, routes_of

pytestmark = needs("chromium", "chromedriver")
PHONE, DISPLAY = (360, 740), (1920, 1080)
OVERFLOWING = """return [...document.querySelectorAll("html, article")].filter(e =>
    e.scrollWidth > e.clientWidth || (arguments[0] && e.scrollHeight > e.clientHeight)
).map(e => e.innerText)"""


@pytest.mark.parametrize(
    ("path", "size", "scheme"),
    [
        ("/", PHONE, "light"),
        ("/", DISPLAY, "dark"),
        ("/embed?floor=2", PHONE, "light"),
        ("/display", DISPLAY, "dark"),
        ("/display?floor=2", DISPLAY, "light"),
        ("/display?room=r4", DISPLAY, "light"),
        ("/display?room=r10", PHONE, "light"),
    ],
)
def test_each_view_fits_is_accessible_and_loads_nothing_else(browser, visit, path, size, scheme):
    emulate(browser, *size, scheme)
    visit(routes_of(*library()), ".level", path=path, right=None)
    assert browser.execute_script(OVERFLOWING, "display" in path) == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    assert accessibility_faults(browser) == []


def test_the_page_has_the_quietest_first_and_then_each_floor(browser, visit):
    visit(routes_of(*reversed(library())), ".level", right=None)
    assert texts(browser, "h2") == ["Quietest now", "Floor 0", "Floor 1", "Floor 2"]
    assert texts(browser, "ol a") == ["Newspapers\nFloor 0", "Maps\nFloor 2", "Law\nFloor 1"]
    assert texts(browser, "#room-r11 p, #room-r11 .level") == ["Closed", "Opens on Saturday at 10:00."]
    assert texts(browser, "#room-r7 .level") == ["No count"]
    assert len(texts(browser, "#room-r0 .now")) == 1


def test_a_display_shows_no_old_count_during_a_restart_and_comes_back(browser):
    settings = PublicSettings(listen=f"127.0.0.1:{free_port()}")
    with running(public_server(settings, [reader(40, name="Lab")]).serve_until):
        browser.get(f"http://{settings.listen}/display")
        assert texts(browser, ".level") == ["Busy"]
    eventually(lambda: texts(browser, "article > *") == ["Lab", "No count"])
    with running(public_server(settings, [reader(25, name="Lab")]).serve_until):
        eventually(lambda: texts(browser, ".level") == ["Moderate"])
        browser.get("about:blank")
