"""Keeps the docs true to the code."""

import re
import shutil
from dataclasses import fields

import pytest
from prometheus_client import generate_latest
from typer.main import get_command

from scripts.generate import GENERATED
from sniffd.cli.app import app
from sniffd.core.reasons import FILLED_IN, Reason
from sniffd.core.tick import Tick
from sniffd.daemon.site import Site
from sniffd.settings.loading import load_settings
from sniffd.settings.state import INSTALLED_FOLDERS
from tests.support.collectors import COLLECTORS, ROOM, SAMPLES
from tests.support.program import ROOT, needs
from tests.support.prometheus import promtool
from tests.support.ticks import answer

SERVED = {sample.name for _, sample in SAMPLES}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def first_column(text, heading):
    """The code words in the first column of the table under this heading."""
    table = text.partition(heading)[2].partition("\n\n")[0]
    return [word for cell in re.findall(r"(?m)^\| (.+?) \|", table) for word in re.findall(r"`(.+?)`", cell)]


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_file_is_current(name):
    assert (ROOT / name).read_text() == GENERATED[name](), "run `make generate`"


def test_the_reference_has_every_option_and_metric():
    reference = page("reference")
    for name, command in get_command(app).commands.items():
        section = reference.partition(f"\n### sniffd {name}\n")[2].partition("\n##")[0]
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert [flag for flag in flags if not re.search(f"`{flag}[ `]", section)] == []
    listed = {name.partition("{")[0] for name in first_column(reference, "| Metric |")}
    assert listed == SERVED
    # The reference tells the two types apart by this rule.
    assert {(kind, sample.name.endswith("_total")) for kind, sample in SAMPLES} == {
        ("counter", True),
        ("gauge", False),
    }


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
            "Holds the site's secret",
            "Withdraw the site's secret",
        ],
        "calibration": ["Signal limit", "Nearer", "Farther", "Remove all"],
        "history": ["A report on any period", "The hours and closed days that it uses", "Also for the past"],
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


def test_no_page_alert_or_panel_names_a_metric_that_is_not_served():
    paths = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("config/*/*.yml"),
        *ROOT.glob("config/*/*.json"),
    ]
    for path in paths:
        assert set(re.findall(r"\bsniffd_\w*[a-z]\b", path.read_text())) <= SERVED, path


@needs("promtool")
@pytest.mark.parametrize("collector", COLLECTORS, ids=lambda collector: type(collector).__name__)
def test_promtool_finds_no_fault(collector):
    assert promtool("check", "metrics", input=generate_latest(collector).decode()) == ""


def test_every_field_of_a_tick_is_listed():
    assert first_column(page("counts"), "| Field |") == [field.name for field in fields(Tick)]


def test_every_column_of_a_report_is_listed():
    header = answer(ROOM, "/report.csv")[1].splitlines()[0]
    assert set(first_column(page("data"), "| Column |")) == {*header.split(","), "weekday"}


def test_the_architecture_names_every_package():
    packages = [path.parent.relative_to(ROOT / "sniffd") for path in ROOT.glob("sniffd/*/**/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in page("architecture")] == []


def test_every_warning_is_listed():
    assert first_column(page("reference"), "| Reason |") == [*Reason, FILLED_IN]


def test_the_settings_of_a_building_work_as_printed(tmp_path):
    printed = page("several-sniffers").replace("/etc/sniffd", str(tmp_path))
    blocks = re.findall(r"(?s)```toml\n(.+?)```", printed)
    for name, text in zip(("fuser", "reading", "sniffd", "cafe"), [*blocks, ""], strict=True):
        (tmp_path / f"{name}.toml").write_text(text)
    rooms = Site.load(tmp_path / "fuser.toml", {}, is_hub=True).by_room()
    room = rooms[load_settings(tmp_path / "sniffd.toml").fusion.room].room
    assert (room.name, room.floor, room.capacity) == ("Reading room", "2", 80)
    assert room.opening_hours == rooms["cafe"].room.opening_hours != ()
