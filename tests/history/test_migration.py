"""Formats 1 and 2 become format 3 whole, also when that is interrupted."""

import shutil
from pathlib import Path

import pytest

from sniffd.core.errors import DamageError
from sniffd.history import file
from sniffd.history.file import open_history
from tests.support.history import stored_tick
from tests.support.program import STORED


def everything(path):
    with open_history(path, "") as whole:
        rooms = [whole.of_room(name) for name in whole.rooms()]
        return whole.database.version, [
            (
                *(room.room_name, room.ticks(), room.calendar(), room.calibration()),
                *(room.head_counts.entries(), room.head_counts.setups(), room.records().get("background")),
            )
            for room in rooms
        ]


def migrate(path):
    with open_history(path, "", write=True):
        pass


@pytest.mark.parametrize("sample", ["history-v1.db", "history-v2.db", "history-v2-hub.db"])
def test_a_file_reads_the_same_after_its_migration_and_stays_beside_the_new_one(tmp_path, sample):
    (path := Path(shutil.copy(STORED / sample, tmp_path / "history.db"))).chmod(0o640)
    version, before = everything(path)
    migrate(path)
    assert everything(path) == (3, before)
    kept = tmp_path / f"history.db.format-{version}"
    assert (kept.read_bytes(), path.stat().st_mode & 0o777) == ((STORED / sample).read_bytes(), 0o640)
    assert set(tmp_path.iterdir()) == {path, kept}


def test_the_upgrade_after_a_rollback_brings_back_the_corrected_calendar_and_the_newer_counts(tmp_path):
    path = Path(shutil.copy(STORED / "history-v2.db", tmp_path / "history.db"))
    with open_history(path, "", write=True) as history:
        history.put_calendar(history.calendar().overridden({"capacity": 77}))
        history.add([stored_tick(history.span()[1] + 3600)])
    corrected = everything(path)
    path.rename(tmp_path / "history.db.format-3")
    (tmp_path / "history.db.format-2").rename(path)
    assert everything(path)[1] != corrected[1]
    migrate(path)
    assert everything(path) == corrected


def test_a_migration_goes_on_where_it_was_stopped(tmp_path, monkeypatch):
    path = Path(shutil.copy(STORED / "history-v2-hub.db", tmp_path))
    before, copy_room, copied = everything(path), file.copy_room, []

    def stopping_in_the_second_room(old, room, new, new_room):
        copied.append(room)
        with new.transaction():
            is_whole = copy_room(old, room, new, new_room)
            if len(copied) == 2:
                raise KeyboardInterrupt
        return is_whole

    monkeypatch.setattr(file, "copy_room", stopping_in_the_second_room)
    with pytest.raises(KeyboardInterrupt):
        migrate(path)
    assert everything(path) == before
    migrate(path)
    assert (copied, everything(path)) == (["lab", "hall", "hall"], (3, before[1]))


def test_a_row_that_cannot_be_copied_stops_the_migration(tmp_path):
    path = Path(shutil.copy(STORED / "history-v2.db", tmp_path))
    with open_history(path) as history:
        history.database.execute("UPDATE ticks SET devices = 'x' WHERE time = (SELECT min(time) FROM ticks)")
    before = path.read_bytes()
    for _ in range(2):
        with pytest.raises(DamageError):
            migrate(path)
    assert path.read_bytes() == before
