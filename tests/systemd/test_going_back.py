"""Going back to the real 0.2.0, and forward again. The guests show that its units run the script."""

import importlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from sniffd.calibration.setup import Setup
from sniffd.daemon.accounts import Accounts, Right
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import FORMAT_1_SETUP
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.watched_file import WatchedFile
from sniffd.settings import Settings
from sniffd.settings.page import PageSettings
from tests.support.history import stored_tick, write_history
from tests.support.program import ROOT, STORED

LATER = 1_900_000_000  # than the stored history
TICKS = [stored_tick(LATER + DAY_SECONDS * day) for day in range(3)]
BY_0_2_0 = TICKS[-1].time + 30
# It removes the head count of 31 people, and adds a tick with one of 40.
USE_THE_HISTORY = f"""
import json, sys
from pathlib import Path
from sniffd.history.calibrating import fit_entries
from sniffd.history.file import open_history
with open_history(Path(sys.argv[1]), write=True) as history:
    history.check()
    ticks, entries = history.ticks(0, 1 << 40), history.head_counts()
    fit_entries(entries, -75)
    print(json.dumps([[tick.time for tick in ticks], [entry.people for entry in entries]]))
    history.add([new := ticks[-1]._replace(time={BY_0_2_0})])
    history.add_head_count(40, new)
    history.remove_head_counts(entry.id for entry in entries if entry.people == 31)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs Python with that release as its sniffd."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", "aca96a1", "sniffd"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def python(*arguments, status=0):
        options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder)}, "text": True}
        done = subprocess.run([sys.executable, *arguments], capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return python


@pytest.fixture
def before_start(released, tmp_path):
    def run(text, *flags, name="sniffd.toml", status=0):
        (tmp_path / name).write_text(f'[history]\nfile = "{tmp_path}/history.db"\n{text}')
        script = ROOT / "systemd/installer/before_0_2_0.py"
        return released(script, tmp_path / name, f"--state={tmp_path}", *flags, status=status)

    return run


def stored(path, room):
    """As the daemon of this version finds it: the ticks' times, and the people of each head count."""
    with WatchedFile(path).writing(room, rescue=True) as history:
        history.pack_days()
        people = [entry.people for entry in history.head_counts.entries()]
        return [[tick.time for tick in history.ticks()], people]


@pytest.mark.parametrize(
    ("room", "file", "is_upgraded"),
    [("", "history.db", True), ("lab", "history-lab.db", True), ("lab", "history-lab.db", False)],
    ids=["a sensor", "a hub's room", "a room that was added later"],
)
def test_each_version_has_what_the_other_gathered(released, before_start, tmp_path, room, file, is_upgraded):
    def start_0_2_0():
        before_start('[fusion]\nrooms = ["lab"]', name="fuser.toml" if room else "sniffd.toml")

    path = tmp_path / "history.db"
    if is_upgraded:
        shutil.copyfile(STORED / "history-v1.db", tmp_path / file)
    stored(path, room)
    write_history(path, TICKS, zip((30, 31, 32), TICKS, strict=True), room=room)
    with open_history(path, room, write=True) as history:
        *kept, last = history.head_counts.entries()
        history.head_counts.remove([last.id, *(entry.id for entry in kept[:is_upgraded])])
    times, people = stored(path, room)
    assert len(people) == 2 + is_upgraded

    start_0_2_0()
    assert json.loads(released("-c", USE_THE_HISTORY, tmp_path / file)) == [times, people]
    start_0_2_0()  # as after a reboot

    expected = [[*times, BY_0_2_0], [*people[:-1], 40]]
    assert stored(path, room) == expected
    with open_history(path, room, write=True) as history:
        today = Setup.of(Settings())
        assert [entry.setup for entry in history.head_counts.entries()[-2:]] == [today, FORMAT_1_SETUP]
        assert [history.head_counts.setup_at(time) for time in (LATER, BY_0_2_0)] == [today, FORMAT_1_SETUP]
        history.head_counts.remove([history.head_counts.entries()[-1].id])
        history.head_counts.restore([last.id])
    expected[1][-1] = 32
    assert stored(path, room) == expected

    start_0_2_0()
    assert json.loads(released("-c", USE_THE_HISTORY, tmp_path / file)) == expected


def test_a_file_that_is_no_history_is_left_alone_and_does_not_stop_the_start(before_start, tmp_path):
    (tmp_path / "history.db").write_text("notes " * 100)
    assert "is not made ready" in before_start("")
    assert (tmp_path / "history.db").read_text() == "notes " * 100


def test_a_check_names_what_was_set_on_the_page_and_changes_nothing(before_start, tmp_path):
    history = write_history(tmp_path / "history.db", TICKS).read_bytes()
    PageSettings(settings={"room.name": "Lab", "mqtt.password": "hush"}).write(tmp_path / "sensor")
    Accounts(tmp_path / "sensor").put("owner", "plenty of words", Right.CHANGE_SETTINGS)
    said = before_start('[http]\ntoken_file = "token"', "--check")
    for words in ("mqtt.password, room.name", "the page's accounts", "lets the token enter", "http.username"):
        assert words in said
    assert "hush" not in said
    assert (tmp_path / "history.db").read_bytes() == history


@pytest.mark.parametrize("line", ["tls = true", "home_assistant = false"])
def test_it_does_not_start_where_it_would_give_more_away(before_start, tmp_path, line):
    key, value = line.split(" = ")
    PageSettings(settings={f"mqtt.{key}": json.loads(value)}).write(tmp_path / "sensor")
    assert f"{line} is set on the page only" in before_start('[mqtt]\nhost = "127.0.0.1"', status=1)
    before_start(f'[mqtt]\nhost = "127.0.0.1"\n{line}')


def test_it_does_not_start_where_it_would_delete_counts(before_start, tmp_path):
    PageSettings(settings={"history.keep_days": 800}).write(tmp_path / "sensor")
    assert "keep_days = 800 is set on the page only" in before_start("", status=1)


def test_a_hub_whose_rooms_are_all_from_the_page_is_refused(before_start):
    assert "fusion.rooms" in before_start("", "--check", name="fuser.toml", status=1)


def test_only_the_units_of_0_2_0_get_the_script_and_only_once(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "systemd/installer")
    going_back = importlib.import_module("going_back")
    for link, version in (("CURRENT", "0.3.0-new"), ("PREVIOUS", "0.2.0-old")):
        shutil.copytree(ROOT / "systemd", tmp_path / version / "units")
        (tmp_path / link).symlink_to(version)
        monkeypatch.setattr(going_back.versions, link, tmp_path / link)
    for _ in range(2):
        going_back.prepare()
    for unit, settings in (("sniffd", "sniffd"), ("sniffd-fuse", "fuser")):
        old, new = (tmp_path / link / f"units/{unit}.service" for link in ("PREVIOUS", "CURRENT"))
        (added,) = [line for line in old.read_text().splitlines() if line not in new.read_text().splitlines()]
        assert added.endswith(f"{tmp_path}/0.2.0-old/before_0_2_0.py /etc/sniffd/{settings}.toml")
    assert (tmp_path / "PREVIOUS/before_0_2_0.py").exists()
