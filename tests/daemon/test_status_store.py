"""What the outputs are told, and how /metrics, /healthz and the page's health put it."""

import re
import time

import pytest

from sniffd.daemon.status_store import StatusStore
from sniffd.export.metrics import StatusCollector
from sniffd.tick import DROP_REASONS
from sniffd.web.health import assess
from tests.support.frames import START
from tests.support.ticks import answer, counting_store, make_tick, room_of, show


def scrape(store):
    samples = [sample for metric in StatusCollector(store.status).collect() for sample in metric.samples]
    return {":".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


def health(store):
    response = answer(room_of(store), "/healthz")
    return response.status, response.body.decode()


def worst(store):
    return assess(room_of(store), store.status(), time.time())[0]


def test_before_the_first_tick_there_is_no_count_and_totals_are_zero():
    metrics = scrape(store := StatusStore(30))
    assert "sniffd_devices" not in metrics
    assert [metrics[f"sniffd_frames_dropped_total:{reason}"] for reason in DROP_REASONS] == [0] * len(
        DROP_REASONS
    )
    assert health(store) == (503, "capture is starting\n")


def test_people_are_absent_without_a_calibration():
    assert "sniffd_people" not in scrape(counting_store(make_tick()))
    assert scrape(counting_store(make_tick(devices=0, people=0)))["sniffd_people"] == 0


def test_a_deaf_sensor_is_not_an_empty_room():
    store = counting_store(make_tick(people=8))
    assert (scrape(store)["sniffd_devices"], health(store)) == (12, (200, "ok\n"))
    store.set_capture_problem("wlan1 is gone")
    assert not [name for name in scrape(store) if re.search("devices|people|occupied", name)]
    assert (scrape(store)["sniffd_capture_up"], health(store)) == (0, (503, "wlan1 is gone\n"))


def test_a_stale_estimate_is_withdrawn():
    store = counting_store(make_tick())
    store.stale_after_seconds = -1
    assert "sniffd_devices" not in scrape(store)
    assert (scrape(store)["sniffd_capture_up"], health(store)) == (1, (503, "the last estimate is stale\n"))


def test_failed_estimates_are_counted_and_logged_once(caplog):
    store = counting_store(make_tick())
    for _ in range(3):
        store.publish(lambda: 1 / 0)
    show(store, make_tick(30, devices=5))
    metrics = scrape(store)
    assert (metrics["sniffd_estimates_total"], metrics["sniffd_estimate_failures_total"]) == (5, 3)
    assert (metrics["sniffd_devices"], len(caplog.records)) == (5, 1)
    assert worst(store) == ("warning", "3 of 5 estimates failed; see the log.")


def test_the_history_is_the_last_tick_of_each_minute_for_a_day():
    store = counting_store(*map(make_tick, range(0, 30 * 3600, 30)))
    assert [tick.time - START for tick in store.recent_ticks()] == list(range(6 * 3600 + 30, 30 * 3600, 60))


def test_the_history_stays_in_order_when_the_clock_steps():
    store = counting_store(*map(make_tick, (0, 60, 120, 180, 70)))
    assert [tick.time - START for tick in store.recent_ticks()] == [0, 70]
    show(store, make_tick(10**6))
    assert len(store.recent_ticks()) == 1


@pytest.mark.parametrize(
    ("changes", "dropped", "level", "words"),
    [
        ({}, {"kernel": 5, "corrupt": 100}, "good", "The radio is listening"),
        ({"warnings": ["joined_missing"]}, {}, "warning", "`data_frames = true` under `[capture]`, or"),
        ({"warnings": ["no_signal"]}, {}, "warning", "write `min_rssi_dbm = -128` under `[filter]` to count"),
        ({}, {"kernel": 1000}, "warning", "50% of the frames since the start came faster"),
        ({"warnings": ["frames_damaged"]}, {}, "warning", "or malformed. Move the adapter away"),
        ({"warnings": ["frames_dropped"]}, {}, "warning", "rests on part of it"),
        ({"warnings": ["partial_window"]}, {}, "warning", "Wait until it has filled."),
        ({"warnings": ["not_listening"]}, {}, "problem", "No count: no capture covers this time"),
    ],
)
def test_health_is_put_in_plain_words(changes, dropped, level, words):
    store = counting_store(make_tick(**changes))
    store.totals.probes = 1000
    store.totals.dropped.update(dropped)
    assert worst(store).level == level
    assert words in worst(store).text
