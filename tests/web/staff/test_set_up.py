"""From the printed code to a named room with a limit and a head count, on a phone."""

import re

from tests.support.browser import accessibility_faults, await_text, click, emulate, submit
from tests.support.live_daemon import probes
from tests.support.owner import PASSWORD, Visitor
from tests.support.program import eventually, needs, sniffd

pytestmark = needs("chromium", "chromedriver")


def at_step(browser, number):
    await_text(browser, "#progress", f"Step {number} of 5")
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    assert accessibility_faults(browser) == []


def test_a_new_site_is_set_up_with_no_file_edited(browser, tap, new_site, settings_file, start_daemon):
    daemon, before = start_daemon("run", "--config", settings_file), settings_file.read_text()
    code = re.search(r"Code +(\S+)", sniffd("code", "--config", settings_file).stdout)[1]
    eventually(lambda: daemon.get("/sign-in")[0])
    emulate(browser, 360, 740)
    browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    browser.get(f"{daemon.url}/#{code}")
    submit(browser, "#with-code", {"password": PASSWORD})

    at_step(browser, 1)
    room = {"room.name": "Čítárna", "room.capacity": "24", "room.opening_hours": "Mon-Fri 8-18"}
    submit(browser, "[data-step=room]", room)

    at_step(browser, 2)
    assert not browser.find_element("id", "joined").is_displayed()
    submit(browser, "[data-step=place]", {"place": "home", "capture.data_frames": True})

    at_step(browser, 3)
    tap.send(*probes(6))
    await_text(browser, "#checkup", "The last probe request came")
    click(browser, "[value=next]")

    at_step(browser, 4)
    submit(browser, "#head-count", {"people": "5"})
    await_text(browser, "#outcome", "Saved: 5 people")
    click(browser, "[value=next]")

    at_step(browser, 5)
    click(browser, "#limit-farther")
    await_text(browser, "#limit-outcome", "farther out")
    browser.refresh()
    click(browser, "[value=next]")
    await_text(browser, "h1", "Čítárna")

    assert daemon.stop() == 0
    daemon.start()
    owner = Visitor(daemon)
    eventually(lambda: owner.sign_in() == 200)
    browser.refresh()
    await_text(browser, "#entries", "5 people")

    status = owner.get("/status.json")
    assert (status["room"]["capacity"], status["min_rssi_dbm"]) == (24, -80)
    assert status["room"]["timezone"] in ("Asia/Kolkata", "Asia/Calcutta")
    assert eventually(lambda: owner.get("/status.json")["latest"])["joined_devices"] == 0
    assert settings_file.read_text() == before


def test_the_health_step_has_the_doctors_words(network, new_site, settings_file, start_daemon):
    settings_file.write_text(settings_file.read_text().replace("manage = false", ""))
    owner = Visitor.as_owner(start_daemon("run", "--config", settings_file), new_site)
    [problem] = [finding["text"] for finding in owner.get("/checkup.json") if finding["level"] == "problem"]
    cause, fix = problem.removesuffix(".").split(". Fix: ")
    doctor = sniffd("doctor", "--config", settings_file).stdout
    assert ("mon0" in cause, cause[1:] in doctor, f"fix: {fix}" in doctor) == (True, True, True)
