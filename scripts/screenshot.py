"""Retakes the README's pictures, as the owner of a simulated room sees it: python -m scripts.screenshot"""

import random
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sniffd.calibration.setup import Setup
from sniffd.counting.replay.ticks import pending_ticks
from sniffd.daemon.room import Room
from sniffd.daemon.site import Site
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import STORED_LIMITS_DBM
from sniffd.outputs.status import Reception
from sniffd.research.simulation.demo_room import filling_room
from sniffd.research.simulation.demo_weeks import simulated_weeks
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import await_text, chromium, click, emulate, texts
from tests.support.http_server import serving
from tests.support.owner import Visitor
from tests.support.program import ROOT, eventually

ROOM = {
    "room.name": "Reading room",
    "room.capacity": 40,
    "room.timezone": "UTC",
    "room.opening_hours": ["Mon-Fri 8:00-19:00", "Sat 9:00-17:00"],
}
NOW = int(datetime(2027, 1, 14, 15, tzinfo=UTC).timestamp())
FILLING_SECONDS, COUNTED_SECONDS = 3000, 300  # the demo's room is full by then
HEAD_COUNTS_HOURS_AGO = [24 * days + hours for days in range(4) for hours in (1, 2, 4, 5, 7, 9)]
PEOPLE_PER_DEVICE = 0.75
WIDTH, PHONE = 1150, (360, 740)


def made_up_tick(tick):
    """With people, and with neighbours who are heard only past the default signal limit."""
    above = {limit: tick.devices + max(-75 - limit, 0) ** 0.5 for limit in STORED_LIMITS_DBM}
    people = {
        f"people{end}": PEOPLE_PER_DEVICE * getattr(tick, f"devices{end}") for end in ("", "_low", "_high")
    }
    return tick._replace(devices_above=above, probing_above=above, **people)


def write_history(path, settings):
    rng = random.Random(0)
    ticks = {tick.time: made_up_tick(tick) for tick in simulated_weeks(NOW - COUNTED_SECONDS, settings.room)}
    with open_history(path, write=True) as history:
        history.add(ticks.values())
        for hours in HEAD_COUNTS_HOURS_AGO:
            tick = ticks[NOW - 3600 * hours]
            people = round(tick.people * rng.gauss(1, 0.15))
            history.head_counts.put(EnteredCount(0, people, tick, Setup.of(settings)))


def simulated_room(path, settings):
    write_history(path, settings)
    room = Room(settings, "simulation", Reception, path)
    frames = filling_room(NOW - FILLING_SECONDS)
    for _, pending in pending_ticks(
        [[frames]], settings, room.counter.totals, None, room.counter.start_pipeline
    ):
        if pending.time >= NOW - COUNTED_SECONDS:
            room.counter.count(pending)
        if pending.time >= NOW:
            break
    room.counter.note_frames()
    room.update_forecast()
    return room


def take_status_page(browser, url):
    emulate(browser, WIDTH, 800)
    browser.get(url)
    click(browser, "[data-span=week]")
    eventually(lambda: texts(browser, "#chart .gap") and texts(browser, "#entries li"))
    emulate(browser, WIDTH, browser.execute_script("return document.body.offsetHeight"), scale=1.5)
    browser.save_screenshot(ROOT / "docs" / "status-page.png")


def take_set_up(browser, url):
    """Three screens of a phone, side by side."""
    emulate(browser, *PHONE, scale=1.5)
    screens = []
    for path, selector, words in (
        ("/set-up#room", "#progress", "Step 1"),
        ("/set-up#head-count", "#question", "How many"),
        ("/", "#legend", "people"),
    ):
        browser.get("about:blank")  # or a change of the step alone would scroll the page
        browser.get(url + path)
        await_text(browser, selector, words)
        screens.append(browser.get_screenshot_as_base64())
    browser.get("about:blank")
    style = f"width: {PHONE[0]}px; margin: 8px; border: 4px solid #1c2333; border-radius: 24px"
    images = "".join(f'<img style="{style}" src="data:image/png;base64,{screen}">' for screen in screens)
    emulate(browser, 3 * (PHONE[0] + 24), PHONE[1] + 24, scale=1.5)
    browser.execute_script("document.write(arguments[0])", f'<body style="margin: 0">{images}')
    browser.save_screenshot(ROOT / "docs" / "set-up.png")


def main():
    with TemporaryDirectory() as folder, chromium() as browser:
        site = Site.load(None, {"state.folder": folder})
        site.change(ROOM)
        site.rooms = [simulated_room(Path(folder, "simulated.db"), site.settings)]
        with serving(staff_routes(site.rooms, site=site), site.folder) as server:
            Visitor.as_owner(server, site.folder).lend_session(browser)
            take_status_page(browser, server.url)
            take_set_up(browser, server.url)


if __name__ == "__main__":
    main()
