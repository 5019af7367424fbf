"""Counts get their true time, and no clock, restart or new room changes the past."""

import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from sniffd.history.clock import read_clock
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.store import Store
from sniffd.reports.choices import By
from sniffd.reports.files import open_rooms
from sniffd.reports.making import Query, make_report
from sniffd.reports.tables import write_csv
from sniffd.settings import Settings
from tests.support.history import FakeClock, all_ticks
from tests.support.ticks import make_tick

MONDAY, HOUR = 1_772_409_600, 3600  # 2026-03-02


class Machine:
    """Its daemon, with a tick an hour in each of its rooms."""

    def __init__(self, path, clock, rooms=("",)):
        self.path, self.clock, self.rooms, self.room = path, clock, list(rooms), {"capacity": 10}
        self.restart()

    def restart(self):
        self.settings = Settings(room={"timezone": "UTC", **self.room}, window={"interval_seconds": HOUR})
        self.stores = [Store(self.path, True, name) for name in self.rooms]
        self.save()
        self.stores[0].retire_all_but(self.rooms)

    def boot(self, now, synchronised=False):
        self.clock.boot(now, synchronised)
        self.restart()

    def count(self, hours, devices=12):
        for _ in range(hours):
            self.clock.run(HOUR)
            for store in self.stores:
                store.add(make_tick(devices=devices, time=self.clock.now), self.settings)
        self.save()

    def set_clock(self, now, synchronised):
        self.clock.now, self.clock.synchronised = now, synchronised

    def save(self):
        for store in self.stores:
            store.save_or_report(self.settings)

    def hours(self):
        return [((tick.time - MONDAY) / HOUR, tick.devices) for tick in all_ticks(self.path)]


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """It has counted 5 devices at 01:00 and 02:00."""
    (machine := Machine(tmp_path / "history.db", FakeClock(monkeypatch, MONDAY))).count(2, 5)
    return machine


def test_the_real_clock_is_read_without_a_step():
    assert read_clock().step_since(read_clock().booted) == 0


@pytest.mark.parametrize("synchronised", [True, False], ids=["by NTP", "by hand"])
@pytest.mark.parametrize("restarts", [False, True])
def test_counts_from_before_the_clock_was_set_get_their_true_time(pi, synchronised, restarts):
    pi.boot(MONDAY + 2 * HOUR)  # it is 12:00
    pi.count(2)
    with pi.stores[0].writing() as history:
        history.head_counts.put(EnteredCount(0, 7, history.ticks()[-1]))
    assert pi.hours() == [(1, 5), (2, 5), (3, 12), (4, 12)]
    pi.clock.run(HOUR)
    pi.stores[0].add(make_tick(devices=13, time=pi.clock.now), pi.settings)
    pi.set_clock(MONDAY + 15 * HOUR, synchronised)
    if restarts:
        pi.restart()
    pi.count(1, 14)
    assert pi.hours() == [(1, 5), (2, 5), (13, 12), (14, 12), (15, 13), (16, 14)]
    with open_history(pi.path) as history:
        assert history.head_counts.entries()[0].tick.time == MONDAY + 14 * HOUR


@pytest.mark.parametrize("wrong", [0, MONDAY - 90 * DAY_SECONDS], ids=["1970", "90 days behind"])
def test_counts_wait_while_the_clock_is_behind_the_history(pi, wrong):
    pi.boot(wrong)
    pi.count(2)
    assert ("NTP" in pi.stores[0].problem, pi.hours()) == (True, [(1, 5), (2, 5)])
    pi.set_clock(MONDAY + 14 * HOUR, True)
    pi.save()
    assert (pi.stores[0].problem, pi.hours()) == (None, [(1, 5), (2, 5), (13, 12), (14, 12)])


def test_a_clock_that_was_once_a_year_ahead_stops_no_saving(pi):
    pi.boot(MONDAY + 365 * DAY_SECONDS)
    pi.count(1)
    pi.boot(MONDAY + 12 * HOUR)
    pi.count(1)
    assert pi.hours() == [(1, 5), (2, 5), (13, 12), (365 * 24 + 1, 12)]


def test_a_wrong_hand_moves_nothing_on_a_machine_that_has_long_run_without_ntp(pi):
    pi.boot(MONDAY + 2 * HOUR)
    pi.count(96)
    before = pi.hours()
    pi.set_clock(pi.clock.now + 365 * DAY_SECONDS, False)
    pi.count(1)
    pi.set_clock(pi.clock.now - 365 * DAY_SECONDS, False)
    pi.save()
    assert pi.hours() == [*before, (99, 12)]


def test_a_setting_from_before_the_clock_was_set_holds_from_its_true_day(pi):
    pi.count(24)
    pi.room = {"capacity": 20}
    pi.boot(pi.clock.now + 60)
    pi.set_clock(MONDAY + 10 * DAY_SECONDS, True)
    pi.save()
    with open_history(pi.path) as history:
        assert str(history.calendar().entries_of("capacity")[-1].since) == "2026-03-12"


def past_report(path):
    with open_rooms([path], {}) as rooms:
        write_csv(
            make_report(rooms, Query("2026-03-02", "2026-03-04", totals=True)), By.DAY, text := io.StringIO()
        )
    return text.getvalue()


ERRORS = strategies.sampled_from([-20_000 * 24, -90 * 24, -60, -30, -5, 0, 7, 365 * 24])
EVENTS = strategies.one_of(
    strategies.tuples(strategies.sampled_from(["boot", "set by hand"]), ERRORS),
    strategies.tuples(
        strategies.sampled_from(["restart", "NTP", "add", "remove", "capacity", "count"]), strategies.just(0)
    ),
)


@settings(max_examples=40)
@given(strategies.lists(EVENTS, min_size=4, max_size=12))
def test_no_order_of_restarts_clock_steps_and_new_rooms_changes_a_past_report(events):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        hub = Machine(Path(folder, "hub.db"), FakeClock(monkeypatch, MONDAY), ["lab", "hall"])
        hub.count(20)
        hub.clock.run(30 * HOUR)  # an outage, which a wrong clock could fill
        hub.room = {"capacity": 20}
        hub.count(30)
        hub.restart()
        before, true_time = past_report(hub.path), hub.clock.now
        for number, (event, error) in enumerate(events):
            if event == "boot":
                hub.boot(true_time + error * HOUR)
            elif event in ("set by hand", "NTP"):
                hub.set_clock(true_time + error * HOUR, event == "NTP")
            elif event != "count":
                hub.rooms = hub.rooms[event == "remove" and len(hub.rooms) > 1 :] + [f"r{number}"] * (
                    event == "add"
                )
                hub.room = {"capacity": 30 + number} if event == "capacity" else hub.room
                hub.restart()
            hub.count(1, 99)
            true_time += HOUR
        assert past_report(hub.path) == before
