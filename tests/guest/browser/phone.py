"""The owner's phone, which knows only what the installer printed."""

import re
from contextlib import suppress

import guest
from selenium.common import WebDriverException

from tests.support.browser import await_text, chromium, emulate, submit, texts
from tests.support.owner import PASSWORD
from tests.support.program import eventually


def new_phone():
    """The guest's address leads to its ports on loopback, and no other address leads anywhere."""
    routes = [f"MAP {guest.ADDRESS}:{port} 127.0.0.1:{forward}" for port, forward in guest.PORTS.items()]
    browser = chromium(f"--host-resolver-rules={', '.join(routes)}, MAP * ~NOTFOUND")
    emulate(browser, 390, 844)
    return browser


def printed(label, output):
    return re.search(rf"(?m)^{label} +(\S+)$", output)[1]


def visit(phone, url):
    """Tries until the page answers, and goes past the warning about its certificate."""

    def has_opened():
        with suppress(WebDriverException):
            phone.get(url)
        return not texts(phone, "body.neterror")

    eventually(has_opened, guest.PATIENCE_SECONDS)


def become_the_owner(phone, output):
    visit(phone, printed("Open", output))
    submit(phone, "#with-code", {"code": printed("Code", output), "password": PASSWORD})
    await_text(phone, "h1", "Set-up")


def fetch(phone, path):
    return phone.execute_script("return fetch(arguments[0]).then((answer) => answer.json())", path)
