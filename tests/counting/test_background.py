"""The button "The room is empty now", and what the history keeps of the equipment."""

import json
import random

import pytest

from sniffd.capture.frames.decode import decode
from sniffd.core.errors import UserError
from sniffd.history.file import open_history
from tests.support.background import PRINTER, hear, listening_room, room_with_a_printer
from tests.support.frames import START, pcap_bytes, probe_frame
from tests.support.program import STORED, sniffd


def state(tick):
    return round(tick.devices), tick.fixed_devices, tick.occupied


def stored(path):
    with open_history(path) as history:
        return history.records().get("background")


def test_the_button_frees_the_room_at_once_and_can_be_undone():
    room, signals = listening_room(), {PRINTER: -50, None: -62}
    assert state(hear(room, range(6), signals))[1:] == (0, True)
    assert room.equipment.learn() == (2, "Learned 2 fixed devices, now left out.")
    assert state(room.status().tick) == (0, 2, False)
    assert room.equipment.learn().devices == 2  # a double tap
    assert state(hear(room, [6], signals)) == (0, 2, False)
    assert state(hear(room, range(7, 120), signals)) == (0, 2, False)
    assert room.equipment.undo().devices == 2
    assert state(hear(room, [120], signals))[1:] == (0, True)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_it_frees_a_calibrated_room_too(version):
    halved = {"format_version": version, "devices": [0, 10], "people": [0, 5], "spread": 1}
    room, printers = (
        listening_room(settings={"calibration": halved}),
        {bytes([0, 0, n, 0, 0, n]): -50 for n in range(6)},
    )
    assert hear(room, range(6), printers).people == pytest.approx(3, abs=0.2)
    room.equipment.learn()
    empty = hear(room, range(6, 9), printers)
    assert (empty.people, empty.occupied) == (0, False)
    visited = hear(room, range(9, 12), printers | {7: -60, bytes([0, 0, 9, 9, 9, 9]): -40})
    assert (visited.people, visited.occupied) == (pytest.approx(1, abs=0.1), True)


@pytest.mark.parametrize(
    ("scan_seconds", "address_seconds", "signals"),
    [(60, 1, [-55]), (240, 1, [-55]), (30, 120, [-55]), (45, 600, [-58]), (60, 600, [-48, -64])],
)
def test_the_room_stays_free_when_its_equipment_changes_its_address(scan_seconds, address_seconds, signals):
    room, rng = listening_room(), random.Random(0)
    for minute in range(50):
        with room.counter.feeding() as pipeline:
            for second in (each for each in range(60 * minute, 60 * minute + 60) if each % scan_seconds == 5):
                for number, dbm in enumerate(signals, 1):
                    address = 10_000 * number + second // address_seconds
                    pipeline.ingest(decode(probe_frame(second + number, address, round(rng.gauss(dbm, 2)))))
        room.counter.count(room.counter.prepare_tick(now := START + 60 * (minute + 1), now))
        if minute == 6:
            assert room.equipment.learn().devices == len(signals)
        assert room.status().tick.occupied == (minute < 6)


def test_undo_gives_back_the_hold_of_somebody_who_has_fallen_silent():
    room = listening_room()
    hear(room, range(2), {7: -50})
    hear(room, range(2, 8), {PRINTER: -90})
    room.equipment.learn()
    assert not room.status().tick.occupied
    room.equipment.undo()
    assert room.status().tick.occupied


def test_a_visitor_is_counted_after_it():
    room = room_with_a_printer()
    room.equipment.learn()
    assert state(hear(room, range(6, 9), {PRINTER: -50, 7: -52})) == (1, 1, True)


def test_somebody_who_had_just_left_is_soon_forgotten(tmp_path):
    room = listening_room(history=(path := tmp_path / "room.db"))
    hear(room, range(6), {PRINTER: -50, 7: -60})
    assert room.equipment.learn().devices == 2
    hear(room, range(6, 40), {PRINTER: -50})
    room.save()
    assert [device["dbm"] for device in stored(path)["equipment"]] == [-50]
    assert state(hear(room, range(40, 43), {PRINTER: -50, 7: -60})) == (1, 1, True)


def test_it_is_refused_without_a_count_and_where_learning_is_off():
    with pytest.raises(UserError, match="waiting for the first estimate"):
        listening_room().equipment.learn()
    with pytest.raises(UserError, match="learn_equipment is off"):
        room_with_a_printer(settings={"filter": {"learn_equipment": False}}).equipment.learn()


def test_a_restart_keeps_what_was_taught_in_the_stored_format(tmp_path):
    room_with_a_printer(history=(path := tmp_path / "room.db")).equipment.learn()
    assert stored(path) == json.loads((STORED / "background-v1.json").read_text())
    room = listening_room(history=path)
    assert state(hear(room, [0], {PRINTER: -51})) == (0, 1, False)
    assert room.equipment.undo().devices == 1
    assert stored(path)["equipment"] == []


def test_each_room_of_a_hub_has_its_own(tmp_path):
    room_with_a_printer(history=(path := tmp_path / "hub.db"), name="lab").equipment.learn()
    rooms = [room_with_a_printer(history=path, name=name) for name in ("lab", "hall")]
    assert [room.status().tick.fixed_devices for room in rooms] == [1, 0]


def test_a_record_of_a_later_format_is_left_as_it_is(tmp_path, caplog):
    later = {"format_version": 2, "equipment": []}
    with open_history(path := tmp_path / "room.db", write=True) as history:
        history.put_records({"background": later})
    assert room_with_a_printer(history=path).equipment.learn().devices == 1
    assert stored(path) == later
    assert "upgrade sniffd" in caplog.text


def test_a_replay_starts_with_what_an_earlier_one_learned(tmp_path):
    (tmp_path / "slow.toml").write_text("[window]\ninterval_seconds = 300\n")
    for hours in (range(19), range(40, 41)):
        frames = (probe_frame(3600 * hour + 300 * n + 1, PRINTER) for hour in hours for n in range(12))
        (tmp_path / "room.pcap").write_bytes(pcap_bytes(frames))
        options = "--config", "slow.toml", "--history", "room.db", "--format", "jsonl"
        lines = sniffd("replay", "room.pcap", *options, cwd=tmp_path).stdout.splitlines()
    assert {(tick["fixed_devices"], tick["occupied"]) for tick in map(json.loads, lines)} == {(1, False)}
    assert PRINTER.hex() not in json.dumps(stored(tmp_path / "room.db"))
