"""Keeps the docs true to the code."""

import json
import re
import shutil
from dataclasses import fields

import pytest
from prometheus_client import generate_latest
from typer.main import get_command

from sniffd.cli.app import app
from sniffd.core.reasons import ADVICE, MAX_TESTED_DEVICES, Reason
from sniffd.core.tick import Tick
from sniffd.settings.loading import load_settings
from sniffd.settings.rooms import settings_by_room
from sniffd.settings.state import INSTALLED_FOLDERS
from tests.support.collectors import COLLECTORS, ROOM, SAMPLES
from tests.support.program import ROOT, needs
from tests.support.prometheus import promtool
from tests.support.ticks import answer


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def first_column(text, heading):
    """The code words in the first column of the table under this heading."""
    table = text.partition(heading)[2].partition("\n\n")[0]
    return [word for cell in re.findall(r"(?m)^\| (.+?) \|", table) for word in re.findall(r"`(.+?)`", cell)]


@pytest.fixture(scope="module")
def documented():
    rows = re.findall(r"(?m)^\| `(\w+)(?:\{(.+?)\})?` \| (\w+) \| (.+) \|$", page("prometheus"))
    return {name: (kind, re.findall(r"\w+", labels), meaning) for name, labels, kind, meaning in rows}


def test_the_readme_leads_to_a_count_and_names_no_settings_file():
    readme = (ROOT / "README.md").read_text()
    assert "sudo systemd/install\n" in readme
    assert re.findall(r"(?i)\S*toml\S*|/etc/\S*|settings file|--config|\bnano\b|sudoedit", readme) == []


def test_each_button_and_heading_that_a_page_names_is_on_the_site():
    labels = {
        "building": [
            "Rooms and sensors",
            "Set it up",
            "Get a code for a sensor",
            "Leave the hub",
            "Retire it",
        ],
        "calibration": ["Signal limit", "Nearer", "Farther", "Remove all"],
        "history": ["A report on any period"],
        "home-assistant": ["Test the connection", "Port, encryption and names", "The certificate to trust"],
        "privacy": ["Your own words on the door sign"],
        "visitors": ["The public view"],
    }
    staff = ROOT / "sniffd" / "web" / "staff"
    site = "".join(path.read_text() for path in [*staff.glob("templates/*"), *staff.glob("static/*.js")])
    for name, named in labels.items():
        text = " ".join(page(name).split())
        assert [label for label in named if f"**{label}**" not in text or label not in site] == []


@needs("promtool")
def test_the_shipped_prometheus_yml_scrapes_only_the_job_that_is_pasted_in(tmp_path):
    shutil.copytree(ROOT / "config" / "prometheus", tmp_path, dirs_exist_ok=True)
    job = re.search(r"(?s)```yaml\n(.+?)```", page("prometheus"))[1]
    pasted = (tmp_path / "prometheus.yml").read_text() + job
    (tmp_path / "prometheus.yml").write_text(pasted)
    promtool("check", "config", "--syntax-only", tmp_path / "prometheus.yml")
    assert re.findall(r"(?m)^ *- job_name: (\S+)", pasted) == ["sniffd-192.168.1.20-9802"]


def test_the_installed_files_are_listed_with_their_state_folders():
    for file, folder in INSTALLED_FOLDERS.items():
        assert f"| `{file}` | `{folder}` |" in page("usage")


def test_no_collector_is_missing_from_these_tests():
    source = "".join(path.read_text() for path in (ROOT / "sniffd").rglob("*.py"))
    assert set(re.findall(r"class (\w+)\(.*\bCollector\b", source)) == {type(c).__name__ for c in COLLECTORS}


def test_every_metric_is_listed_with_its_type_and_labels(documented):
    served = {}
    for kind, sample in SAMPLES:
        served.setdefault(sample.name, (kind, list(sample.labels)))  # the fuser's repeats come last
    assert {name: row[:2] for name, row in documented.items()} == served


def test_every_reason_fault_and_remedy_is_named(documented):
    for _, sample in SAMPLES:
        for label in sample.labels.keys() & {"reason", "fault", "remedy"}:
            assert f"`{sample.labels[label]}`" in documented[sample.name][2]


def test_no_page_alert_or_panel_names_a_metric_that_is_not_served(documented):
    paths = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("config/*/*.yml"),
        *ROOT.glob("config/*/*.json"),
    ]
    for path in paths:
        assert set(re.findall(r"\bsniffd_\w*[a-z]\b", path.read_text())) <= documented.keys(), path


@needs("promtool")
@pytest.mark.parametrize("collector", COLLECTORS, ids=lambda collector: type(collector).__name__)
def test_promtool_finds_no_fault(collector):
    assert promtool("check", "metrics", input=generate_latest(collector).decode()) == ""


def test_every_field_of_a_tick_is_listed():
    assert first_column(page("counts"), "| Field |") == [field.name for field in fields(Tick)]


@pytest.mark.parametrize("command", ["run", "replay", "demo", "simulate"])
def test_every_option_is_shown(command):
    section = page("usage").partition(f"\n## {command}\n")[2].partition("\n## ")[0]
    options = {flag for parameter in get_command(app).commands[command].params for flag in parameter.opts}
    assert set(re.findall(r"--[a-z][a-z-]*", section)) == {flag for flag in options if flag.startswith("--")}


def test_every_option_and_column_of_a_report_is_shown():
    options = {flag for parameter in get_command(app).commands["report"].params for flag in parameter.opts}
    shown = {word.split()[0] for word in first_column(page("history"), "| Option |")}
    assert shown == {flag for flag in options if flag.startswith("--")}
    header = answer(ROOM, "/report.csv")[1].splitlines()[0]
    assert set(first_column(page("history"), "| Column |")) == {*header.split(","), "weekday"}


def test_every_key_of_the_status_and_every_alert_is_listed():
    report = json.loads(answer(ROOM, "/status.json")[1])
    assert set(first_column(page("history"), "| Key |")) == report.keys()
    alerts = re.findall(r"alert: (\w+)", (ROOT / "config" / "prometheus" / "alerts.yml").read_text())
    assert first_column(page("prometheus"), "| Alert |") == alerts


def test_the_architecture_names_every_package():
    packages = [path.parent.relative_to(ROOT / "sniffd") for path in ROOT.glob("sniffd/*/**/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in page("architecture")] == []


def test_every_warning_is_listed():
    assert first_column(page("counts"), "| Reason |") == list(Reason) == list(ADVICE)
    assert f"Over {MAX_TESTED_DEVICES:,} devices" in page("counts")


def test_the_settings_of_a_building_work_as_printed(tmp_path):
    printed = page("several-sniffers").replace("/etc/sniffd", str(tmp_path))
    blocks = re.findall(r"(?s)```toml\n(.+?)```", printed)
    for name, text in zip(("fuser", "reading", "sniffd", "cafe"), [*blocks, ""], strict=True):
        (tmp_path / f"{name}.toml").write_text(text)
    rooms = settings_by_room(load_settings(tmp_path / "fuser.toml"))
    room = rooms[load_settings(tmp_path / "sniffd.toml").fusion.room].room
    assert (room.name, room.floor, room.capacity) == ("Reading room", "2", 80)
    assert room.opening_hours == rooms["cafe"].room.opening_hours != ()
