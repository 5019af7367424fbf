"""The data that the page reads, and its downloads."""

import csv
import json
import time
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from sniffd.outputs.status import Reception
from sniffd.web.staff.routes import staff_routes
from tests.support.frames import START
from tests.support.history import stored_tick, write_history
from tests.support.http_server import serving
from tests.support.live_daemon import patched
from tests.support.program import eventually, http_get
from tests.support.ticks import answer, counting_room, make_tick, read


def test_the_status_has_the_last_day_unless_it_is_brief():
    room = counting_room(make_tick(), make_tick(60, devices=4))
    report = read(room, "/status.json")
    assert (report["format_version"], report["problem"], report["latest"]["devices"]) == (1, None, 4)
    assert (report["history"]["time"], report["history"]["devices"]) == ([START, START + 60], [12, 4])
    assert report.keys() - read(room, "/status.json", brief="").keys() == {"history"}


def test_an_adapter_that_is_gone_is_named_while_the_other_listens():
    room = counting_room(make_tick())
    room.reception = Reception(adapters={"wlan1": None, "wlan2": "it is unplugged"})
    worst = read(room, "/status.json")["health"][0]
    assert worst == {"level": "warning", "text": "Adapter wlan2 is not listening: it is unplugged."}


def test_the_chart_and_the_csv_join_what_is_stored_to_what_is_not_saved_yet(tmp_path):
    path = write_history(tmp_path / "room.db", [stored_tick(START - 7200, 4), stored_tick(START - 7170, 8)])
    room = counting_room(make_tick(), settings={"room": {"timezone": "Asia/Kolkata"}}, history=path)
    steps = read(room, "/chart.json")["steps"]
    devices = {"mean": 6, "low": 3, "high": 12, "peak": 8, "peak_time": START - 7170}
    assert steps[0] == {"time": START - 7200, "offset": 19_800, "devices": devices}
    assert (len(steps), [step["devices"]["mean"] for step in steps if "devices" in step]) == (121, [6, 12])
    rows = csv.DictReader(answer(room, "/report.csv", by="hour")[1].splitlines())
    assert [row["devices_mean"] for row in rows if row["devices_mean"]] == ["6.0", "12.0"]


@pytest.mark.parametrize("interval", [30, 90, 600])
def test_a_steady_day_has_no_gap_at_any_interval(interval):
    ticks = map(make_tick, range(0, 90_000, interval))
    room = counting_room(*ticks, settings={"window": {"interval_seconds": interval}})
    assert all("devices" in step for step in read(room, "/chart.json")["steps"])


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/chart.json", {"span": "year"}),
        ("/chart.json", {"back": "-1"}),
        ("/report.csv", {"by": "minute"}),
        ("/report.html", {"from": "<b>"}),
        ("/report.html", {"from": "1971-01"}),
    ],
)
def test_a_wrong_query_is_refused_as_plain_text(path, query):
    with serving(staff_routes([counting_room(make_tick())])) as server:
        (client := HTTPConnection(*server.listener.getsockname())).request(
            "GET", f"{path}?{urlencode(query)}"
        )
        with client.getresponse() as response:
            assert (response.status, response.getheader("Content-Type")) == (400, "text/plain; charset=utf-8")


def test_a_hub_refuses_years_by_hour_and_gives_them_by_week():
    with serving(staff_routes([counting_room(make_tick(), name=name) for name in "abcd"])) as server:
        hours, weeks = (http_get(f"{server.url}/report.csv?by={by}&from=2023-01") for by in ("hour", "week"))
    assert (hours[0], weeks[0]) == (400, 200)
    assert "at most 1,200 days" in hours[1]


def test_the_demo_has_a_week_and_its_clock_stays_behind_the_real_one(start_daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("SNIFFD_HISTORY_FILE", str(tmp_path / "real.db"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    hurried = patched("import sniffd.cli.commands.demo as demo; demo._SPEED, demo._HOURS_BEHIND = 10_000, 1")
    daemon = start_daemon("demo", prefix=hurried)

    def latest_time():
        latest = json.loads(daemon.get("/status.json")[1] or "{}").get("latest")
        return latest["time"] if latest else 0

    eventually(lambda: latest_time() > time.time() - 60, seconds=180)
    time.sleep(1)
    assert latest_time() <= time.time()
    steps = json.loads(daemon.get("/chart.json?span=week")[1])["steps"]
    assert sum("devices" in step for step in steps) > 6 * 96
    assert "(simulated)" in daemon.get("/report.html")[1]
    assert daemon.stop() == 0
    assert list(tmp_path.iterdir()) == [daemon.log_path]
