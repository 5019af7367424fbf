from contextlib import ExitStack

import pytest

from sniffd.daemon.accounts import Right
from tests.support.browser import chromium, emulate, texts
from tests.support.http_server import serving, serving_as_installed
from tests.support.program import eventually


@pytest.fixture(scope="session")
def shared_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(request):
    """A live daemon has a network of its own, so its browser must start in that. All others share one."""
    with ExitStack() as stack:
        if "network" in request.fixturenames:
            request.getfixturevalue("network")
            browser = stack.enter_context(chromium())
        else:
            browser = request.getfixturevalue("shared_browser")
            stack.callback(browser.start_afresh)
        emulate(browser, 1100, 800)
        yield browser


@pytest.fixture
def visit(browser):
    """Serves the routes as the installer would, and opens the page, signed in with `right`.

    With no right it is plain HTTP with `settings`, as when started by hand. Returns the server.
    """
    with ExitStack() as stack:

        def visit(routes, ready="#chart text", login="", path="", right=Right.CHANGE_SETTINGS, **settings):
            if right:
                server = stack.enter_context(serving_as_installed(routes, right=right, **settings))
                server.user.lend_session(browser)
            else:
                server = stack.enter_context(serving(routes, **settings))
            browser.get(server.url.replace("//", f"//{login}") + path)
            eventually(lambda: texts(browser, ready))
            return server

        yield visit
        browser.get("about:blank")
