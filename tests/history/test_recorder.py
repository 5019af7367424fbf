"""A daemon's history, through the faults of its file and of the clock."""

import json
import subprocess
import time

import pytest

from sniffd.history import recorder as recorder_module
from sniffd.history.recorder import Recorder
from sniffd.settings import Settings
from tests.support.frames import START
from tests.support.history import TWO_EACH, all_ticks, head_counts_of, stored_tick, write_history
from tests.support.live_daemon import await_metric, patched, probes
from tests.support.program import eventually, http_post
from tests.support.ticks import make_tick

SAVING_OFTEN = patched("import sniffd.history.recorder as recorder; recorder.SAVE_SECONDS = 1")


def metrics_of(recorder):
    return [metric.samples[0].value for metric in recorder.collect()]


def add(recorder, numbers):
    for number in numbers:
        recorder.add(make_tick(30 * number))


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
    recorder = Recorder(path := tmp_path / "room.db", Settings(), live=True)
    recorder.save()
    before = path.read_bytes()
    recorder.save()
    add(recorder, range(10))
    recorder.add(make_tick(300, warnings=["frames_unreadable"]))
    assert (path.read_bytes(), recorder.due) == (before, False)
    recorder.save()
    assert len(all_ticks(path)) == 10


def test_a_full_disk_loses_nothing_once_there_is_room_again(small_disk, caplog):
    recorder = Recorder(path := small_disk / "room.db", Settings(), live=True)
    add(recorder, range(100))
    recorder.save()
    fill(small_disk)
    for batch in range(1, 4):
        add(recorder, range(100 * batch, 100 * batch + 100))
        recorder.save()
    assert "the disk is full" in recorder.problem
    assert (len(all_ticks(path)), metrics_of(recorder), len(caplog.records)) == (100, [0, 0], 1)
    (small_disk / "filler").unlink()
    recorder.save()
    assert (len(all_ticks(path)), metrics_of(recorder)) == (400, [1, 0])


def test_a_damaged_file_is_left_alone_until_it_is_moved_away(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_WAITING_TICKS", 5)
    path = write_history(tmp_path / "room.db", [stored_tick(30 * number) for number in range(1000)])
    path.write_bytes(damaged := path.read_bytes()[:40960] + bytes(4096) + path.read_bytes()[45056:])
    recorder = Recorder(path, Settings(), live=True)
    add(recorder, range(8))
    recorder.save()
    assert "is damaged" in recorder.problem
    assert path.rename(tmp_path / "damaged.db").read_bytes() == damaged
    recorder.save()
    assert (len(all_ticks(path)), metrics_of(recorder)) == (5, [1, 3])


def test_nothing_is_stored_while_the_clock_is_in_1970(tmp_path, monkeypatch):
    recorder = Recorder(
        path := write_history(tmp_path / "room.db", [stored_tick(START)]), Settings(), live=True
    )
    monkeypatch.setattr(time, "time", lambda: 90)
    recorder.add(make_tick(time=90))
    recorder.save()
    assert "NTP" in recorder.problem
    assert [tick.time for tick in all_ticks(path)] == [START]


@pytest.mark.parametrize(("live", "kept"), [(True, 2), (False, 4)])
def test_only_a_daemon_drops_old_ticks(tmp_path, live, kept):
    path = write_history(tmp_path / "room.db", [stored_tick(START - 86_400 * days) for days in (1, 2, 3)])
    recorder = Recorder(path, Settings.model_validate({"history": {"keep_days": 1}}), live)
    add(recorder, [0])
    recorder.save()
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
