"""`sniffd backup` and `sniffd restore`, with real daemons."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from sniffd.daemon.backup.replacing import pending_restore
from sniffd.history.file import open_history
from sniffd.settings.page import PageSettings
from tests.support.backups import (
    RADIO,
    PowerCut,
    back_up,
    card,
    fail_at,
    files_in,
    hub_card,
    installation,
    members,
    read_only,
    restore,
    used_hub,
    used_sensor,
)
from tests.support.live_daemon import patched
from tests.support.mosquitto import needs_mosquitto
from tests.support.owner import Visitor
from tests.support.program import SNIFFD, assert_refused, eventually, sniffd

PERIOD = "from=2026-03-02&to=2026-03-05&by=hour"


def succeeds(*arguments, **options):
    done = sniffd(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def report(daemon):
    return eventually(lambda: daemon.get(f"/report.csv?{PERIOD}")[1])


def test_a_running_sensor_moves_to_a_running_new_card_and_back(tmp_path, tap, start_daemon):
    old, backup = used_sensor(tmp_path / "old"), tmp_path / "lab.zip"
    daemon = start_daemon("run", "--config", old)
    expected = report(daemon)
    latest = eventually(lambda: Visitor(daemon).get("/status.json")["latest"])["time"]
    said = succeeds("backup", backup, "--config", old)
    assert "12 head counts" in said
    assert "no secrets" in said
    assert "missing" not in said
    assert backup.stat().st_mode & 0o777 == 0o600
    (tmp_path / "copy.db").write_bytes(members(backup)["history.db"])
    with open_history(tmp_path / "copy.db") as history:
        assert history.span()[1] >= latest
    daemon.stop()
    shutil.rmtree(old.parent)

    new = card(tmp_path / "new", RADIO)
    daemon = start_daemon("run", "--config", new)
    before = report(daemon)
    said = succeeds("restore", backup, "--config", new)
    assert "The running daemon has taken it up." in said
    Visitor(daemon).await_restart()
    assert report(daemon) == expected != before
    assert ",people," in expected
    succeeds(*shlex.split(said.splitlines()[-1].partition("sniffd ")[2]))
    Visitor(daemon).await_restart()
    assert report(daemon) == before
    assert daemon.stop() == 0
    assert "Traceback" not in daemon.log


@needs_mosquitto
def test_a_hub_gives_the_same_reports_on_a_new_card(tmp_path, mosquitto, start_daemon):
    old, backup = used_hub(tmp_path / "old", mosquitto.port), tmp_path / "hub.zip"
    daemon = start_daemon("fuse", "--config", old)
    eventually(lambda: daemon.get("/overview.json")[0])
    assert "the counts of 2 rooms" in succeeds("backup", backup, "--config", old)
    expected = report(daemon)
    daemon.stop()
    shutil.rmtree(old.parent)
    new = hub_card(tmp_path / "new", mosquitto.port)
    assert_refused(sniffd("restore", backup, "--config", new), "a hub's backup", "--hub")
    assert "from its next start" in succeeds("restore", backup, "--config", new, "--hub")
    assert report(start_daemon("fuse", "--config", new)) == expected
    assert "Great Hall" in expected


def test_a_daemon_finishes_a_restore_that_a_power_cut_broke_off(tmp_path, tap, start_daemon, monkeypatch):
    backup, new = back_up(used_sensor(tmp_path / "old")), card(tmp_path / "new", RADIO)
    with monkeypatch.context() as patch, pytest.raises(PowerCut):
        fail_at(patch, 1, PowerCut())
        restore(backup, new)
    assert "Café 6,2026-03-02" in report(start_daemon("run", "--config", new))
    assert pending_restore(installation(new)) is None


def test_a_disk_that_can_only_be_read_is_backed_up(tmp_path):
    old, backup = used_sensor(tmp_path / "old"), tmp_path / "lab.zip"
    PageSettings(settings={"room.floor": "2"}).write(old.parent / "state")
    with read_only(old.parent):
        assert "12 head counts" in succeeds("backup", backup, "--config", old)
        assert_refused(sniffd("backup", old.with_name("a.zip"), "--config", old), "a.zip: Read-only")
    assert "12 head counts" in restore(backup, card(tmp_path / "new"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_backup_leaves_nothing(tmp_path, number):
    old = used_sensor(tmp_path / "old")
    before = set(tmp_path.rglob("*"))
    killing = f"import os, zipfile; zipfile.ZipFile.writestr = lambda *_: os.killpg(0, {number.value})"
    command = [*patched(killing), *SNIFFD, "backup", tmp_path / "lab.zip", "--config", old]
    assert subprocess.run(command, start_new_session=True, capture_output=True).returncode
    assert set(tmp_path.rglob("*")) == before


def test_a_daemon_without_a_state_folder_is_backed_up_but_not_restored(tmp_path, tap, start_daemon):
    config, backup = used_sensor(tmp_path / "old"), tmp_path / "lab.zip"
    with_folder = config.read_text()
    config.write_text(with_folder.partition("\n")[2])
    report(start_daemon("run", "--config", config))
    assert "five minutes at most" in succeeds("backup", backup, "--config", config)
    assert_refused(sniffd("restore", backup, "--config", config), "set state.folder")
    config.write_text(with_folder)
    assert_refused(sniffd("restore", backup, "--config", config), "stop it, or restart it")


@pytest.mark.parametrize(
    ("settings", "name", "words"),
    [
        ('history.file = "history.db"', "lab.zip", "elsewhere/history.db: No such file"),
        ('state.folder = "state"\nroom.name = "Lab"', "lab.zip", "run this where the daemon runs"),
        ('http.listen = "127.0.0.1:1"', "lab.zip", "nothing to back up"),
        ('room.name = "Lab"', "../sniffd.toml", "is there already"),
        ('room.name = "Lab"', ".", "is a folder"),
        ('room.name = "Lab"', "stick/lab.zip", "cannot write stick/lab.zip"),
    ],
)
def test_a_wrong_path_makes_no_backup(tmp_path, settings, name, words):
    (config := tmp_path / "sniffd.toml").write_text(settings)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    assert_refused(sniffd("backup", name, "--config", config, cwd=elsewhere), words)
    assert files_in(tmp_path) == {"sniffd.toml": settings.encode()}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_the_backup_is_the_caller_s_and_the_restored_files_are_the_service_s(tmp_path):
    backup, service, caller = tmp_path / "lab.zip", 54321, 54322
    under_sudo = os.environ | {"SUDO_UID": str(caller), "SUDO_GID": str(caller)}
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        old, new = used_sensor(Path(name) / "old"), card(Path(name) / "new")
        for path in (old.parent, old.with_name("history.db"), new.parent):
            os.chown(path, service, service)
        disk = Path(name) / "disk"  # root has linked the state folder to it
        disk.mkdir(0o700)
        os.chown(disk, service, service)
        new.with_name("state").symlink_to(disk)
        # The tests' Python may be in root's home, from which the service's user can import nothing.
        program = [*patched("import encodings.cp437"), *SNIFFD]
        for command, config in (("backup", old), ("restore", new)):
            subprocess.run([*program, command, backup, "--config", config], env=under_sudo, check=True)
        written = [path.stat() for path in (new.with_name("history.db"), *disk.iterdir())]

        # A state folder of root's would keep the service from starting.
        config = old.with_name("other.toml")
        config.write_text(f'state.folder = "{name}/state"\nhistory.file = "{old.parent}/history.db"')
        refused = subprocess.run([*program, "restore", backup, "--config", config], capture_output=True)
        assert f"cannot write {name}/state" in refused.stderr.decode()
    assert {(each.st_uid, each.st_mode & 0o077) for each in written} == {(service, 0)}
    assert backup.stat().st_uid == caller
