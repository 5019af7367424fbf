"""Retakes docs/status-page.png from the demo's simulated room: python -m scripts.screenshot"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from selenium.webdriver.common.by import By

from sniffd.daemon.outputs import with_history
from sniffd.daemon.status_store import StatusStore
from sniffd.history.file import open_history
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings
from sniffd.simulation.demo_room import filling_room
from sniffd.simulation.demo_week import simulated_week
from sniffd.web.room import Room
from sniffd.web.routes import room_routes
from tests.support.browser import chromium, emulate, texts
from tests.support.frames import START
from tests.support.http_server import serving
from tests.support.program import ROOT, eventually

SETTINGS = Settings.model_validate({"room": {"name": "Reading room", "capacity": 45, "timezone": "UTC"}})
COUNTED_SECONDS = 3000
WIDTH = 1100


def simulated_room(path):
    with open_history(path, write=True) as history:
        history.add(simulated_week(START, SETTINGS.room))
    store = StatusStore(SETTINGS.window.interval_seconds)
    store.set_capture_problem(None)
    for pipeline, pending in pending_ticks([[filling_room(START)]], SETTINGS, store.totals):
        store.publish(partial(pipeline.count, pending))
        if pending.time >= START + COUNTED_SECONDS:
            break
    store.note_frames()
    return with_history(Room(SETTINGS, store.status, store.recent_ticks, "simulation"), store, path)[0]


def main():
    with (
        TemporaryDirectory() as folder,
        chromium() as browser,
        serving(room_routes(simulated_room(Path(folder, "simulated.db")))) as server,
    ):
        emulate(browser, WIDTH, 800)
        browser.get(server.url)
        browser.find_element(By.CSS_SELECTOR, "[data-span=week]").click()
        eventually(lambda: texts(browser, "#chart .gap") and texts(browser, "#limits li"))
        emulate(browser, WIDTH, browser.execute_script("return document.body.offsetHeight"), scale=1.5)
        browser.save_screenshot(ROOT / "docs" / "status-page.png")


if __name__ == "__main__":
    main()
