"""Headless Chromium and Firefox."""

import os
import shutil
from contextlib import suppress

import pytest
from selenium import webdriver
from selenium.common import InsecureCertificateException
from selenium.webdriver.support.select import Select

from tests.support.program import ROOT, eventually

_AXE = ROOT / ".cache" / "node_modules" / "axe-core" / "axe.min.js"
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


class Chromium(webdriver.Chrome):
    def get(self, url):
        """Goes past the warning about the certificate as a user does. A flag that ignores it hides faults."""
        super().get(url)
        if texts(self, "#proceed-link"):
            assert texts(self, "#error-code")[0].upper() == "NET::ERR_CERT_AUTHORITY_INVALID"
            click(self, "#details-button")
            click(self, "#proceed-link")
            has_loaded = "return location.protocol == 'https:' && document.readyState == 'complete'"
            eventually(lambda: self.execute_script(has_loaded))

    def start_afresh(self):
        """A new tab has no emulation, history or dialog. Only the accepted certificate stays."""
        former = self.window_handles
        fresh = self.execute_cdp_cmd("Target.createTarget", {"url": "about:blank"})["targetId"]
        self.switch_to.window(fresh)
        for tab in former:
            self.execute_cdp_cmd("Target.closeTarget", {"targetId": tab})
        self.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.get_log("browser")


def chromium(*flags):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in _FLAGS + flags + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    return Chromium(options, webdriver.ChromeService(shutil.which("chromedriver")))


class Firefox(webdriver.Firefox):
    def get(self, url):
        """Goes past the warning about the certificate, whose buttons appear one after the other."""
        with suppress(InsecureCertificateException):
            return super().get(url)
        press = """const card = document.querySelector("net-error-card")?.shadowRoot ?? document;
            (card.querySelector("#exception-button") ?? card.querySelector("#advanced-button"))?.click();
            return document.documentURI.startsWith("https:") && document.readyState == "complete\""""
        return eventually(lambda: self.execute_script(press), 30)


def firefox(downloads):
    driver = shutil.which("geckodriver", path=f"{ROOT}/.cache/geckodriver/bin:{os.environ['PATH']}")
    if not shutil.which("firefox-esr"):
        pytest.skip("needs firefox-esr")
    if not driver:
        pytest.skip("put Mozilla's geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = shutil.which("firefox-esr"), False
    options.add_argument("--headless")
    preferences = {
        "browser.download.folderList": 2,  # the folder that is named next
        "browser.download.dir": str(downloads),
        "network.proxy.type": 0,
        "network.dns.disabled": True,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    return Firefox(options, webdriver.FirefoxService(driver))


def emulate(browser, width, height, scheme="light", scale=1):
    screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    preference = {"name": "prefers-color-scheme", "value": scheme}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})


def tap(browser, selector):
    """With a finger, at the element's middle."""
    script = """const element = document.querySelector(arguments[0]);
        element.scrollIntoView({ block: "center" });
        const { x, y, width, height } = element.getBoundingClientRect();
        return { x: x + width / 2, y: y + height / 2 }"""
    for kind, points in (("touchStart", [browser.execute_script(script, selector)]), ("touchEnd", [])):
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def texts(browser, selector):
    """Read in one step, because the page replaces its elements as it updates."""
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText ?? e.textContent)"
    return browser.execute_script(script, selector)


def accessibility_faults(browser):
    """What axe-core finds on the page, as (rule, element)."""
    if not _AXE.exists():
        pytest.skip("needs axe-core: npm install --no-save --prefix .cache axe-core@4")
    browser.execute_script(_AXE.read_text())
    faults = browser.execute_async_script("axe.run().then((result) => arguments[0](result.violations))")
    return [(fault["id"], node["html"]) for fault in faults for node in fault["nodes"]]


def fill(browser, form, fields):
    """As a user would. `fields` is by name: text to type, an option or a choice to pick, or a box to tick."""
    for name, value in fields.items():
        field = browser.find_element("css selector", f'{form} [name="{name}"]')
        if field.tag_name == "select":
            Select(field).select_by_value(value)
        elif field.get_attribute("type") == "radio":
            click(browser, f'{form} [name="{name}"][value="{value}"]')
        elif isinstance(value, bool):
            if field.is_selected() != value:
                click(browser, f'{form} [name="{name}"]')
        else:
            field.clear()
            field.send_keys(value)


def click(browser, selector):
    """Waits until it shows."""
    script = "return [...document.querySelectorAll(arguments[0])].find((each) => each.checkVisibility())"
    eventually(lambda: browser.execute_script(script, selector), 180).click()


def submit(browser, form, fields):
    eventually(
        lambda: browser.execute_script(
            "return document.querySelector(arguments[0])?.checkVisibility()", form
        ),
        180,
    )
    fill(browser, form, fields)
    click(browser, f"{form} button.primary")


def await_text(browser, selector, words):
    eventually(lambda: any(words in text for text in texts(browser, selector)), 180)
