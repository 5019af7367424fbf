import csv
import json
from datetime import datetime

import pytest

from sniffd.errors import UserError
from sniffd.history.periods import parse_bound
from sniffd.settings.room import RoomSettings
from tests.support.history import stored_tick, write_history
from tests.support.program import assert_refused, sniffd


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
    }
    figures = ("devices_mean", "hours_occupied", "coverage")
    assert [tuesday[name] for name in figures] == ["", "", "0.0"]
    assert [wednesday[name] for name in figures] == ["0.0", "0.0", "0.0417"]


def test_people_take_over_from_devices_once_there_is_a_calibration(path):
    write_history(path, steady(MONDAY, 24) + steady(MONDAY + 86_400, 24, people=4), capacity=20)
    table = rows(path)
    assert (column(table, "people_mean"), column(table, "capacity_share_mean")) == (
        ["", "4.0"],
        ["0.5", "0.2"],
    )
    lines = [line.split() for line in sniffd("report", path).stdout.splitlines()[3:]]
    assert [line[2:4] for line in lines[:2]] == [["devices", "10.0"], ["people", "4.0"]]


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
