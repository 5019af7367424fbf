"""What the outputs are told, and how /metrics, /healthz and the page's health put it."""

import re
import time

import pytest

from sniffd.core.tick import DROP_REASONS, STARTING
from sniffd.outputs.metrics import StatusCollector
from sniffd.outputs.status import Reception
from sniffd.web.staff.health import assess
from tests.support.frames import START
from tests.support.ticks import answer, counting_room, make_tick, read, show


def scrape(room):
    samples = [sample for metric in StatusCollector([room.status]).collect() for sample in metric.samples]
    return {":".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


def health(room):
    return answer(room, "/healthz")


def last_day(room):
    return [time - START for time in read(room, "/status.json")["history"]["time"]]


def worst(room):
    return assess(room.status(), time.time())[0]


def test_before_the_first_tick_there_is_no_count_and_totals_are_zero():
    room = counting_room()
    room.reception = Reception(STARTING)
    metrics = scrape(room)
    assert "sniffd_devices" not in metrics
    assert [metrics[f"sniffd_frames_dropped_total:{reason}"] for reason in DROP_REASONS] == [0] * len(
        DROP_REASONS
    )
    assert health(room) == (503, "capture is starting\n")


def test_people_are_absent_without_a_calibration():
    assert "sniffd_people" not in scrape(counting_room(make_tick()))
    assert scrape(counting_room(make_tick(devices=0, people=0)))["sniffd_people"] == 0


def test_a_deaf_sensor_is_not_an_empty_room():
    room = counting_room(make_tick(people=8))
    assert (scrape(room)["sniffd_devices"], health(room)) == (12, (200, "ok\n"))
    room.reception = Reception("wlan1 is gone")
    assert not [name for name in scrape(room) if re.search("devices|people|occupied", name)]
    assert (scrape(room)["sniffd_capture_up"], health(room)) == (0, (503, "wlan1 is gone\n"))


def test_a_stale_estimate_is_withdrawn():
    room = counting_room(make_tick())
    room.counter.stale_after_seconds = -1
    assert "sniffd_devices" not in scrape(room)
    assert (scrape(room)["sniffd_capture_up"], health(room)) == (1, (503, "the last estimate is stale\n"))


def test_failed_estimates_are_counted_and_logged_once(caplog):
    room = counting_room()
    room.counter.start_pipeline(1).count = lambda divisor, _: make_tick(devices=60 / divisor)
    assert [room.counter.count(divisor) for divisor in (5, 0, 0, 0, 12)] == [True, False, False, False, True]
    metrics = scrape(room)
    assert (metrics["sniffd_estimates_total"], metrics["sniffd_estimate_failures_total"]) == (5, 3)
    assert (metrics["sniffd_devices"], len(caplog.records)) == (5, 1)
    assert worst(room) == ("warning", "3 of 5 estimates failed; see the log.")


def test_the_history_is_the_last_tick_of_each_minute_for_a_day():
    room = counting_room(*map(make_tick, range(0, 30 * 3600, 30)))
    assert last_day(room) == list(range(6 * 3600 + 30, 30 * 3600, 60))


def test_the_history_stays_in_order_when_the_clock_steps():
    room = counting_room(*map(make_tick, (0, 60, 120, 180, 70)))
    assert last_day(room) == [0, 70]
    show(room, make_tick(10**6))
    assert len(last_day(room)) == 1


@pytest.mark.parametrize(
    ("changes", "dropped", "level", "words"),
    [
        ({}, {"kernel": 5, "corrupt": 100}, "good", "The radio is listening"),
        ({"warnings": ["joined_missing"]}, {}, "warning", "`data_frames = true` under `[capture]`, and"),
        ({"warnings": ["no_signal"]}, {}, "warning", "write `min_rssi_dbm = -128` under `[filter]`, and"),
        ({}, {"kernel": 1000}, "warning", "50% of the frames since the start came faster"),
        ({"warnings": ["frames_damaged"]}, {}, "warning", "or malformed. Move the adapter away"),
        ({"warnings": ["frames_dropped"]}, {}, "warning", "rests on part of it"),
        ({"warnings": ["partial_window"]}, {}, "warning", "Wait a few minutes."),
        ({"warnings": ["not_listening"]}, {}, "problem", "No count: nothing was listening at this time"),
    ],
)
def test_health_is_put_in_plain_words(changes, dropped, level, words):
    room = counting_room(make_tick(**changes))
    room.counter.totals.probes = 1000
    room.counter.totals.dropped.update(dropped)
    assert worst(room).level == level
    assert words in worst(room).text
