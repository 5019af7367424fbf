"""The command, and the forecast of a running room."""

import csv
import json

import pytest

from sniffd.reports.forecast.forecaster import Forecaster
from tests.support.program import FIXTURES, assert_refused, eventually, replay_ticks, sniffd
from tests.support.regular_room import NOW, regular_history, regular_room, regular_ticks, usual
from tests.support.ticks import make_tick, read, scrape, show

AT = ["--at", "2026-03-11 10:00"]
CALIBRATION = {"format_version": 1, "devices": [0, 10], "people": [0, 5]}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    path = tmp_path_factory.mktemp("forecast") / "lab.db"
    return regular_history(path, regular_ticks(21), name="Lab", opening_hours="8-15")


def test_the_three_formats_agree(history):
    table, text, whole = (
        sniffd("forecast", history, *AT, "--hours", 6, "--format", form, check=True).stdout
        for form in ("table", "csv", "json")
    )
    rows, whole = list(csv.DictReader(text.splitlines())), json.loads(whole)
    assert (len(rows), whole["unit"]) == (24, "devices")
    peak = whole["rows"][15]
    assert (peak["time"], peak["expected"]) == ("2026-03-11T14:00:00+01:00", pytest.approx(40, rel=0.07))
    assert rows[15] == {name: str(value) for name, value in (peak | {"open": 1, "unit": "devices"}).items()}
    assert (rows[-1]["expected"], rows[-1]["open"], whole["rows"][-1]["expected"]) == ("", "0", None)
    figures = "Wed 2026-03-11 14:00 {expected:.0f} {low:.0f} to {high:.0f} {usual:.0f}".format(**peak)
    assert figures in " ".join(table.split())
    assert table.count("closed") == 1
    assert "devices (" in table.splitlines()[-1]


def test_what_cannot_be_forecast_is_refused_with_its_cause(history):
    assert_refused(
        sniffd("forecast", history, "--room", "lab", "--at", "2026-02-25"), "Lab", "7 more open days"
    )
    assert_refused(sniffd("forecast", history, "--at", "2025-02-25"), "run from 2026-02-18 to 2026-03-11")
    assert_refused(sniffd("forecast", history, "--at", "noon"), "--at 'noon'", "2025-03-13T09:30")


def test_a_calibration_puts_the_whole_past_in_people_and_a_scrape_makes_no_forecast(tmp_path, monkeypatch):
    room = regular_room(tmp_path / "lab.db", calibration=CALIBRATION)
    monkeypatch.delattr(Forecaster, "forecast")
    count = room.status().in_an_hour
    assert count.expected == pytest.approx(usual(NOW + 3600) / 2, rel=0.1)
    metrics = scrape(room)
    assert f"sniffd_forecast_people {count.expected}\n" in metrics
    assert f"sniffd_forecast_people_high {count.high}\n" in metrics
    assert "forecast_devices" not in metrics
    charted = read(room, "/chart.json")["forecast"]["steps"][3]["forecast"]
    assert (charted["expected"], charted["usual"]) == (count.expected, count.usual)
    assert charted["low"] < count.low < count.high < charted["high"], "the page adds the count's own error"
    assert read(room, "/chart.json", back=1)["forecast"]["steps"] == []


def test_it_follows_the_count_and_has_no_metric_for_a_closed_time(tmp_path):
    room = regular_room(tmp_path / "lab.db")
    show(room, make_tick(devices=90, time=NOW + 300))
    room.update_forecast()
    assert room.status().forecast.steps[0].expectation.expected > 2 * usual(NOW + 900)
    show(room, make_tick(time=NOW + 5 * 3600))
    assert "sniffd_forecast" not in scrape(room)


def test_new_hours_reach_it_at_once(tmp_path):
    room = regular_room(tmp_path / "lab.db")
    assert room.status().in_an_hour
    room.change_settings(room.settings.changed(room={"opening_hours": ["8-9"]}))
    room.update_forecast()
    assert room.status().in_an_hour is None


def test_a_young_room_says_what_it_waits_for(tmp_path):
    chart = read(regular_room(tmp_path / "lab.db", days=4), "/chart.json")
    assert chart["forecast"]["steps"] == []
    assert "takes 10 more open days." in chart["forecast"]["note"]


def test_the_daemon_makes_it_by_itself(tmp_path, start_daemon):
    start = replay_ticks(capture := FIXTURES / "hwsim.pcap")[0]["time"]
    history = regular_history(tmp_path / "lab.db", regular_ticks(21, end=start - 600))
    daemon = start_daemon("replay", capture, "--history", history, "--speed", 10, "--loop")
    assert eventually(lambda: "sniffd_forecast_devices" in daemon.metrics(), 30)
