"""What is refused, what a desktop may do to a backup, and what an error halfway leaves."""

import errno
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import nullcontext

import pytest
from pydantic import BaseModel

from sniffd.core.errors import HistoryError, UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.daemon.backup import making, replacing, restoring
from sniffd.daemon.backup.installation import StateFile
from sniffd.daemon.backup.replacing import all_kept, finish_replacing
from sniffd.daemon.backup.restoring import put_back
from sniffd.daemon.room_names import NAMES_FILE, StoredNames
from sniffd.history.file import open_history
from sniffd.settings.loading import load_settings
from sniffd.settings.page import PageSettings
from tests.support.backups import (
    START,
    PowerCut,
    back_up,
    card,
    fail_at,
    files_in,
    forged,
    hub_card,
    installation,
    members,
    restore,
    used_sensor,
    zipped,
)
from tests.support.history import all_ticks, stored_tick, write_history
from tests.support.program import STORED
from tests.support.ticks import counting_room, make_tick


@pytest.fixture
def backup(tmp_path):
    return back_up(used_sensor(tmp_path / "old"))


@pytest.fixture
def new(tmp_path):
    """It has counted for a while."""
    config = card(tmp_path / "new")
    PageSettings(settings={"room.name": "New"}).write(config.parent / "state")
    write_history(config.parent / "history.db", [stored_tick(START - 30)])
    return config


def name_and_ticks(config):
    return load_settings(config).room.name, len(all_ticks(config.parent / "history.db"))


def put_back_latest(config):
    put_back(all_kept(target := installation(config))[0], target, nullcontext)


def with_setting(name, value):
    return lambda path: forged(path, {"settings.json": json.dumps({"settings": {name: value}}).encode()})


def with_history(change):
    return lambda path: forged(path, {"history.db": change(members(path)["history.db"])})


def without(name):
    return lambda path: zipped(path, {key: value for key, value in members(path).items() if key != name})


def locked(path):
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(content)


REFUSED = {
    "is empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-500]),
    "which is a .zip file": lambda path: path.write_bytes(b"\x1f\x8b a capture"),
    "a history alone": lambda path: shutil.copy(STORED / "history-v1.db", path),
    "only one file of it": lambda path: path.write_bytes(members(path)["manifest.json"]),
    "has no manifest.json": lambda path: zipped(path, {"word/document.xml": "<a/>"}),
    "is not a backup of sniffd's, or": lambda path: zipped(path, {"manifest.json": '{"name": "an app"}'}),
    "has format 2": lambda path: forged(path, format_version=2),
    "is a hub's backup": lambda path: forged(path, kind="hub"),
    "holds another .zip": lambda path: zipped(path, {"backup.zip": path.read_bytes()}),
    "lacks its history.db": without("history.db"),
    "lacks its settings.json": without("settings.json"),
    "was edited": lambda path: zipped(
        path, (files := members(path)) | {"settings.json": files["settings.json"].replace(b"24", b"25")}
    ),
    "locked with a password": locked,
    "zip it again with Deflate": lambda path: zipped(path, members(path), zipfile.ZIP_BZIP2),
    "leads out of its folder": lambda path: zipped(path, members(path) | {"../../sniffd.toml": ""}),
    "manifest.json is damaged": lambda path: forged(path, {"accounts/x": b""}),
    "far more files": lambda path: zipped(path, {f"{n}{'x' * 60_000}": "" for n in range(80)}),
    "its history.db has 20,000,000 bytes": with_history(lambda _: bytes(20_000_000)),
    "its settings.json has 5,000,000 bytes": lambda path: forged(path, {"settings.json": bytes(5_000_000)}),
    "history that cannot be read": with_history(
        lambda content: content[:20_000] + bytes(9000) + content[29_000:]
    ),
    "upgrade sniffd if a later": with_history(lambda content: content[:63] + b"\x09" + content[64:]),
    "cannot set model.file": with_setting("model.file", "/etc/passwd"),
    "cannot set history.file": with_setting("history.file", "other.db"),
    "wrong model.restored": with_setting("model.restored", "../../secret"),
    "lacks the model": with_setting("model.restored", "0" * 16),
    "wrong room.capacity": with_setting("room.capacity", -1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_nothing_changed(backup, new, cause):
    REFUSED[cause](backup)
    before = files_in(new.parent)
    with pytest.raises(UserError, match=f"^old.zip .*{cause}"):
        restore(backup, new)
    assert files_in(new.parent) == before


def test_a_changed_byte_is_refused_or_does_no_harm(backup, new):
    whole, chance, refusals = backup.read_bytes(), random.Random(1), 0
    for place in [
        *chance.sample(range(len(whole)), 15),
        *chance.sample(range(len(whole) - 350, len(whole)), 60),
    ]:
        backup.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        try:
            restore(backup, new)
            assert name_and_ticks(new) == ("Café 6", 400)
        except UserError:
            refusals += 1
    assert refusals > 20


def test_too_little_space_is_refused_before_anything_is_written(backup, new, monkeypatch):
    before, usage = files_in(new.parent), shutil.disk_usage(new)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage._replace(free=2_000_000))
    for action in (lambda: restore(backup, new), lambda: back_up(new)):
        with pytest.raises(UserError, match=r"where 2\.0 MB are free"):
            action()
    assert files_in(new.parent) == before


@pytest.mark.parametrize("folder", ["", "sniffd café/", "Downloads\\backup\\"])
def test_a_backup_that_a_desktop_zipped_again_works(backup, new, folder):
    files = {folder + name: content for name, content in reversed(members(backup).items())}
    extra = {f"__MACOSX/{folder}._manifest.json": "x", f"{folder}.DS_Store": "x", f"{folder}models/": ""}
    restore(zipped(backup.with_name("Archive (1).bin"), files | extra, zipfile.ZIP_STORED), new)
    assert name_and_ticks(new) == ("Café 6", 400)


def test_what_is_replaced_is_kept_and_can_be_put_back(backup, new):
    history, target = (new.parent / "history.db").read_bytes(), installation(new)
    restore(backup, new)
    for expected in (("New", 1), ("Café 6", 400), ("New", 1)):
        assert len(all_kept(target)) == 1
        put_back_latest(new)
        assert name_and_ticks(new) == expected
    assert (new.parent / "history.db").read_bytes() == history


@pytest.mark.parametrize("step", range(4))
def test_after_a_power_cut_the_next_start_finishes_it(backup, new, monkeypatch, step):
    fail_at(monkeypatch, step, PowerCut())
    with pytest.raises(PowerCut):
        restore(backup, new)
    finish_replacing(installation(new))
    assert name_and_ticks(new) == ("Café 6", 400)
    fail_at(monkeypatch, step, PowerCut())
    with pytest.raises(PowerCut):
        put_back_latest(new)
    finish_replacing(installation(new))
    assert name_and_ticks(new) == ("New", 1)


@pytest.mark.parametrize("step", range(4))
def test_an_error_halfway_takes_it_all_back(backup, new, monkeypatch, step):
    before = files_in(new.parent)
    fail_at(monkeypatch, step, OSError(errno.EIO, "Input/output error", "a file"))
    with pytest.raises(UserError, match="nothing was changed: cannot move a file"):
        restore(backup, new)
    assert all_kept(installation(new)) == []
    assert before.items() <= files_in(new.parent).items()


def test_an_error_takes_back_a_file_that_replaced_none(tmp_path, new, monkeypatch):
    old = used_sensor(tmp_path / "old")
    write_state(old.parent / "state" / NAMES_FILE, StoredNames())
    backup = back_up(old)
    fail_at(monkeypatch, 3, OSError(errno.EIO, "Input/output error", "a file"))
    with pytest.raises(UserError, match="nothing was changed"):
        restore(backup, new)
    assert list(new.parent.glob(f"state/{NAMES_FILE}*")) == []


def test_a_hub_that_has_no_room_yet_is_backed_up_without_a_history(tmp_path):
    old, new = hub_card(tmp_path / "old"), hub_card(tmp_path / "new")
    PageSettings(settings={"room.timezone": "Europe/Prague"}).write(old.parent / "state")
    restore(back_up(old, is_hub=True), new, is_hub=True)
    assert PageSettings.read(new.parent / "state").settings["room.timezone"] == "Europe/Prague"


def test_a_damaged_state_file_does_not_prevent_a_backup(new):
    (new.parent / "state" / NAMES_FILE).write_text("{")
    assert members(back_up(new)).keys() == {"manifest.json", "settings.json", "history.db"}


def test_a_backup_and_a_restore_do_not_overlap(backup, new):
    for alone, action in ((False, lambda: restore(backup, new)), (True, lambda: back_up(new))):
        with installation(new).locked(alone), pytest.raises(UserError, match="another backup or restore"):
            action()


def test_a_state_file_needs_only_its_place_in_the_list(tmp_path, new, monkeypatch):
    class Roster(BaseModel):
        names: list[str]

    for module in (making, replacing, restoring):
        monkeypatch.setattr(module, "STATE_FILES", [StateFile("roster.json", Roster)])
    old = used_sensor(tmp_path / "old")
    write_state(old.parent / "state/roster.json", Roster(names=["old"]))
    write_state(path := new.parent / "state/roster.json", Roster(names=["new"]))
    restore(back_up(old), new)
    assert read_state(path, Roster).names == ["old"]
    put_back_latest(new)
    assert read_state(path, Roster).names == ["new"]


def test_a_write_that_was_cut_off_stays_with_the_old_history(backup, new):
    history = new.parent / "history.db"
    write_history(history, [stored_tick(30 * step) for step in range(3000)])
    cut_off = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); "
        "database.executescript('PRAGMA cache_size = 1; BEGIN; DELETE FROM ticks'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", cut_off, history], check=True)
    assert history.with_name("history.db-wal").exists()
    restore(backup, new)
    assert name_and_ticks(new) == ("Café 6", 400)
    put_back_latest(new)
    assert name_and_ticks(new) == ("New", 3001)


def test_a_write_that_is_under_way_is_not_in_the_backup(tmp_path, new):
    old = used_sensor(tmp_path / "old")
    writer = sqlite3.connect(old.parent / "history.db")
    writer.execute("DELETE FROM head_counts")
    backup = back_up(old)
    writer.close()
    assert "with 12 head counts" in restore(backup, new)


def test_the_fixed_equipment_comes_back(tmp_path, new):
    old, record = used_sensor(tmp_path / "old"), json.loads((STORED / "background-v1.json").read_text())
    with open_history(old.parent / "history.db", write=True) as history:
        history.put_records({"background": record})
    restore(back_up(old), new)
    with open_history(new.parent / "history.db") as history:
        assert history.records()["background"] == record


@pytest.mark.parametrize("can_save", [True, False])
def test_the_daemon_s_backup_has_the_ticks_that_wait_in_memory(tmp_path, new, monkeypatch, can_save):
    old = used_sensor(tmp_path / "old")
    room = counting_room(make_tick(time=START + 10**6), history=old.parent / "history.db")

    def full_disk(*_):
        raise HistoryError("the disk is full")

    if not can_save:
        monkeypatch.setattr(room.store, "save", full_disk)
    restore(back_up(old, rooms=[room]), new)
    assert all_ticks(new.parent / "history.db")[-1].time == START + 10**6


def test_of_a_damaged_history_it_holds_what_was_rescued(tmp_path, new):
    history = (old := used_sensor(tmp_path / "old")).parent / "history.db"
    history.write_bytes(history.read_bytes()[:-9000])
    with pytest.raises(UserError, match=f"{history} is damaged"):
        back_up(old)
    write_history(history.with_name("history.db.rescued"), [stored_tick(START), stored_tick(START + 30)])
    restore(back_up(old), new)
    assert name_and_ticks(new) == ("Café 6", 2)
