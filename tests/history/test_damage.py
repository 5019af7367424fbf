"""Nothing is written to a damaged file, and what can be read of it is saved."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from sniffd.history.file import open_history
from sniffd.history.room_copy import copy_readable
from tests.support.frames import START
from tests.support.history import TWO_EACH, all_ticks, head_counts_of, stored_tick, write_history
from tests.support.program import ROOT
from tests.support.ticks import answer, counting_room, make_tick, read, show

TICKS = [stored_tick(START - 30 * number) for number in range(2000, 0, -1)]
TICKS_ON_A_PAGE = 110


@pytest.fixture
def path(tmp_path):
    return write_history(tmp_path / "room.db", TICKS, head_counts_of(TWO_EACH, START - 86_400), name="Lab")


def spoil(path, page=15, unnoticed=False):
    """A failing card changes no time of the file."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(4096 * page)
        file.write(bytes(4096))
    if unnoticed:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return path.read_bytes()


@pytest.mark.parametrize("unnoticed", [False, True])
def test_writing_stops_at_damage_while_the_daemon_runs(path, unnoticed):
    (room := counting_room(make_tick(), history=path)).save()
    damaged = spoil(path, unnoticed=unnoticed)
    if unnoticed:
        assert answer(room, "/report.csv")[0] == 503
        assert "is damaged" in room.status().history.problem
    for seconds in (30, 60):
        show(room, make_tick(seconds))
        room.save()
        assert "is damaged" in read(room, "/status.json")["health"][0]["text"]
    assert path.read_bytes() == damaged
    assert answer(room, "/report.csv")[0] == 200


@pytest.mark.parametrize("backup", [False, True])
def test_the_calibration_and_new_ticks_outlast_damage_and_restarts(path, tmp_path, backup):
    shutil.copy(path, tmp_path / "backup")
    damaged = spoil(path)
    for seconds in (0, 30):
        room = None
        (room := counting_room(make_tick(seconds), history=path)).save()
        assert (room.status().calibrated, "is damaged" in room.store.problem) == (True, True)
    assert path.rename(tmp_path / "damaged").read_bytes() == damaged
    if backup:
        (tmp_path / "backup").rename(path)
    room.save()
    assert (room.store.problem, len(room.calibrator.head_counts)) == (None, len(TWO_EACH))
    ticks = all_ticks(path)
    assert [tick.time for tick in ticks[-2:]] == [START, START + 30]
    assert len(ticks) == 2002 if backup else 2002 - TICKS_ON_A_PAGE <= len(ticks) < 2002
    assert list(tmp_path.glob("room*")) == [path]


@pytest.mark.parametrize(("kept", "fewest"), [(1, 2000 - 2 * TICKS_ON_A_PAGE), (0.5, 500)])
def test_ticks_on_both_sides_of_damage_are_saved(path, tmp_path, kept, fewest):
    spoil(path, 12)
    whole = spoil(path, 20)
    path.write_bytes(whole[: int(kept * len(whole))])
    with open_history(new := tmp_path / "new.db", write=True) as history:
        copy_readable(path, history.database)
    saved = all_ticks(new)
    assert len(saved) >= fewest
    assert {tick.time for tick in saved} < {tick.time for tick in TICKS}
    with open_history(new) as history:
        assert (history.room().name, len(history.head_counts.entries())) == ("Lab", len(TWO_EACH))


def test_a_damaged_file_of_format_1_keeps_its_head_counts(tmp_path):
    shutil.copy(ROOT / "tests/stored/history-v1.db", path := tmp_path / "room.db")
    with closing(sqlite3.connect(path)) as database:
        [(root,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'ticks'")
    damaged = spoil(path, root - 1)
    (room := counting_room(history=path)).save()
    assert ([entry.people for entry in room.calibrator.head_counts], path.read_bytes()) == ([3, 17], damaged)
