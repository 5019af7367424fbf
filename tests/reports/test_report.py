import csv
import json
from datetime import datetime

import pytest

from sniffd.core.errors import UserError
from sniffd.reports.periods import parse_bound
from sniffd.settings.room import RoomSettings
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.program import assert_refused, sniffd
from tests.support.ticks import counting_room, make_tick


def at(text):
    return round(datetime.fromisoformat(text).timestamp())


MONDAY = at("2025-03-10T00:00Z")
PRAGUE = RoomSettings(timezone="Europe/Prague").zone


def steady(start, hours, devices=10, **fields):
    return [stored_tick(time, devices, **fields) for time in range(start, start + round(3600 * hours), 30)]


def rows(*arguments, **options):
    done = sniffd("report", *arguments, "--format", "csv", **options)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines()))


def column(table, name):
    return [row[name] for row in table]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "room.db"


def test_every_figure_of_a_day(path):
    ticks = (
        steady(MONDAY + 8 * 3600, 3, 0) + steady(MONDAY + 11 * 3600, 2, 6) + steady(MONDAY + 14 * 3600, 1, 18)
    )
    write_history(path, ticks + steady(MONDAY + 2 * 86_400, 1, 0), name="Lab", capacity=20)
    monday, tuesday, wednesday = rows(path)
    assert monday == {
        "room": "Lab",
        "start": "2025-03-10T00:00:00+00:00",
        "devices_mean": "5.0",
        "devices_peak": "18.0",
        "devices_peak_time": "2025-03-10T14:00:00+00:00",
        **dict.fromkeys(("people_mean", "people_peak", "people_peak_time"), ""),
        "capacity_share_mean": "0.25",
        "capacity_share_peak": "0.9",
        "hours_occupied": "3.0",
        "coverage": "0.25",
        "hours_over_capacity": "0.0",
        "share_in_doubt": "0.0",
        "unit": "devices",
        "floor": "",
        "person_hours": "30.0",
    }
    figures = ("devices_mean", "hours_occupied", "coverage")
    assert [tuesday[name] for name in figures] == ["", "", "0.0"]
    assert [wednesday[name] for name in figures] == ["0.0", "0.0", "0.0417"]


def total(*arguments):
    return json.loads(sniffd("report", *arguments, "--format", "json", check=True).stdout)["rooms"][-1][
        "total"
    ]


def calibrated_late(path, **options):
    return write_history(path, steady(MONDAY, 24, 30) + steady(MONDAY + 86_400, 24, people=4), **options)


def test_without_the_calibration_a_period_that_has_people_only_in_part_is_in_devices(path):
    table = rows(calibrated_late(path, capacity=20))
    assert column(table, "unit") == ["devices"] * 2
    assert (column(table, "people_mean"), column(table, "capacity_share_mean")) == (
        ["", "4.0"],
        ["1.5", "0.5"],
    )
    assert [total(path)[name] for name in ("people_mean", "capacity_share_peak")] == [None, 1.5]
    assert total(path, "--from", "2025-03-11")["unit"] == "people"


def test_the_calibration_that_a_daemon_used_serves_the_earlier_ticks(path):
    above = {"probing_above": {-60: 20}, "joined_above": {-60: 8}}
    write_history(path, steady(MONDAY, 24, 30, **above) + steady(MONDAY + 86_400, 24, people=4), capacity=10)
    calibration = {"format_version": 3, "devices": [0, 10], "people": [0, 5], "joined_weight": 0.5}
    settings = {"calibration": calibration | {"signal_limit_dbm": -60}}
    counting_room(settings=settings, history=path).save()
    assert column(rows(path), "people_mean") == ["12.0", "4.0"]
    figures = [
        total(path)[name] for name in ("unit", "people_mean", "capacity_share_peak", "hours_over_capacity")
    ]
    assert figures == ["people", 8, 1.2, 24]


def test_head_counts_alone_serve_the_earlier_ticks(path):
    calibrated_late(path, head_counts=head_counts_of(TWO_EACH, MONDAY))
    assert float(rows(path)[0]["people_mean"]) == pytest.approx(15, abs=1)


def test_a_mean_is_weighted_by_time(path):
    slow = [stored_tick(time, 20, seconds=300) for time in range(MONDAY, MONDAY + 43_200, 300)]
    assert total(write_history(path, slow + steady(MONDAY + 43_200, 12, 0)))["devices_mean"] == 10


@pytest.mark.parametrize("intervals", [(30, 300), (45, 60), (70, 3600)])
def test_no_second_counts_twice(path, intervals):
    for seconds in intervals:
        write_history(path, [stored_tick(MONDAY + at, seconds=seconds) for at in range(0, 7 * 3600, seconds)])
    assert total(path)["hours_occupied"] == 7


def test_a_filling_window_is_in_a_mean_only_where_there_is_nothing_else(path):
    filling = {"devices": 2, "warnings": ["partial_window", "no_signal"]}
    ticks = steady(MONDAY, 0.25, **filling) + steady(MONDAY + 900, 0.75) + steady(MONDAY + 3600, 1, **filling)
    table = rows(write_history(path, ticks), "--by", "hour")[:2]
    assert (column(table, "devices_mean"), total(path)["devices_mean"]) == (["10.0", "2.0"], 10)
    assert column(table, "share_in_doubt") == ["0.25", "1.0"]


def test_every_format_says_how_much_was_in_doubt(path):
    write_history(path, steady(MONDAY, 3) + steady(MONDAY + 3 * 3600, 1, warnings=["signal_stuck"]))
    assert total(path)["share_in_doubt"] == 0.25
    header, *_, last = sniffd("report", path).stdout.splitlines()[2:]
    assert (header.endswith("In doubt"), last.split()[-1]) == (True, "25%")
    assert "25% of that was in doubt" in " ".join(sniffd("report", path, "--format", "html").stdout.split())


@pytest.mark.parametrize(("days", "hours"), [(365, 0.01), (-4000, 0.5), (365 * 50, 30)])
def test_what_a_wrong_clock_left_does_not_set_the_period(path, days, hours):
    write_history(path, steady(MONDAY, 48) + steady(MONDAY + days * 86_400, hours))
    assert (total(path)["coverage"], total(path, "--from", "2025-03-11")["coverage"]) == (1, 1)
    assert "wrong clock" in sniffd("report", path).stderr


def test_a_short_visit_long_after_is_in_the_period(path):
    assert len(rows(write_history(path, steady(MONDAY, 48) + steady(MONDAY + 99 * 86_400, 2)))) == 100


def test_the_history_holds_the_zone_that_was_in_use(path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    counting_room(make_tick(), history=path).save()
    monkeypatch.setenv("TZ", "America/Chicago")
    assert rows(path)[0]["start"].endswith("+09:00")


def test_weeks_months_and_closed_days(path):
    ticks = [stored_tick(MONDAY + 3600 * hour, hour // 24, seconds=3600) for hour in range(28 * 24)]
    write_history(path, ticks[24:], closed=["2025-03-11"], capacity=25)
    weeks, months = (rows(path, "--by", by) for by in ("week", "month"))
    assert [row["start"][5:10] for row in weeks + months] == [
        "03-10",
        "03-17",
        "03-24",
        "03-31",
        "03-01",
        "04-01",
    ]
    assert column(weeks, "devices_mean") == ["4.0", "10.0", "17.0", "24.0"]
    assert column(months, "hours_over_capacity") == ["0.0", "48.0"]
    closed = rows(path, "--by", "week", "--closed", "2025-03-13 to 2025-03-30", "--closed", "6.4.2025")
    assert [(row["devices_peak"], row["coverage"]) for row in closed] == [("2.0", "1.0"), ("26.0", "1.0")]


@pytest.mark.parametrize(
    ("zone", "midnight", "hours"),
    [
        ("Europe/Prague", "2025-03-30T00:00:00+01:00", 23),
        ("Europe/Prague", "2025-10-26T00:00:00+02:00", 25),
        ("America/Santiago", "2025-09-07T01:00:00-03:00", 23),
        ("Australia/Lord_Howe", "2025-04-06T00:00:00+11:00", 24.5),
        ("Asia/Kathmandu", "2025-03-10T00:00:00+05:45", 24),
    ],
)
def test_a_day_follows_the_rooms_clocks(path, zone, midnight, hours):
    write_history(path, steady(at(midnight), hours), timezone=zone)
    [day] = rows(path)
    assert (day["start"], float(day["hours_occupied"]), day["coverage"]) == (midnight, hours, "1.0")
    by_hour = rows(path, "--by", "hour")
    assert len(set(column(by_hour, "start"))) == len(by_hour) == int(hours)
    assert set(column(by_hour, "coverage")) == {"1.0"}


def test_without_a_zone_it_is_the_machines(path, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Prague")
    write_history(path, steady(at("2025-10-26T00:00+02:00"), 26), timezone=None)
    assert column(rows(path), "start") == ["2025-10-26T00:00:00+02:00", "2025-10-27T00:00:00+01:00"]


def test_quarters_follow_the_rooms_clock_and_its_hours(path):
    ticks = [tick._replace(devices=tick.time % 3600 // 900) for tick in steady(MONDAY, 24)]
    write_history(path, ticks, timezone="Asia/Kathmandu", opening_hours="Mon 09:05-10:00")
    assert [
        (row["start"][11:16], row["devices_mean"], row["person_hours"])
        for row in rows(path, "--by", "quarter")
    ] == [
        ("09:00", "1.0", "0.17"),
        ("09:15", "2.0", "0.5"),
        ("09:30", "3.0", "0.75"),
        ("09:45", "0.0", "0.0"),
    ]


def test_only_opening_hours_count(path):
    ticks = [tick._replace(devices=tick.time % 86_400 // 3600) for tick in steady(MONDAY, 14 * 24)]
    write_history(path, ticks, opening_hours=["Mon-Tue 08:30-10:00", "Sat 23:00-01:00"])
    table = rows(path, "--by", "weekday")
    assert column(table, "weekday") == ["Monday", "Tuesday", "Saturday", "Sunday"]
    assert column(table, "devices_mean") == ["8.67", "8.67", "23.0", "0.0"]
    assert column(table, "hours_occupied") == ["3.0", "3.0", "2.0", "2.0"]
    assert set(column(table, "coverage")) == {"1.0"}
    assert len(rows(path, "--by", "weekday", "--opening-hours", "0-24")) == 7


def test_coverage_follows_a_change_of_the_interval(path):
    slow = [stored_tick(time, seconds=300) for time in range(MONDAY + 1800, MONDAY + 3600, 300)]
    write_history(path, steady(MONDAY, 0.25) + slow)
    assert rows(path, "--by", "hour")[0]["coverage"] == "0.75"


def test_several_rooms_keep_their_own_names_and_zones(tmp_path):
    lab = write_history(tmp_path / "lab.db", steady(MONDAY, 1), name="=1+1", timezone="Asia/Tokyo")
    write_history(tmp_path / "hall.db", steady(MONDAY, 1, 30))
    table = rows(lab, "hall.db", cwd=tmp_path)
    assert [(row["room"], row["start"][-6:]) for row in table] == [("'=1+1", "+09:00"), ("hall.db", "+00:00")]
    report = json.loads(sniffd("report", lab, tmp_path / "hall.db", "--format", "JSON").stdout)
    assert (report["format_version"], report["rooms"][0]["room"]) == (1, "=1+1")
    assert [room["total"]["devices_peak"] for room in report["rooms"]] == [10, 30]


@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ("2025-03", "2025-03-01T00:00+01:00", "2025-04-01T00:00+02:00"),
        ("2024-12", "2024-12-01T00:00+01:00", "2025-01-01T00:00+01:00"),
        (" 2025-03-30", "2025-03-30T00:00+01:00", "2025-03-31T00:00+02:00"),
        ("13.03.2025", "2025-03-13T00:00+01:00", "2025-03-14T00:00+01:00"),
        ("2025-03-13 09:30", "2025-03-13T08:30Z", "2025-03-13T08:30Z"),
        ("2025-03-13T09:30Z", "2025-03-13T09:30Z", "2025-03-13T09:30Z"),
    ],
)
def test_a_month_or_a_day_is_taken_whole(typed, start, end):
    assert [parse_bound(typed, PRAGUE, is_end=is_end) for is_end in (False, True)] == [at(start), at(end)]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("01/02/2025", "may be"),
        ("2025-10-26 02:30", "clocks change"),
        ("soon", "no time"),
        ("2025-13", "no time"),
    ],
)
def test_an_unclear_time_is_refused(typed, words):
    with pytest.raises(UserError, match=words):
        parse_bound(typed, PRAGUE, is_end=False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--from", "2025-04", "--to", "2025-03"], "check its start and its end"),
        (["--from", "1999-01"], "over 3,660 days"),
        (["--timezone", "Prague"], "--timezone: Prague is no time zone"),
        (["--closed", "03/04/2025"], "--closed"),
        (["--room", "Hall"], "there is no room Hall"),
        (["--compare-from", "2025-02"], "add --format html"),
        (["--capacity", "0"], "--capacity"),
        (["--opening-hours", "Sun 9-17"], "is closed"),
    ],
)
def test_a_wrong_option_is_named(path, options, words):
    assert_refused(sniffd("report", write_history(path, steady(MONDAY, 1)), *options), words)


def test_a_history_without_counts_says_so(path):
    assert_refused(sniffd("report", write_history(path)), "no counts yet")


def test_a_period_without_counts_names_the_one_that_has_them(path):
    write_history(path, [stored_tick(1_800_000_000)])
    empty = sniffd("report", path, "--from", "2025-03", "--to", "2025-03", check=True)
    assert "its counts run from 2027-01-15 to 2027-01-15" in empty.stderr
    assert_refused(sniffd("report", path, "--from", "2030-01"), "has counts only from 2027-01-15")
