"""A daemon's history, through the faults of its file and of the clock."""

import gc
import json
import shutil
import subprocess

import pytest

from sniffd.history import waiting
from sniffd.history.copies import copy_history
from sniffd.history.file import open_history
from sniffd.history.store import Store
from sniffd.settings import Settings
from tests.support.frames import START
from tests.support.history import TWO_EACH, all_ticks, head_counts_of, stored_tick, write_history
from tests.support.live_daemon import await_metric, patched, probes
from tests.support.program import eventually, http_post
from tests.support.ticks import make_tick

SETTINGS = Settings()
SAVING_OFTEN = patched("import sniffd.history.store as store; store.SAVE_SECONDS = 1")


def up_and_dropped(store):
    return [not store.problem, store.dropped]


def add(store, numbers):
    for number in numbers:
        store.add(make_tick(30 * number), SETTINGS)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder]).returncode:
        pytest.skip("needs root, to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(1 << 20))


def test_ticks_wait_in_memory_and_nothing_is_written_without_them(tmp_path):
    store = Store(path := tmp_path / "room.db", live=True)
    store.save_or_report(SETTINGS)
    before = path.read_bytes()
    store.save_or_report(SETTINGS)
    add(store, range(10))
    store.add(make_tick(300, warnings=["frames_unreadable"]), SETTINGS)
    assert (path.read_bytes(), store.due) == (before, False)
    store.save_or_report(SETTINGS)
    assert len(all_ticks(path)) == 10


def test_a_reader_finds_each_tick_once_whether_it_is_saved_or_not_and_nothing_is_written(tmp_path):
    store = Store(path := write_history(tmp_path / "room.db", [stored_tick(START + 30, 5)]), live=True)
    before = path.read_bytes()
    add(store, range(3))
    with store.reading() as history:
        assert [tick.devices for tick in history.ticks()] == [12, 5, 12]
        assert history.span() == (START, START + 60)
    assert path.read_bytes() == before


def test_without_a_file_the_last_day_is_kept():
    add(store := Store(None, live=True), range(3000))
    with store.reading() as history:
        assert history.span() == (START + 30 * 120, START + 30 * 2999)


def test_a_full_disk_loses_nothing_once_there_is_room_again(small_disk, caplog):
    store = Store(path := small_disk / "room.db", live=True)
    add(store, range(100))
    store.save_or_report(SETTINGS)
    fill(small_disk)
    for batch in range(1, 4):
        add(store, range(100 * batch, 100 * batch + 100))
        store.save_or_report(SETTINGS)
    assert "the disk is full" in store.problem
    assert (len(all_ticks(path)), up_and_dropped(store), len(caplog.records)) == (100, [0, 0], 1)
    with store.reading() as history:
        assert len(history.ticks()) == 400
    (small_disk / "filler").unlink()
    store.save_or_report(SETTINGS)
    assert (len(all_ticks(path)), up_and_dropped(store)) == (400, [1, 0])


def test_ticks_past_the_limit_are_dropped_while_the_file_is_at_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "MOST_OF_A_ROOM", 5)
    (path := tmp_path / "room.db").write_text("no history")
    add(store := Store(path, live=True), range(8))
    store.save_or_report(SETTINGS)
    assert path.rename(tmp_path / "other").read_text() == "no history"
    store.save_or_report(SETTINGS)
    assert (len(all_ticks(path)), up_and_dropped(store)) == (5, [1, 3])


def test_waiting_ticks_outlast_a_restart_of_the_rooms(tmp_path):
    (path := tmp_path / "room.db").write_text("no history")
    add(store := Store(path, live=True), range(8))
    store.save_or_report(SETTINGS)
    del store
    gc.collect()
    path.unlink()
    Store(path, live=True).save(SETTINGS)
    assert len(all_ticks(path)) == 8


def test_the_first_save_of_a_hub_takes_the_ticks_of_all_its_rooms(tmp_path):
    stores = [Store(tmp_path / "hub.db", True, name) for name in "abc"]
    for store in stores:
        add(store, range(4))
    stores[0].save(SETTINGS)
    with open_history(tmp_path / "hub.db", "") as whole:
        assert [len(whole.of_room(name).ticks()) for name in whole.rooms()] == [4, 4, 4]


def test_a_long_read_holds_up_no_save_and_a_long_save_no_read(tmp_path):
    add(store := Store(path := tmp_path / "room.db", live=True), range(4))
    store.save(SETTINGS)
    with open_history(path) as reader:
        (rows := reader.database.execute("SELECT time FROM ticks")).fetchone()
        add(store, [4])
        store.save(SETTINGS)
        assert len(rows.fetchall()) == 3
    with store.writing() as writer, writer.database.transaction():
        writer.add(stored_tick(time) for time in range(1, 50_000))  # more than SQLite keeps in memory
        assert len(all_ticks(path)) == 5


def test_a_backup_has_the_waiting_ticks_and_can_be_made_of_a_disk_that_is_read_only(small_disk, tmp_path):
    path = write_history(small_disk / "room.db", [stored_tick(START - 60)])
    with open_history(path, write=True) as history:
        history.add([stored_tick(START - 30)])
        for end in "", "-wal":  # as a power cut leaves them
            shutil.copy(f"{path}{end}", small_disk / f"cut.db{end}")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    add(Store(path, live=True), [0])
    for name, ticks in ("room.db", 3), ("cut.db", 2):
        assert copy_history(small_disk / name, tmp_path / name) == []
        assert len(all_ticks(tmp_path / name)) == ticks


@pytest.mark.parametrize(("live", "kept"), [(True, 2), (False, 4)])
def test_only_a_daemon_drops_old_ticks(tmp_path, live, kept):
    path = write_history(tmp_path / "room.db", [stored_tick(START - 86_400 * days) for days in (1, 2, 3)])
    store = Store(path, live)
    add(store, [0])
    store.save(Settings.model_validate({"history": {"keep_days": 1}}))
    assert len(all_ticks(path)) == kept


def keep_history_in(settings_file, path):
    settings_file.write_text(f'{settings_file.read_text()}[history]\nfile = "{path}"\n')


def test_the_daemon_counts_on_a_full_disk_and_says_so(small_disk, settings_file, start_live, tap):
    keep_history_in(settings_file, path := small_disk / "room.db")
    fill(small_disk)
    daemon = start_live(SAVING_OFTEN)
    await_metric(daemon, "history_up", 0)
    tap.send(*probes(3))
    await_metric(daemon, "window_addresses", 3)
    status = json.loads(daemon.get("/status.json")[1])
    assert any("history is not being saved" in finding["text"] for finding in status["health"])
    assert (daemon.get("/healthz")[0], daemon.get("/chart.json")[0]) == (200, 200)
    assert http_post(f"{daemon.url}/head-counts/add", {"people": 3})[0] == 503
    (small_disk / "filler").unlink()
    await_metric(daemon, "history_up", 1)
    assert status["latest"]["time"] in [tick.time for tick in all_ticks(path)]
    assert daemon.log.count("the history is not saved") == 1


def test_the_history_and_the_calibration_outlast_a_kill_and_a_stop(tmp_path, settings_file, start_live):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))
    keep_history_in(settings_file, path)
    daemon = start_live(SAVING_OFTEN)
    saved = eventually(lambda: all_ticks(path))
    daemon.process.kill()
    daemon.process.wait()
    daemon = start_live()
    latest = eventually(lambda: json.loads(daemon.get("/status.json")[1])["latest"])
    assert latest["people"] == 0
    assert daemon.stop() == 0
    ticks = all_ticks(path)
    assert ticks[: len(saved)] == saved
    assert latest["time"] in [tick.time for tick in ticks]
