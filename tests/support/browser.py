"""Headless Chromium, and a server for it to look at."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver

from sniffd.settings.http import HttpSettings
from sniffd.web.server import HttpServer
from tests.support.program import running

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in _FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def emulate(browser, width, height, scheme="light", scale=1):
    screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    preference = {"name": "prefers-color-scheme", "value": scheme}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})


def texts(browser, selector):
    """Read in one step, because the page replaces its elements as it updates."""
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText ?? e.textContent)"
    return browser.execute_script(script, selector)


@contextmanager
def serving(routes):
    server = HttpServer(HttpSettings(listen="127.0.0.1:0"), routes)
    with running(server.serve):
        yield server.url
