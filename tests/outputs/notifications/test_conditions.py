"""The conditions agree with the shipped alerts: promtool is given the metrics of the same rooms."""

from collections import Counter
from dataclasses import replace
from datetime import date

import yaml

from sniffd.core.head_count_record import Record
from sniffd.core.reasons import Reason
from sniffd.hub.metrics import SensorsCollector
from sniffd.hub.sensor_state import PROBLEMS, SensorHealth
from sniffd.outputs.metrics import StatusCollector
from sniffd.outputs.notifications.conditions import CONDITIONS
from sniffd.outputs.notifications.incidents import Told, Watch
from sniffd.outputs.status import HistoryHealth, Reception
from sniffd.settings.notifications import NotificationSettings
from tests.support.program import ROOT, needs
from tests.support.prometheus import promtool
from tests.support.ticks import counting_room, make_tick

ALERTS = ROOT / "config/prometheus/alerts.yml"
CLOSED = {"opening_hours": "Mon 03:00-03:01", "closed": str(date.today())}
ONE_SILENT = {"door": PROBLEMS["silent"], "desk": None}
# Prometheus has two alerts for each of these faults, and a message tells of it once.
SAID_BY_ANOTHER = {("all-silent", "SniffdSnifferProblem"), ("one-missed", "SniffdCountInDoubt")}


def rooms():
    def room(*ticks, reception=None, room=None, **changes):
        made = counting_room(*ticks, settings={"room": room or {}}, source="sniffers")
        made.reception = reception or Reception()
        return replace(made.status(), **changes)

    named = {
        "well": room(make_tick(), room={"capacity": 12, "opening_hours": "0-24"}),
        "deaf": room(make_tick(), reception=Reception("no adapter"), room={"capacity": 1} | CLOSED),
        "stale": room(),
        "one-silent": room(make_tick(), reception=Reception(sniffers=ONE_SILENT)),
        "one-missed": room(make_tick(warnings=["radio_missing"]), reception=Reception(sniffers=ONE_SILENT)),
        "all-silent": room(reception=Reception("none", sniffers={"door": PROBLEMS["silent"]})),
        "unsaved": room(make_tick(), history=HistoryHealth("the disk is full", 0, 0)),
        "saved": room(make_tick(), history=HistoryHealth(None, 0, 0)),
        "drifted": room(make_tick(), head_count_record=Record(10, 9.0, 2)),
        "on-target": room(make_tick(), head_count_record=Record(10, 1.0, 8)),
        "many-devices": room(make_tick(devices=12.1), room={"capacity": 12}),
        "many-people": room(make_tick(devices=5, people=13), room={"capacity": 12}),
        "few-people": room(make_tick(devices=20, people=0), room={"capacity": 12}),
        "closed-used": room(make_tick(), room=CLOSED),
        "closed-empty": room(make_tick(devices=0), room=CLOSED),
        **{reason.value: room(make_tick(warnings=[reason.value])) for reason in Reason},
    }
    return [replace(status, name=name) for name, status in named.items()]


def series_of(statuses):
    def sensors(status):
        return lambda: {
            name: SensorHealth(not problem, problem and "silent", dropped=Counter())
            for name, problem in status.reception.sniffers.items()
        }

    collectors = [
        StatusCollector([lambda status=status: status for status in statuses]),
        SensorsCollector({status.name: sensors(status) for status in statuses}),
    ]
    for sample in (
        each for collector in collectors for metric in collector.collect() for each in metric.samples
    ):
        labels = ",".join(f'{key}="{value}"' for key, value in sample.labels.items())
        yield {"series": f"{sample.name}{{{labels}}}", "values": f"{float(sample.value)}x40"}


@needs("promtool")
def test_the_same_rooms_are_told_of_at_the_same_minutes(tmp_path):
    statuses, watch, checks = rooms(), Watch(told := Told()), []
    for minute in range(35):
        watch.update(statuses, NotificationSettings(), 60 * minute)
        firing = {(incident.key.room, incident.key.condition) for incident in told.incidents}
        assert not firing & SAID_BY_ANOTHER
        firing |= {(room, name) for room, name in SAID_BY_ANOTHER if minute >= CONDITIONS[name].wait_minutes}
        samples = [{"labels": f'{{room="{room}",alertname="{name}"}}', "value": 1} for room, name in firing]
        query = 'max by (room, alertname) (ALERTS{alertstate="firing"})'
        checks.append({"expr": query, "eval_time": f"{minute}m", "exp_samples": samples})
    assert {name for _, name in firing} == CONDITIONS.keys()
    test = {"interval": "1m", "input_series": list(series_of(statuses)), "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_every_alert_has_a_condition_unless_a_room_s_status_cannot_show_it():
    [group] = yaml.safe_load(ALERTS.read_text())["groups"]
    alerts = {rule["alert"] for rule in group["rules"] if "alert" in rule}
    assert alerts - CONDITIONS.keys() == {"SniffdDown", "SniffdBrokerAway", "SniffdDroppingFrames"}
