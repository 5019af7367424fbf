"""Retakes docs/status-page.png from the demo's simulated room: python -m scripts.screenshot"""

from pathlib import Path
from tempfile import TemporaryDirectory

from selenium.webdriver.common.by import By

from sniffd.history.file import open_history
from sniffd.replay.ticks import pending_ticks
from sniffd.room import Room
from sniffd.settings import Settings
from sniffd.simulation.demo_room import filling_room
from sniffd.simulation.demo_weeks import simulated_weeks
from sniffd.status import Reception
from sniffd.web.staff.routes import staff_routes
from tests.support.browser import chromium, emulate, texts
from tests.support.frames import START
from tests.support.http_server import serving
from tests.support.program import ROOT, eventually

SETTINGS = Settings.model_validate({"room": {"name": "Reading room", "capacity": 45, "timezone": "UTC"}})
COUNTED_SECONDS = 3000
WIDTH = 1100


def simulated_room(path):
    with open_history(path, write=True) as history:
        history.add(simulated_weeks(START, SETTINGS.room))
    room = Room(SETTINGS, "simulation", Reception, path)
    for _, pending in pending_ticks(
        [[filling_room(START)]], SETTINGS, room.totals, None, room.start_pipeline
    ):
        room.count(pending)
        if pending.time >= START + COUNTED_SECONDS:
            break
    room.note_frames()
    room.update_forecast()
    return room


def main():
    with (
        TemporaryDirectory() as folder,
        chromium() as browser,
        serving(staff_routes([simulated_room(Path(folder, "simulated.db"))])) as server,
    ):
        emulate(browser, WIDTH, 800)
        browser.get(server.url)
        browser.find_element(By.CSS_SELECTOR, "[data-span=week]").click()
        eventually(lambda: texts(browser, "#chart .gap") and texts(browser, "#limits li"))
        emulate(browser, WIDTH, browser.execute_script("return document.body.offsetHeight"), scale=1.5)
        browser.save_screenshot(ROOT / "docs" / "status-page.png")


if __name__ == "__main__":
    main()
