"""Which hours and capacity hold on which days, and what changes them."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from sniffd.history.file import open_history
from sniffd.history.old_formats import calendar_of
from sniffd.history.store import Store
from sniffd.settings import Settings
from tests.reports.test_report import column, rows
from tests.support.frames import START
from tests.support.history import FakeClock
from tests.support.program import FIXTURES, ROOT, assert_refused, sniffd
from tests.support.ticks import make_tick

MIDNIGHT = START - 8 * 3600
TERM = {"name": "Lab", "opening_hours": "08:00-18:00", "capacity": 10}
VACATION = {"name": "Lab", "opening_hours": "10:00-14:00", "capacity": 24}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "room.db"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    global CLOCK
    CLOCK = FakeClock(monkeypatch, MIDNIGHT)


def count(path, days, live=True, **room):
    """Twelve devices, all through these days after 2027-01-15."""
    settings = Settings(room={"timezone": "UTC", **room}, window={"interval_seconds": 3600})
    CLOCK.run(MIDNIGHT + 86_400 * days[0] - CLOCK.now)
    (store := Store(path, live)).save(settings)
    for day in days:
        for hour in range(-8, 16):
            store.add(make_tick(86_400 * day + 3600 * hour), settings)
        store.save(settings)


def open_days(path):
    return [row["start"][8:10] for row in rows(path)]


@pytest.mark.parametrize("live", [True, False])
def test_new_hours_and_a_new_capacity_do_not_rewrite_the_past(path, live):
    count(path, [0, 1], live, **TERM)
    count(path, [2], live, **VACATION)
    assert column(rows(path), "hours_occupied") == ["10.0", "10.0", "4.0"]
    assert column(rows(path), "capacity_share_peak") == ["1.2", "1.2", "0.5"]
    assert column(rows(path, "--opening-hours", "9-10"), "hours_occupied") == ["1.0"] * 3


def test_a_replay_changes_only_its_own_days(path):
    count(path, range(4), **TERM)
    count(path, [1, 2], live=False, **VACATION)
    assert column(rows(path), "hours_occupied") == ["10.0", "4.0", "4.0", "10.0"]


def test_what_is_set_for_the_first_time_serves_the_past_and_what_is_unset_does_not(path):
    count(path, [0])
    count(path, [1], **TERM)
    count(path, [2])
    assert column(rows(path), "hours_occupied") == ["10.0", "10.0", "24.0"]


def test_dates_may_be_typed_late_and_deleted_once_they_have_passed(path):
    count(path, [0, 1, 2], **TERM, closed="2027-01-15")
    count(path, [3], **TERM, closed="2027-01-16", special_hours="2027-01-17: 9-12")
    assert [(row["start"][8:10], row["hours_occupied"]) for row in rows(path)] == [
        ("17", "3.0"),
        ("18", "10.0"),
    ]


@pytest.mark.parametrize("corrected_on", [3, 40])
def test_closed_days_with_a_slip_are_corrected_also_once_they_have_passed(path, corrected_on):
    count(path, [0, 1, 2], closed="2027-01-16 to 2027-02-16")
    count(path, [corrected_on], closed="2027-01-16")
    assert open_days(path)[:2] == ["15", "17"]


def test_dates_that_were_typed_late_go_when_they_are_deleted(path):
    count(path, [0, 1])
    count(path, [2], closed="2027-01-16")
    count(path, [3])
    assert open_days(path) == ["15", "16", "17", "18"]


def test_a_value_that_is_corrected_on_the_same_day_leaves_no_trace(path):
    count(path, [0])
    count(path, [1], opening_hours="08:00-08:30")
    count(path, [1], opening_hours="08:00-18:00")
    count(path, [2], opening_hours="10:00-11:00")
    count(path, [2], opening_hours="10:00-14:00")
    assert column(rows(path), "hours_occupied") == ["10.0", "10.0", "4.0"]


def test_dates_that_format_2_had_deleted_hold_only_for_as_long_as_they_were_listed():
    changes = {
        "0001-01-01": {
            "closed": ["2025-03-01 to 2025-03-20"],
            "special_hours": ["2025-01-01 to 2025-06-30: 9-12"],
        },
        "2025-03-05": {"closed": ["2025-03-01 to 2025-03-20"], "capacity": 5},
        "2025-03-10": {"closed": ["2025-12-24"], "capacity": 5},
    }
    room = calendar_of({"changes": changes}).on(date(2025, 1, 1))
    assert room.closed == ("2025-12-24", "2025-03-01 to 2025-03-09")
    assert (room.special_hours, room.capacity) == (("2025-01-01 to 2025-03-04: 9-12",), None)


def test_another_rooms_replay_leaves_a_history_alone(path, tmp_path):
    count(path, [0], **TERM)
    before, config = path.read_bytes(), tmp_path / "hall.toml"
    config.write_text('[room]\nname = "Hall"\ncapacity = 200')
    done = sniffd("replay", FIXTURES / "crowd.pcap.gz", "--config", config, "--history", path)
    assert_refused(done, "history of Lab", "Hall")
    assert path.read_bytes() == before
    count(path, [1], live=False, capacity=200)
    assert [(row["room"], row["capacity_share_peak"]) for row in rows(path)] == [("Lab", "1.2")] * 2


@pytest.mark.parametrize(
    ("stored", "saturday"),
    [
        (["Mon-Fri 08:00-18:00", "Sat 1:00-5:00"], [(60, 300)]),
        (["8-18", "Sat 20-23"], [(480, 1080), (1200, 1380)]),
        (["Fri 09:00-05:00", "Sat 10:00-11:00"], [(0, 300), (600, 660)]),
    ],
)
def test_hours_of_format_1_with_two_meanings_keep_theirs_until_they_are_set_anew(path, stored, saturday):
    shutil.copy(ROOT / "tests/stored/history-v1.db", path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE room SET json = ? WHERE setting = 'opening_hours'", [json.dumps(stored)])
    done = sniffd("report", path, check=True)
    assert (done.stdout.startswith("Café 6"), "two ways" in done.stderr) == (True, True)
    with open_history(path, write=True) as history:
        assert list(history.room().open_periods(date(2027, 1, 16))) == saturday
        assert (len(history.ticks()), len(history.head_counts.entries())) == (240, 2)
    count(path, [5], opening_hours="13:00-17:00")
    with open_history(path) as history:
        assert history.calendar().on(date(2027, 1, 16)).opening_hours == ("13:00-17:00",)
