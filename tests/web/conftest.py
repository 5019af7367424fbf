from contextlib import ExitStack

import pytest

from tests.support.browser import chromium, emulate, texts
from tests.support.http_server import serving
from tests.support.program import eventually


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Serves the routes, and opens the page. Returns the server."""
    emulate(browser, 1100, 800)
    browser.get_log("browser")
    with ExitStack() as stack:

        def visit(routes, ready="#chart text", login="", path="", **settings):
            server = stack.enter_context(serving(routes, **settings))
            browser.get(server.url.replace("//", f"//{login}") + path)
            eventually(lambda: texts(browser, ready))
            return server

        yield visit
        browser.get("about:blank")
