"""The files in config/prometheus and config/grafana, against a real Prometheus.

It scrapes a paced replay, and holds an old capture that was backfilled.
"""

import json
import math
import re
import shutil
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from string import Template

import pytest

from sniffd.core.tick import SIGNAL_LIMITS_DBM
from tests.support.frames import START, beacon_frame, pcap_bytes
from tests.support.http_server import serving
from tests.support.hub import hub_routes
from tests.support.leaks import distinctive_frames
from tests.support.program import (
    ROOT,
    Daemon,
    assert_refused,
    eventually,
    free_port,
    needs,
    replay_ticks,
    sniffd,
)
from tests.support.prometheus import promtool, running_prometheus, with_demo_job

pytestmark = needs("prometheus", "promtool")

PROMETHEUS, GRAFANA = ROOT / "config" / "prometheus", ROOT / "config" / "grafana"
DASHBOARD = json.loads((GRAFANA / "sniffd.json").read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", ())
}
OF_A_HUB = [panel for panel in QUERIES if panel.startswith("Building and floors")]
# A healthy replay has nothing for these. Tests of their own give them made-up series.
NOT_OF_A_REPLAY = ("Building", "In an hour", "Forecast against the count B", "Problems", "Head counts")
THURSDAY_AT_NINE = int(datetime(2024, 3, 7, 9, tzinfo=UTC).timestamp())
ROOM, NOTE = 'Café "A"\\n} 1', "two\nlines"
CALIBRATION = "[calibration]\nformat_version = 1\ndevices = [0, 10]\npeople = [0, 5]\n"


def chosen(query, instance=".+", room=".*", utc_offset=0):
    """Fills the variables in as Grafana does."""
    return Template(query).safe_substitute(
        instance=instance, room=room, utc_offset=utc_offset, __rate_interval="1m"
    )


def assert_shown(folder, series, *checks, rules=()):
    """`series` has values five minutes apart. A check is a panel, a time, and the values by their labels."""
    test = {
        "interval": "5m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {
                # A day of the typical week will do.
                "expr": chosen(QUERIES.get(panel, panel)).replace("[4w:", "[1d:"),
                "eval_time": time,
                "exp_samples": [
                    {"labels": f"{{{labels}}}", "value": value} for labels, value in shown.items()
                ],
            }
            for panel, time, shown in checks
        ],
    }
    (folder / "panels.yml").write_text(json.dumps({"rule_files": list(map(str, rules)), "tests": [test]}))
    assert "SUCCESS" in promtool("test", "rules", folder / "panels.yml")


def in_hours(value, *hours):
    return {f'day="4", hour="{hour:02}"': value for hour in hours}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    heard = sorted([*distinctive_frames(600), *(beacon_frame(second, stations=3) for second in range(600))])
    frames = [frame._replace(time=frame.time - START + THURSDAY_AT_NINE) for frame in heard]
    (folder / "old.pcap").write_bytes(pcap_bytes(frames))
    (folder / "site.toml").write_text(CALIBRATION + "[room]\ncapacity = 80\n[capture]\ndata_frames = true\n")
    return folder


@pytest.fixture(scope="module")
def replay_arguments(folder):
    return [folder / "old.pcap", "--config", folder / "site.toml"]


@contextmanager
def scraped(sensor, folder):
    """A Prometheus with the shipped configuration, once it has a count of the sensor."""
    shipped = with_demo_job((PROMETHEUS / "prometheus.yml").read_text())
    ours = shipped.replace(":9802", f":{sensor.port}").replace(":9093", f":{free_port()}")
    (folder / "prometheus.yml").write_text(ours.replace("15s", "1s"))
    shutil.copy(PROMETHEUS / "alerts.yml", folder)
    with running_prometheus(folder) as server:
        eventually(lambda: server.query("rate(sniffd_estimates_total[1m]) > 0 and sniffd_devices > 0"))
        yield server


@pytest.fixture(scope="module")
def sensor(folder, replay_arguments):
    daemon = Daemon(["replay", *replay_arguments, "--speed", 30, "--loop"], folder / "sniffd.log")
    yield daemon
    daemon.stop()


@pytest.fixture(scope="module")
def prometheus(folder, replay_arguments, sensor):
    labels = ["--label", f"room={ROOM}", "--label", f"note={NOTE}"]
    backfill = sniffd("replay", *replay_arguments, "--format", "openmetrics", *labels, check=True)
    (folder / "old.om").write_text(backfill.stdout)
    promtool("tsdb", "create-blocks-from", "openmetrics", "old.om", "data", cwd=folder)
    with scraped(sensor, folder) as server:
        yield server


def test_the_configuration_and_the_alerts_hold():
    promtool("check", "config", PROMETHEUS / "prometheus.yml")
    promtool("test", "rules", PROMETHEUS / "alerts_test.yml")


def test_every_alert_is_tested():
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts_test.yml").read_text()))


def test_the_scrape_is_clean(prometheus, sensor):
    assert promtool("check", "metrics", input=sensor.get("/metrics")[1]) == ""


def test_a_healthy_sensor_raises_no_alert(prometheus):
    def rules():
        return [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]

    eventually(lambda: prometheus.values("sniffd:room:info") == [1])
    eventually(lambda: all(rule["health"] == "ok" and not rule.get("alerts") for rule in rules()))


def test_the_buildings_row_has_each_floor_and_the_whole_and_says_what_is_missing(tmp_path):
    with serving(hub_routes()) as hub:
        target = {"job_name": "hub", "static_configs": [{"targets": [hub.url.removeprefix("http://")]}]}
        scraping = {"global": {"scrape_interval": "1s"}, "scrape_configs": [target]}
        (tmp_path / "prometheus.yml").write_text(json.dumps(scraping))
        with running_prometheus(tmp_path) as server:
            eventually(lambda: server.query("sniffd_building_devices"))
            found = [
                {labels.get("floor"): value for labels, value in server.query(chosen(QUERIES[panel]))}
                for panel in OF_A_HUB
            ]
            now = {
                labels["name"]: str(value) for labels, value in server.query(chosen(QUERIES["Devices now A"]))
            }
    assert now == {"Maps": "6.0", "Attic": "nan", "Cafe": "36.0", "Hall": "12.0"}
    assert found == [
        *({None: 54}, {"2": 33, "10": 6}),
        *({None: 54 / 80}, {"2": 33 / 60, "10": 6 / 20}),
        *({None: 1}, {"2": 0, "10": 1}),
    ]


@pytest.mark.parametrize("panel", [panel for panel in QUERIES if not panel.startswith(NOT_OF_A_REPLAY)])
def test_every_panel_has_figures_for_the_chosen_sensor_only(prometheus, sensor, panel):
    if panel.startswith("A typical week"):  # it samples every five minutes
        moment = {"time": prometheus.values("vector(time())")[0] + 290}
        query = QUERIES[panel].replace(":5m]", ":1m]")
    else:
        moment, query = {}, QUERIES[panel]
    values = prometheus.values(chosen(query, f"127.0.0.1:{sensor.port}"), **moment)
    assert values
    assert all(math.isfinite(value) and value >= 0 for value in values)
    assert prometheus.query(chosen(query, "another"), **moment) == []


def test_the_variables_find_live_and_backfilled_sensors(prometheus, sensor):
    found = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            found[variable["name"]] = prometheus.api(f"label/{label}/values", **{"match[]": chosen(selector)})
    assert found == {"instance": [f"127.0.0.1:{sensor.port}", "replay"], "room": [ROOM]}


def test_a_backfill_comes_back_tick_for_tick(prometheus, replay_arguments):
    ticks = replay_ticks(*replay_arguments)
    span = {"start": ticks[0]["time"], "end": ticks[-1]["time"], "step": 30}
    for panel, field in ("Devices A", "devices"), ("Devices C", "devices_high"), ("People A", "people"):
        [series] = prometheus.api("query_range", query=chosen(QUERIES[panel]), **span)["result"]
        assert (series["metric"]["room"], series["metric"]["note"]) == (ROOM, NOTE)
        assert [(at, float(value)) for at, value in series["values"]] == [
            (t["time"], t[field]) for t in ticks
        ]
    bands = prometheus.query(chosen(QUERIES["Devices by signal band A"]), time=span["end"])
    assert len(bands) == len(SIGNAL_LIMITS_DBM)
    assert {labels["min_rssi_dbm"]: value for labels, value in bands} == ticks[-1]["devices_above"]


@pytest.mark.parametrize(("utc_offset", "day", "hour"), [(0, "4", "09"), (5.5, "4", "14"), (-10, "3", "23")])
def test_the_typical_week_files_a_count_under_its_local_day_and_hour(prometheus, utc_offset, day, hour):
    query = chosen(QUERIES["A typical week, per room A"], utc_offset=utc_offset)
    [(labels, devices)] = prometheus.query(query, time=THURSDAY_AT_NINE + 86_400)
    assert labels == {"day": day, "hour": hour}
    assert devices > 0


def test_the_typical_week_shows_people_once_there_is_a_calibration_and_never_mixes_in_devices(tmp_path):
    series = {'sniffd_devices{instance="pi"}': "30x35", 'sniffd_people{instance="pi"}': "_x18 12x17"}
    panel = "A typical week, per room A"
    assert_shown(tmp_path, series, (panel, "80m", in_hours(30, 0, 1)), (panel, "170m", in_hours(12, 1, 2)))


def test_the_buildings_week_adds_its_hubs_up_in_one_unit(tmp_path):
    series = {
        'sniffd_building_devices{instance="east"}': "181x47",
        'sniffd_building_people{instance="east"}': "100x47",
        'sniffd_building_devices{instance="west"}': "19x47",
        # At first its one uncalibrated room has no count. Later that room is calibrated.
        'sniffd_building_people{instance="west"}': "10x3 stale _x31 10x11",
    }
    panel = "Building, a typical week A"
    assert_shown(tmp_path, series, (panel, "110m", in_hours(200, 0, 1)), (panel, "230m", in_hours(110, 0, 3)))


def test_a_hubs_address_is_shown_only_beside_another_hub(tmp_path):
    series = {
        'sniffd_building_rooms_missing{instance="east"}': "0x4",
        'sniffd_building_rooms_missing{instance="west"}': "_x2 1x2",
    }
    panel = f"sum by (hub) ({QUERIES['Building and floors, rooms missing A']})"
    assert_shown(tmp_path, series, (panel, "5m", {"": 0}), (panel, "15m", {'hub="east"': 0, 'hub="west"': 1}))


def test_no_legend_shows_an_id_or_an_address():
    legends = [target["legendFormat"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
    assert [legend for legend in legends if re.search(r"\{\{(room|instance)", legend)] == []


def test_a_room_goes_by_its_name_or_else_its_id_or_else_its_address(tmp_path):
    lab, hall, pi = 'instance="hub", room="lab"', 'instance="hub", room="hall"', 'instance="pi"'
    series = {
        f"sniffd_{name}{{{room}}}": "1x3" for name in ("devices", "capture_up") for room in (lab, hall, pi)
    }
    # The two names overlap, as they do if Prometheus was down while the room was renamed.
    series[f'sniffd_room_info{{{lab}, name="Lab; 6"}}'] = "1x1"
    series[f'sniffd_room_info{{{lab}, name="Studio"}}'] = "_ 1x2"
    others = {f'{hall}, name="hall"': 1, f'{pi}, name="pi"': 1}
    assert_shown(
        tmp_path,
        series,
        ("Devices A", "0m", {f'{lab}, name="Lab; 6"': 1} | others),
        (f"count({QUERIES['Devices A']})", "5m", {"": 3}),
        ("Devices A", "15m", {f'{lab}, name="Studio"': 1} | others),
    )


@pytest.mark.parametrize(
    ("rules", "stopped"),
    [
        ([PROMETHEUS / "alerts.yml"], 'instance="hub", room="lab", name="Lab"'),
        ([], 'instance="hub", name="hub"'),
    ],
    ids=["with the shipped rules", "without them"],
)
def test_a_stopped_sensor_reads_no_count(tmp_path, rules, stopped):
    lab = 'job="any", instance="hub", room="lab"'
    series = {
        'up{job="any", instance="hub"}': "1 0x5",
        f"sniffd_capture_up{{{lab}}}": "1 stale",
        f"sniffd_devices{{{lab}}}": "7 stale",
        f'sniffd_room_info{{{lab}, name="Lab"}}': "1 stale",
    }
    now = QUERIES["Devices now A"]
    is_nan = f"({now}) != bool ({now})"
    assert_shown(
        tmp_path,
        series,
        (now, "1m", {f'{lab}, name="Lab"': 7}),
        (is_nan, "25m", {stopped: 1}),
        ("State A", "1m", {'instance="hub", room="lab", name="Lab"': 3}),
        ("State A", "25m", {stopped: 0}),
        rules=rules,
    )


def test_the_forecast_and_the_problems_are_shown(tmp_path):
    pi, door = 'instance="pi"', 'sniffer="door", reason="late"'
    ends = [f"{unit}{end}" for unit in ("devices", "people") for end in ("_low", "", "_high")]
    series = {f"sniffd_forecast_{end}{{{pi}}}": f"{10 * n}+1x12" for n, end in enumerate(ends)} | {
        f'sniffd_room_info{{{pi}, name="Lab"}}': "1x12",
        f"sniffd_sniffer_problem{{{pi}, {door}}}": "0 1",
        f"sniffd_radio_adapters{{{pi}}}": "2 2",
        f"sniffd_radio_adapters_up{{{pi}}}": "2 1",
        f"sniffd_history_up{{{pi}}}": "1 0",
    }
    lab = f'{pi}, name="Lab"'
    assert_shown(
        tmp_path,
        series,
        *((f"In an hour {letter}", "60m", {lab: 10 * n + 12}) for n, letter in enumerate("ABCDEF")),
        ("Forecast against the count B", "60m", {lab: 40}),
        *((f"Problems {letter}", "0m", {}) for letter in "ABC"),
        ("Problems A", "5m", {f"{lab}, {door}": 1}),
        ("Problems B", "5m", {lab: 2}),
        ("Problems C", "5m", {lab: 0}),
    )


def test_the_record_of_the_head_counts_is_shown(tmp_path):
    series = {
        'sniffd_room_info{instance="pi", name="Lab"}': "1x288",
        'sniffd_calibration_error_people{instance="pi"}': "2.5x288",
        'sniffd_calibration_drifted{instance="pi"}': "1x288",
        'sniffd_last_head_count_timestamp_seconds{instance="pi"}': "43200x288",
    }
    shown = {"A": 2.5, "B": 1, "C": 0.5}
    lab = 'instance="pi", name="Lab"'
    assert_shown(tmp_path, series, *((f"Head counts {key}", "1d", {lab: shown[key]}) for key in shown))


@pytest.mark.parametrize("label", ["room", "room=", "1st=a", "__name__=a", "min_rssi_dbm=1"])
def test_a_wrong_label_is_refused(label):
    assert_refused(sniffd("replay", "-", "--format", "openmetrics", "--label", label, input=""), "--label")


def test_an_outage_is_a_gap_and_raises_an_alert(replay_arguments, start_daemon, tmp_path):
    sensor = start_daemon("replay", *replay_arguments, "--speed", 30, "--loop")
    with scraped(sensor, tmp_path) as prometheus:
        eventually(lambda: prometheus.values(chosen(QUERIES["State A"]), time=time.time() - 2) == [3])
        [before] = prometheus.values("vector(time())")
        sensor.stop()
        eventually(lambda: prometheus.values(chosen(QUERIES["State A"])) == [0])
        assert prometheus.query(chosen(QUERIES["Devices A"])) == []
        assert list(map(math.isnan, prometheus.values(chosen(QUERIES["Devices now A"])))) == [True]
        assert prometheus.values(chosen(QUERIES["State A"]), time=before - 1) == [3]
        eventually(lambda: prometheus.query('ALERTS{alertname="SniffdDown"}'))
    graphs = [panel for panel in DASHBOARD["panels"] if panel["type"] == "timeseries"]
    assert {panel["fieldConfig"]["defaults"]["custom"]["spanNulls"] for panel in graphs} == {False}
