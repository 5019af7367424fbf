"""Retakes docs/status-page.png from the demo's simulated room: python -m scripts.screenshot"""

from functools import partial

from sniffd.daemon.status_store import Board
from sniffd.replay import replay_ticks
from sniffd.settings import Settings
from sniffd.simulation.demo_room import filling_room
from sniffd.web.routes import room_routes
from tests.support.browser import chromium, emulate, serving, texts
from tests.support.frames import START
from tests.support.program import ROOT, eventually

SHOWN_SECONDS = 3 * 3600
WIDTH = 1100


def simulated_board(settings):
    board = Board(settings.window.interval_seconds)
    board.set_capture_problem(None)
    for pipeline, tick in replay_ticks([[filling_room(START)]], settings, board.tally):
        board.publish(partial(pipeline.count, tick))
        if tick.label >= START + SHOWN_SECONDS:
            break
    return board


def main():
    settings = Settings()
    board = simulated_board(settings)
    routes = room_routes(settings, board.status, board.history, simulated=True)
    with serving(routes) as url, chromium() as browser:
        emulate(browser, WIDTH, 800)
        board.note_frames()
        browser.get(url)
        eventually(lambda: texts(browser, "#limits li"))
        emulate(browser, WIDTH, browser.execute_script("return document.body.offsetHeight"), scale=1.5)
        browser.save_screenshot(ROOT / "docs" / "status-page.png")


if __name__ == "__main__":
    main()
