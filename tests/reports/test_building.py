"""Several rooms: one file, their totals, and what the summary finds."""

import json
import random
import re
import shutil
from datetime import date

import numpy as np
import pytest

from sniffd import report as report_of
from sniffd.calibration.setup import Setup
from sniffd.core.errors import HistoryError, UserError
from sniffd.history.file import open_history
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.reports import findings, summing
from sniffd.reports.choices import By, Format
from sniffd.reports.digest import digest
from sniffd.reports.files import open_room, open_rooms
from sniffd.reports.making import Query, make_report
from sniffd.reports.periods import Period
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration
from sniffd.settings.room import RoomSettings
from tests.reports.test_report import MONDAY, at, column, rows, steady
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.program import FIXTURES, ROOT, assert_refused, sniffd
from tests.support.ticks import counting_room, make_tick


def of_all(table):
    return [row for row in table if row["room"] == "All rooms"]


def test_the_rooms_of_a_hub_share_a_file_and_nothing_in_it(tmp_path):
    path = write_history(tmp_path / "hub.db", head_counts=head_counts_of(TWO_EACH, MONDAY), room="lab-2")
    rooms = [
        counting_room(make_tick(devices=devices), history=path, name=name, source="sniffers")
        for name, devices in (("lab-2", 4), ("hall", 30))
    ]
    for room in rooms:
        room.save()
    assert [len(room.calibrator.head_counts) for room in rooms] == [len(TWO_EACH), 0]
    table = rows(path, "--total")
    assert [(row["room"], row["devices_peak"], row["unit"]) for row in table] == [
        ("lab-2", "4.0", "people"),
        ("hall", "30.0", "devices"),
        ("All rooms", "34.0", "mixed"),
    ]
    assert column(rows(path, "--room", "HALL"), "room") == ["hall"]
    with pytest.raises(HistoryError, match="lab-2, hall"), open_history(path):
        pass
    assert_refused(sniffd("replay", FIXTURES / "crowd.pcap.gz", "--history", path), "a hub's history")


def test_a_room_is_found_by_its_key_or_its_shown_name(tmp_path):
    path = write_history(tmp_path / "hub.db", steady(MONDAY, 1), room="cafe")
    write_history(path, steady(MONDAY, 1), room="r2", name="Reading room")
    for typed in ("R2", "reading Room "):
        with open_room(path, typed) as history:
            assert history.room_name == "r2"
    assert column(rows(path, "--room", "reading room"), "room") == ["Reading room"]


def test_empty_years_are_not_read_and_change_no_count(tmp_path):
    ticks = [stored_tick(MONDAY + 9 * 3600 + 1800 * step, step % 7, 1800) for step in range(500)]
    path = write_history(tmp_path / "lab.db", ticks, opening_hours="Mon-Fri 8:30-18")
    with open_history(path) as history:
        past, queries = RoomCounts.of(history), []
        (short,) = make_report([past], Query()).rooms
        history.database.set_trace_callback(queries.append)
        (long,) = make_report([past], Query("2020-01-01", "2029-12-31"), now=2e9).rooms
    assert long.total.tallies == short.total.tallies != {}
    assert len(long.rows(By.DAY)) == 2609
    assert len(queries) < 100


@pytest.mark.parametrize(
    ("then", "unit", "peak"),
    [
        ({}, "people", 50),
        ({"estimator": "older"}, "people", 60),
        ({"estimator": "unknown"}, "devices", 100),
        ({"window_seconds": 60}, "devices", 100),
    ],
)
def test_a_calibration_serves_only_earlier_ticks_that_it_holds_for(tmp_path, then, unit, peak):
    setup, tuesday = Setup.of(Settings()), MONDAY + 86_400
    path = write_history(tmp_path / "lab.db", [stored_tick(MONDAY, 100)], setup=setup.model_copy(update=then))
    write_history(path, [stored_tick(tuesday + 43_200, 20)])
    held = HeldCalibration.of(Calibration(format_version=3, devices=[0, 2], people=[0, 1]), Settings())
    with open_history(path, write=True) as history:
        history.hold_calibration(held._replace(ratios={**held.ratios, "older": 1.2}))
        (report,) = make_report([RoomCounts.of(history)], Query()).rooms
    assert (report.unit, report.total.count.peak) == (unit, peak)
    assert [day.tallies.get("people") is None for _, day in report.rows(By.DAY)] == [unit == "devices", False]
    assert report.rows(By.DAY)[-1].figures.tallies["people"].peak == 10


def test_a_hub_takes_over_the_file_that_each_room_had_in_format_1(tmp_path):
    earlier = shutil.copy(ROOT / "tests/stored/history-v1.db", tmp_path / "hub-cafe.db")
    for _ in range(2):
        counting_room(history=tmp_path / "hub.db", name="cafe", source="sniffers").save()
    with open_history(earlier) as old, open_history(tmp_path / "hub.db", "cafe") as new:
        assert new.ticks() == old.ticks()
        assert (then := new.calendar().on(date(2026, 1, 1))).capacity == old.room().capacity
        assert then.opening_hours == old.room().opening_hours
        assert [entry[:3] for entry in new.head_counts.entries()] == [
            entry[:3] for entry in old.head_counts.entries()
        ]
    assert earlier.read_bytes() == (ROOT / "tests/stored/history-v1.db").read_bytes()


def test_the_peak_of_a_total_is_that_of_the_sum_whatever_the_intervals(tmp_path):
    path = tmp_path / "hub.db"
    write_history(
        path, steady(MONDAY, 12, 30) + steady(MONDAY + 43_200, 12, 0), room="a", capacity=20, floor=1
    )
    later = [stored_tick(MONDAY + time, 24 * (time >= 42_900), 1300) for time in range(0, 86_400, 1300)]
    write_history(path, later, room="b", capacity=20, floor="Basement")
    table = rows(path, "--total", "--to", "2025-03-10")
    assert column(table, "room") == ["a", "b", "Basement", "Floor 1", "All rooms"]
    figures = (
        "devices_peak",
        "devices_peak_time",
        "devices_mean",
        "hours_over_capacity",
        "capacity_share_peak",
    )
    assert [table[-1][name] for name in figures] == [
        "54.0",
        "2025-03-10T11:55:00+00:00",
        "27.08",
        "0.08",
        "1.35",
    ]


def test_a_room_without_a_count_is_not_empty_and_a_closed_one_is(tmp_path):
    write_history(path := tmp_path / "hub.db", steady(MONDAY, 72), room="a", capacity=20)
    ticks = steady(MONDAY, 24, 30) + steady(MONDAY + 2 * 86_400, 24, 30)
    write_history(path, ticks, room="b", capacity=60, closed="2025-03-12")
    days = of_all(rows(path, "--total"))
    assert (column(days, "devices_peak"), column(days, "coverage")) == (
        ["40.0", "10.0", "10.0"],
        ["1.0", "0.5", "1.0"],
    )
    assert column(days, "capacity_share_mean") == ["0.5"] * 3
    [week] = of_all(rows(path, "--total", "--by", "week"))
    assert (week["devices_mean"], week["coverage"]) == ("30.0", "0.8")


@pytest.mark.parametrize("format", ["table", "csv", "json", "html"])
def test_rooms_that_never_counted_or_never_opened_do_not_stop_a_report(tmp_path, format):
    write_history(path := tmp_path / "hub.db", steady(MONDAY, 1), room="a", name="Annex", floor=1)
    write_history(path, room="b", name="Bindery", floor=2)
    write_history(path, steady(MONDAY, 1), room="c", opening_hours="Sun 9-17")
    for options in ([], ["--total"], ["--total", "--from", "2020-01", "--to", "2020-01"]):
        printed = sniffd("report", path, "--format", format, *options, check=True).stdout
        assert ("Annex" in printed, "Bindery" in printed) == (True, True)


def test_rooms_in_two_zones_have_a_total_only_in_one(tmp_path):
    files = [
        write_history(tmp_path / f"{zone}.db", steady(MONDAY, 1), timezone=zone) for zone in ("UTC", "Japan")
    ]
    assert_refused(sniffd("report", *files, "--total"), "--timezone")
    assert "have no total" in sniffd("report", *files, "--format", "html").stdout
    assert column(of_all(rows(*files, *files, "--total", "--timezone", "UTC")), "devices_peak") == ["20.0"]


def hourly(days, devices):
    return [
        stored_tick(MONDAY + 86_400 * day + 3600 * hour, devices, 3600) for day in days for hour in range(24)
    ]


def test_some_rooms_are_not_called_all(tmp_path):
    for number, room in enumerate("abc"):
        write_history(path := tmp_path / "hub.db", hourly([0], 10), room=room, floor=min(number, 1))
    some, every = (
        column(rows(path, "--total", *(f"--room={room}" for room in rooms)), "room")
        for rooms in ("ab", "abc")
    )
    assert some == ["a", "b", "Floor 0, chosen rooms", "Floor 1, chosen rooms", "Chosen rooms"]
    assert every[3:] == ["Floor 0", "Floor 1", "All rooms"]
    assert "2 chosen rooms" in sniffd("report", path, "--room=a", "--room=b", "--format=html").stdout


def test_python_gets_what_the_command_prints(tmp_path):
    for room in "abc":
        write_history(path := tmp_path / "hub.db", hourly([0, 1], 10), room=room)
    options = "--from=2025-03-11", "--by=hour", "--room=a", "--room=c", "--total", "--format=json"
    made = report_of(path, start=date(2025, 3, 11), by="hour", rooms=["a", "c"], total=True)
    assert made == json.loads(sniffd("report", path, *options).stdout)
    assert [(room["room"], room["total"]["person_hours"]) for room in made["rooms"]][-1] == (
        "Chosen rooms",
        480,
    )
    with pytest.raises(UserError, match="choose from quarter"):
        report_of(path, by="year")


def test_an_outage_is_named_and_makes_no_day_unusual(tmp_path):
    for room in "abcdef":
        days = [day for day in range(42) if room != "f" or not 3 <= day < 28]
        write_history(path := tmp_path / "hub.db", hourly(days, 70 if room == "f" else 10), room=room)
    with open_rooms([path], {}) as rooms:
        building = make_report(rooms, Query(totals=True))
        last_month = digest(rooms, "month", MONDAY + 30 * 86_400)
    assert findings.unusual_days(building.total) == []
    assert [outage.text(True) for outage in findings.outages(building.rooms)] == [
        "Counts of f are missing from 13 Mar to 6 Apr."
    ]
    assert building.total.total.person_hours == 24 * (42 * 50 + 17 * 70)
    assert last_month.title == "Occupancy from 2025-03-01 to 2025-03-31"
    assert last_month.text.startswith(f"All rooms: {24 * (22 * 50 + 3 * 70):,} device-hours.")
    assert "Counts of f are missing from 1 Mar to 9 Mar." not in last_month.report[1]
    assert "Counts of f are missing from 13 Mar to 31 Mar." in last_month.report[1]


def test_a_report_that_is_sent_does_not_tell_one_person_from_three(tmp_path):
    def sent(quiet):
        busy_hours = [MONDAY + 86_400 * day + 12 * 3600 for day in range(14)]
        for room in "ab":
            ticks = hourly(range(14), quiet)
            ticks = [stored_tick(tick.time, 40, 3600) if tick.time in busy_hours else tick for tick in ticks]
            write_history(path := tmp_path / f"{quiet}.db", ticks, room=room, capacity=50)
        with open_rooms([path], {}) as rooms:
            html = digest(rooms, "week", MONDAY + 15 * 86_400).report[1]
        # The hours of use are a sum over the whole period, and give no count at any time.
        return re.sub(r'[\d,]+ device-hours|"Person-hours">[\d,]+', "", html)

    assert sent(1).splitlines() == sent(3).splitlines()
    assert "&lt;10 devices" in sent(2)


def test_the_days_to_come_are_not_missing(tmp_path):
    with open_rooms([write_history(tmp_path / "lab.db", hourly(range(-9, 0), 10))], {}) as rooms:
        coverages = [
            make_report(rooms, Query("2025-03", "2025-03"), MONDAY + days * 86_400).rooms[0].total.coverage
            for days in (0, 1, 50)
        ]
        with pytest.raises(UserError, match="still to come"):
            make_report(rooms, Query("2025-04", "2025-04"), MONDAY)
    assert coverages == pytest.approx([1, 0.9, 9 / 31])


def test_reading_in_small_batches_changes_no_figure(tmp_path, monkeypatch):
    rng = random.Random(0)
    for number, room in enumerate("abc"):
        ticks = [stored_tick(MONDAY + at, rng.randrange(40), 700) for at in rng.sample(range(900_000), 900)]
        hours = f"{6 + number}:20-18:00"
        write_history(path := tmp_path / "hub.db", ticks, room=room, floor=number // 2, opening_hours=hours)

    def figures():
        with open_rooms([path], {}) as rooms:
            building = make_report(rooms, Query(by=By.QUARTER, totals=True))
        parts = [
            [row for by in (By.QUARTER, By.WEEK) for _, row in each.rows(by)] for each in building.reports
        ]
        parts += [each.typical_week().values() for each in building.reports]
        return [
            value
            for part in parts
            for row in part
            for value in (row.coverage, row.person_hours, *(row.count or ()))
        ]

    whole = figures()
    monkeypatch.setattr(summing, "_BATCH_TICKS", 150)
    monkeypatch.setattr(summing, "_MOST_STEPS_HELD", 1)
    assert np.allclose(figures(), whole, rtol=0, atol=1e-6)


def test_the_summarys_answers(tmp_path):
    def devices(day, hour):
        return (
            0 if hour < 12 else 5 if day < 0 else 40 if day == 9 else 22 if (day % 7, hour) == (1, 15) else 10
        )

    ticks = [
        stored_tick(MONDAY + 86_400 * day + 3600 * hour, devices(day, hour), 3600)
        for day in range(-35, 35)
        for hour in range(24)
    ]
    with open_history(path := write_history(tmp_path / "room.db", ticks)) as history:
        building = make_report([RoomCounts.of(history)], Query("2025-03-10", format=Format.HTML))
    [report], [earlier] = building.rooms, building.earlier.rooms
    assert findings.daily_peaks(report) == pytest.approx((440 / 35, 22))
    assert [hour[:2] for hour in findings.busiest_hours(report)[:2]] == [(1, 15), (2, 12)]
    assert [(day.start.day, day.mean, day.usual) for day in findings.unusual_days(report)] == [(19, 20, 5)]
    assert findings.change(report, earlier) == pytest.approx(1.2)
    [room] = json.loads(sniffd("report", path, "--from", "2025-03-10", "--format", "json").stdout)["rooms"]
    assert (room["daily_peak_mean"], room["daily_peak_percentile_90"]) == (12.57, 22)


@pytest.mark.parametrize(
    ("days", "earlier"),
    [
        (("2025-03-01", "2025-04-01"), ("2025-02-01", "2025-03-01")),
        (("2025-01-01", "2025-04-01"), ("2024-10-01", "2025-01-01")),
        (("2025-03-10", "2025-03-22"), ("2025-02-24", "2025-03-08")),
    ],
)
def test_the_earlier_period_has_whole_months_or_the_same_weekdays(days, earlier):
    period, wanted = (Period(*(at(f"{day}T00:00Z") for day in each)) for each in (days, earlier))
    assert period.before(RoomSettings(timezone="UTC")) == wanted
