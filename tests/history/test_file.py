"""The file: what it holds, what it refuses, and what it survives."""

import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pytest

from sniffd.core.errors import HistoryError
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.history.file import open_history
from sniffd.history.rows import DAY_SECONDS, STORED_LIMITS_DBM, StoredTick
from sniffd.history.tick_arrays import HeldCalibration
from sniffd.reports.making import Query, make_report
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings.counting import Calibration
from tests.support.frames import START
from tests.support.history import all_ticks, stored_tick, write_history
from tests.support.program import FIXTURES, ROOT, assert_refused, replay_ticks, sniffd
from tests.support.ticks import make_tick

CROWD = FIXTURES / "crowd.pcap.gz"
ENDLESS_WRITER = """
import itertools, pathlib, sys
from sniffd.history.file import open_history
from tests.support.history import stored_tick
print("ready", flush=True)
for batch in itertools.count(int(sys.argv[2])):
    with open_history(pathlib.Path(sys.argv[1]), write=True) as history:
        history.add([stored_tick(30 * (100 * batch + number)) for number in range(100)])
    print(batch, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "room #1?%.db"


def test_a_tick_comes_back_as_it_went_in(path):
    tick = make_tick(devices=12.36, people=8, devices_low=0.07, warnings=["frames_damaged", "no_signal"])
    [back] = all_ticks(write_history(path, [StoredTick.of(tick, 30)]))
    shared = vars(tick).keys() & set(StoredTick._fields)
    assert {name: getattr(back, name) for name in shared} == {name: getattr(tick, name) for name in shared}
    assert set(SIGNAL_LIMITS_DBM) <= set(STORED_LIMITS_DBM), "another limit needs another format"


@pytest.mark.parametrize(
    "most",
    [215, pytest.param(200, marks=pytest.mark.xfail(reason="SQLite fills these pages to 88%", strict=True))],
)
def test_the_bytes_of_the_fullest_tick(path, most):
    above = dict.fromkeys(STORED_LIMITS_DBM, 5000.01)
    fullest = StoredTick(0, 30, True, *[5000.01] * 8, above, above, above, ["large_crowd", "frames_dropped"])
    write_history(path, [fullest._replace(time=START + 30 * number) for number in range(10_000)])
    assert path.stat().st_size < most * 10_000
    assert all_ticks(path)[0] == fullest._replace(time=START)


def test_a_clock_that_steps_back_overwrites_nothing(path):
    write_history(path, [stored_tick(START, 5)])
    write_history(path, [stored_tick(START, 99), stored_tick(START + 30, 99)])
    assert [tick.devices for tick in all_ticks(path)] == [5, 99]


@pytest.mark.parametrize(
    ("today", "keep_days", "first_kept"),
    [(9, 3, 6), (9, 400, 0), (5000, 10, 0), (-20_000, 1, 0), (3, 5, 0)],
    ids=["right clock", "young file", "clock far ahead", "clock in 1970", "clock behind"],
)
def test_only_days_with_counts_age_a_tick(path, today, keep_days, first_kept):
    write_history(path, [stored_tick(START + day * DAY_SECONDS) for day in range(10)])
    with open_history(path, write=True) as history:
        history.drop_old(START + today * DAY_SECONDS, keep_days)
    assert [(tick.time - START) // DAY_SECONDS for tick in all_ticks(path)] == list(range(first_kept, 10))


def test_a_kill_at_any_moment_loses_only_the_batch_in_hand(path):
    rng, saved = random.Random(0), 0
    for pause in (0, 0.001, *(rng.uniform(0, 0.05) for _ in range(10))):
        command = [sys.executable, "-c", ENDLESS_WRITER, path, str(saved)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as writer:
            assert writer.stdout.readline() == "ready\n"
            time.sleep(pause)
            writer.kill()
            confirmed = saved + len(writer.stdout.read().split())
        with open_history(path, write=True) as history:
            history.check()
            times = [tick.time for tick in history.ticks(0, 1 << 40)]
        saved = len(times) // 100
        assert times == list(range(0, 3000 * saved, 30))
        assert confirmed <= saved <= confirmed + 1


def another_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE ticks (time)")


def later_format(path):
    with closing(sqlite3.connect(write_history(path))) as database:
        database.execute("PRAGMA user_version = 4")


def spoiled(change):
    def make(path):
        write_history(path, [stored_tick(START + 30 * number) for number in range(1000)])
        path.write_bytes(change(path.read_bytes()))

    return make


@pytest.mark.parametrize(
    ("make", "words"),
    [
        pytest.param(lambda path: path.write_text("time,people\n" * 20), "not a history", id="text"),
        pytest.param(lambda path: path.write_text("\n"), "not a history", id="one byte"),
        pytest.param(another_database, "not a history", id="another database"),
        pytest.param(later_format, "upgrade sniffd", id="later format"),
        pytest.param(spoiled(lambda data: data[: len(data) // 2]), "is damaged", id="cut"),
        pytest.param(
            spoiled(lambda data: data[:40960] + bytes(4096) + data[45056:]), "is damaged", id="hole"
        ),
    ],
)
def test_every_command_refuses_a_wrong_file_and_leaves_it_whole(tmp_path, make, words):
    make(path := tmp_path / "room.db")
    before = path.read_bytes()
    for command in (
        ["report"],
        ["replay", CROWD, "--history"],
        ["calibrate", "--output", "new", "--history"],
    ):
        assert_refused(sniffd(*command, path, cwd=tmp_path), path, words)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "words"), [("absent.db", "No such file"), (".", "not a file")])
def test_a_reader_makes_no_file(tmp_path, name, words):
    assert_refused(sniffd("report", tmp_path / name), words)
    assert list(tmp_path.iterdir()) == []


def test_any_damage_is_read_past_or_named(path):
    ticks = [stored_tick(START + 30 * number) for number in range(50)]
    whole, rng, refused = write_history(path, ticks, [(3, ticks[0])] * 20).read_bytes(), random.Random(0), 0
    for _ in range(300):
        data = bytearray(whole)
        for at in rng.sample(range(len(data)), 8):
            data[at] = rng.randrange(256)
        path.write_bytes(data)
        refused += 1
        with suppress(HistoryError), open_history(path, write=True) as history:
            history.head_counts.entries()
            history.add([stored_tick(START - 30)])
            make_report([RoomCounts.of(history)], Query(str(START), str(START + 3600)))
            refused -= 1
    assert 0 < refused < 300


def test_a_replay_stores_its_ticks_once_and_never_in_the_daemons_file(tmp_path):
    config, path = tmp_path / "site.toml", tmp_path / "room.db"
    config.write_text(f'[history]\nfile = "{tmp_path}/daemon.db"\nkeep_days = 1\n[room]\nname = "Lab"')
    write_history(path, [old := stored_tick(1000, warnings=[]), old._replace(time=200_000)])
    printed = replay_ticks(CROWD, "--config", config, "--history", path)
    again = sniffd("replay", CROWD, "--history", path)
    assert f"already has {len(printed)} of these" in again.stderr
    stored = all_ticks(path)
    assert stored[0] == old
    assert [(tick.time, tick.devices, tick.occupied) for tick in stored[2:]] == [
        (tick["time"], tick["devices"], tick["occupied"]) for tick in printed
    ]
    assert sniffd("report", path, "--from", printed[0]["time"]).stdout.startswith("Lab: ")
    assert not (tmp_path / "daemon.db").exists()


def test_a_replay_stores_all_even_if_its_reader_leaves(tmp_path):
    command = f"{sys.executable} -m sniffd replay {CROWD} --history room.db | true"
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    assert len(all_ticks(tmp_path / "room.db")) == len(replay_ticks(CROWD))


def test_packed_days_read_as_their_ticks_do_also_after_another_program_changed_those(path):
    def read(history):
        rng, series = random.Random(1), []
        for held in (
            None,
            HeldCalibration(Calibration(format_version=2, devices=[0, 2], people=[0, 1]), -75, 1),
        ):
            for _ in range(40):
                start = START + rng.randrange(-9, 60) * 7200 + rng.choice([0, 17])
                end = start + rng.randrange(1, 3 * DAY_SECONDS)
                cut, _ = history.series([(start, end)], held, ranges=False).within(
                    *np.array([[start], [end]])
                )
                series.append(np.array([cut.since, cut.until, cut.filling, *cut.counts.values()]).tobytes())
        return series

    rng = random.Random(0)
    ticks = [
        stored_tick(START + at, rng.randrange(50), 900, people=at % 7 if at > DAY_SECONDS else None)
        for at in rng.sample(range(5 * DAY_SECONDS), 600)
    ]
    write_history(path, ticks)
    for change in ("SELECT 1", "DELETE FROM ticks WHERE time % 400 = 0", "UPDATE ticks SET devices = 1"):
        with open_history(path, write=True) as history:
            history.pack_days()
        with closing(sqlite3.connect(path)) as database, open_history(path) as history:
            assert database.execute("SELECT count(*) FROM packed_days").fetchone() == (5,)
            database.executescript(change)
            quick = read(history)
            database.executescript("DELETE FROM packed_days")
            assert quick == read(history)


def test_format_1_gives_the_mean_that_it_gave_before_and_after_its_migration(path):
    def mean():
        return json.loads(sniffd("report", path, "--format", "json").stdout)["rooms"][0]["total"][
            "devices_mean"
        ]

    path.write_bytes(stored := (ROOT / "tests/stored/history-v1.db").read_bytes())
    assert (mean(), path.read_bytes()) == (11.95, stored)
    with open_history(path, write=True) as history:
        history.pack_days()
    assert (mean(), path.read_bytes() == stored) == (11.95, False)
