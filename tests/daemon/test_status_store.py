"""What the outputs are told, and how /metrics, /healthz and the page's health put it."""

import time

import pytest

from sniffd.daemon.status_store import Board
from sniffd.export.metrics import StatusCollector
from sniffd.tick import DROP_REASONS
from sniffd.web.health import assess
from sniffd.web.routes import health_route
from tests.support.frames import START
from tests.support.ticks import counting_board, show, snapshot


def scrape(board):
    samples = [sample for metric in StatusCollector(board.status).collect() for sample in metric.samples]
    return {":".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


def health(board):
    response = health_route(board.status)()
    return response.status, response.body.decode()


def worst(board, sniffers=None):
    return assess(board.status(), 300, sniffers or {}, time.time())[0]


def test_before_the_first_tick_there_is_no_count_and_totals_are_zero():
    metrics = scrape(board := Board(30))
    assert "sniffd_devices" not in metrics
    assert [metrics[f"sniffd_frames_dropped_total:{reason}"] for reason in DROP_REASONS] == [0] * len(
        DROP_REASONS
    )
    assert health(board) == (503, "capture is starting\n")


def test_people_are_absent_without_a_calibration():
    assert "sniffd_people" not in scrape(counting_board(snapshot()))
    assert scrape(counting_board(snapshot(devices=0, people=0)))["sniffd_people"] == 0


def test_a_deaf_sensor_is_not_an_empty_room():
    board = counting_board(snapshot(people=8))
    assert (scrape(board)["sniffd_devices"], health(board)) == (12, (200, "ok\n"))
    board.set_capture_problem("wlan1 is gone")
    assert not [name for name in scrape(board) if "devices" in name or "people" in name]
    assert (scrape(board)["sniffd_capture_up"], health(board)) == (0, (503, "wlan1 is gone\n"))


def test_a_stale_estimate_is_withdrawn():
    board = counting_board(snapshot())
    board.stale_after_seconds = -1
    assert "sniffd_devices" not in scrape(board)
    assert (scrape(board)["sniffd_capture_up"], health(board)) == (1, (503, "the last estimate is stale\n"))


def test_failed_estimates_are_counted_and_logged_once(caplog):
    board = counting_board(snapshot())
    for _ in range(3):
        board.publish(lambda: 1 / 0)
    show(board, snapshot(30, devices=5))
    metrics = scrape(board)
    assert (metrics["sniffd_estimates_total"], metrics["sniffd_estimate_failures_total"]) == (5, 3)
    assert (metrics["sniffd_devices"], len(caplog.records)) == (5, 1)
    assert worst(board) == ("warning", "3 of 5 estimates failed; see the log.")


def test_the_history_is_the_last_tick_of_each_minute_for_a_day():
    board = counting_board(*map(snapshot, range(0, 30 * 3600, 30)))
    assert [tick.time - START for tick in board.history()] == list(range(6 * 3600 + 30, 30 * 3600, 60))


def test_the_history_stays_in_order_when_the_clock_steps():
    board = counting_board(*map(snapshot, (0, 60, 120, 180, 70)))
    assert [tick.time - START for tick in board.history()] == [0, 70]
    show(board, snapshot(10**6))
    assert len(board.history()) == 1


@pytest.mark.parametrize(
    ("changes", "dropped", "level", "words"),
    [
        ({}, {"kernel": 5, "corrupt": 100}, "good", "The radio is listening"),
        ({}, {"kernel": 1000}, "warning", "50% of the frames since the start came faster"),
        ({}, {"corrupt": 1000}, "warning", "50% of the frames arrive damaged"),
        ({"degraded": True}, {}, "warning", "rests on part of it"),
        ({"listened_seconds": 45}, {}, "warning", "45 seconds of listening, not 5 minutes"),
    ],
)
def test_health_is_put_in_plain_words(changes, dropped, level, words):
    board = counting_board(snapshot(**changes))
    board.tally.probes = 1000
    board.tally.dropped.update(dropped)
    assert worst(board).level == level
    assert words in worst(board).text
