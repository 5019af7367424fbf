"""Retakes docs/status-page.png from the demo's simulated room: python -m scripts.screenshot"""

from functools import partial

from sniffd.daemon.status_store import StatusStore
from sniffd.replay.ticks import pending_ticks
from sniffd.settings import Settings
from sniffd.simulation.demo_room import filling_room
from sniffd.web.routes import room_routes
from tests.support.browser import chromium, emulate, serving, texts
from tests.support.frames import START
from tests.support.program import ROOT, eventually

SHOWN_SECONDS = 3 * 3600
WIDTH = 1100


def simulated_store(settings):
    store = StatusStore(settings.window.interval_seconds)
    store.set_capture_problem(None)
    for pipeline, pending in pending_ticks([[filling_room(START)]], settings, store.totals):
        store.publish(partial(pipeline.count, pending))
        if pending.time >= START + SHOWN_SECONDS:
            break
    return store


def main():
    settings = Settings()
    store = simulated_store(settings)
    routes = room_routes(settings, store.status, store.recent_ticks, simulated=True)
    with serving(routes) as url, chromium() as browser:
        emulate(browser, WIDTH, 800)
        store.note_frames()
        browser.get(url)
        eventually(lambda: texts(browser, "#limits li"))
        emulate(browser, WIDTH, browser.execute_script("return document.body.offsetHeight"), scale=1.5)
        browser.save_screenshot(ROOT / "docs" / "status-page.png")


if __name__ == "__main__":
    main()
