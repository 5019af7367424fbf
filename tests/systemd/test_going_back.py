"""Going back to the real 0.3.0, and forward again. The guests show that the services follow."""

import importlib
import json
import shutil
import subprocess
import sys

import pytest

from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from tests.support.history import stored_tick
from tests.support.program import ROOT, STORED

LATER = 1_900_000_000  # than the stored history
SERVICES = ["sniffd-fuse"]
# It reads its state, and adds a tick with a head count of 40.
AS_THE_RELEASE = f"""
import json, sys
from pathlib import Path
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.settings.page import PageSettings
folder = Path(sys.argv[1])
with open_history(folder / "history.db", "lab", write=True) as history:
    ticks = history.ticks()
    history.add([new := ticks[-1]._replace(time={LATER + 30})])
    history.head_counts.put(EnteredCount(0, 40, new))
print(json.dumps([len(ticks), PageSettings.read(folder / "state").place]))
"""


def environment(folder, source):
    """What the installer needs of an installed version."""
    (folder / "bin").mkdir(parents=True)
    python = f'#!/bin/sh\n[ "$1" = -I ] && shift\ncd {source} && PYTHONPATH=. exec {sys.executable} "$@"\n'
    (folder / "bin/python").write_text(python)
    (folder / "bin/python").chmod(0o755)
    return folder


@pytest.fixture
def old(tmp_path):
    archive = subprocess.run(["git", "archive", "7d5c249", "sniffd"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    return environment(tmp_path / "0.3.0-a", tmp_path)


@pytest.fixture
def going_back(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "systemd/installer")
    module = importlib.import_module("going_back")
    (settings := tmp_path / "fuser.toml").write_text(
        f'history.file = "{tmp_path}/history.db"\n[state]\nfolder = "{tmp_path}/state"'
    )
    monkeypatch.setitem(module.ROLES, SERVICES[0], module.ROLES[SERVICES[0]]._replace(settings=settings))
    monkeypatch.setattr(module.versions, "current", lambda: tmp_path / "0.4.0-b")
    monkeypatch.setattr(module.versions, "previous", lambda: tmp_path / "0.3.0-a")
    return module


def test_each_version_gets_its_files_back_and_the_later_one_all_the_counts(going_back, old, tmp_path):
    new, history = environment(tmp_path / "0.4.0-b", ROOT), tmp_path / "history.db"
    shutil.copy(STORED / "history-v2-hub.db", history)
    state = shutil.copytree(STORED / "state-v1", tmp_path / "state")
    going_back.keep_state(old, SERVICES)
    with open_history(history, "lab", write=True) as lab:
        lab.add([tick := stored_tick(LATER)])
        lab.head_counts.put(EnteredCount(0, 31, tick))
    (state / "settings.json").write_text(unreadable := '{"format_version": 99}')

    going_back.keep_state(new, SERVICES)
    said = going_back.put_back(old, SERVICES)
    assert ("from before the upgrade" in said, "history.db.format-3" in said, "accounts" in said) == (
        True,
    ) * 3
    assert not (state / "sessions.json").exists()
    done = subprocess.run(
        [old / "bin/python", "-c", AS_THE_RELEASE, tmp_path], capture_output=True, text=True
    )
    assert (json.loads(done.stdout or "0"), done.stderr) == ([72, "office"], "")

    going_back.keep_state(old, SERVICES)
    assert "history" not in going_back.put_back(new, SERVICES).replace(str(tmp_path), "")
    assert (state / "settings.json").read_text() == unreadable
    with open_history(history, "lab", write=True) as lab:
        assert [tick.time for tick in lab.ticks()[72:]] == [LATER, LATER + 30]
        assert [entry.people for entry in lab.head_counts.entries()] == [3, 4, 31, 40]
    assert sorted(path.name for path in tmp_path.glob("history*")) == ["history.db", "history.db.format-2"]


@pytest.mark.parametrize("is_released", [True, False])
def test_either_version_can_check_the_settings_before_a_switch(old, tmp_path, is_released):
    def check(text):
        (path := tmp_path / "sniffd.toml").write_text(text)
        command = [version / "bin/python", ROOT / "systemd/installer/check_settings.py", path]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr.replace(str(path), "")

    version = old if is_released else environment(tmp_path / "0.4.0-b", ROOT)
    assert check("room.capacity = 40") == (0, "")
    status, said = check("[from_the_future]")
    assert (status, "unknown setting from_the_future" in said, "Traceback" in said) == (1, True, False)


def test_a_history_that_began_after_the_upgrade_is_set_aside(going_back, old, tmp_path):
    with open_history(tmp_path / "history.db", write=True):
        pass
    assert "starts empty" in going_back.put_back(old, SERVICES)
    assert [path.name for path in tmp_path.glob("history*")] == ["history.db.format-3"]


def test_a_file_that_is_no_history_is_left_alone(going_back, old, tmp_path):
    (path := tmp_path / "history.db").write_text("time,people\n" * 20)
    assert (going_back.put_back(old, SERVICES), path.read_text()) == ("", "time,people\n" * 20)
