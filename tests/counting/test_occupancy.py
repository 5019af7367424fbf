import csv
import random

import pytest

from sniffd.counting.occupancy import Occupancy
from sniffd.counting.replay.ticks import replay
from sniffd.settings import Settings
from sniffd.settings.room import RoomSettings
from tests.support.frames import BODY, START, data_frame, pcap_bytes, probe_frame
from tests.support.program import sniffd
from tests.support.ticks import make_tick


def states(ticks, stayed_at=-1000, **room):
    occupancy = Occupancy(RoomSettings(**room), 300)
    return [occupancy.update(tick, 60 * minute, stayed_at) for minute, tick in enumerate(ticks)]


def test_a_room_stays_occupied_for_the_hold_time():
    ticks = [make_tick(devices=devices) for devices in (1, 3, 0, 0, 0, 5)]
    assert states(ticks, occupied_threshold=3, occupied_hold_seconds=120) == [
        False,
        True,
        True,
        True,
        False,
        True,
    ]


def test_people_decide_where_there_is_a_calibration():
    ticks = [make_tick(devices=9, people=people) for people in (0.1, 1, 2)]
    assert states(ticks, stayed_at=0) == states(ticks, occupied_threshold=0.5) == [False, True, True]
    assert states(ticks) == [False, False, True]


def occupied_seconds(frames, **settings):
    """The ticks that are occupied, in half an hour."""
    frames = sorted([*frames, probe_frame(1800, 999, -95)])
    return [
        tick.time - START for tick in replay([[frames]], Settings.model_validate(settings)) if tick.occupied
    ]


def scans(rssi, seconds):
    return [probe_frame(second, second, rssi) for second in seconds]


@pytest.mark.parametrize(("rssi", "first"), [(-62, 30), (-63, 90), (-70, 270)])
def test_an_arrival_shows_the_sooner_the_nearer_it_is(rssi, first):
    assert occupied_seconds(scans(rssi, range(1, 1800, 60))) == [*range(first, 1801, 30)]


def test_a_quiet_phone_holds_the_room_for_the_window_and_the_hold_time():
    assert occupied_seconds(scans(-50, [1]))[-1] == 600
    assert occupied_seconds(scans(-50, [1]), room={"occupied_hold_seconds": 0})[-1] == 300


def test_a_faint_station_that_lasts_has_stayed():
    frames = [data_frame(second, 1, -72) for second in range(1, 1800, 130)]
    assert occupied_seconds(frames, capture={"data_frames": True}) == [*range(270, 1801, 30)]


def test_passers_by_and_a_neighbour_leave_it_free_unless_a_threshold_is_set():
    rng = random.Random(0)
    frames = scans(-77, range(1, 1800, 60)) + [
        probe_frame(second, second, rng.randint(-76, -68), BODY[:12] + rng.randbytes(1) + BODY[13:])
        for second in range(10, 1800, 40)
    ]
    assert not occupied_seconds(frames)
    assert len(occupied_seconds(frames, room={"occupied_threshold": 0.5})) > 50


def test_a_crowd_at_the_door_leaves_it_free_until_somebody_comes_in():
    def kind(number, rssi, seconds):
        body = BODY[:12] + bytes([number]) + BODY[13:]
        return [probe_frame(second + number, 10_000 * number + second, rssi, body) for second in seconds]

    waiting = [-80, -79, -78, -78, -77, -73, -71, -70]
    crowd = [frame for number, rssi in enumerate(waiting) for frame in kind(number, rssi, range(1, 1800, 60))]
    assert occupied_seconds(crowd + kind(9, -58, [1500]))[0] == 1530


def test_it_is_unknown_between_two_captures_in_every_format(tmp_path):
    for name, start in (("early", 0), ("late", 1800)):
        (tmp_path / name).write_bytes(
            pcap_bytes(probe_frame(start + second, address=1) for second in range(600))
        )
    table, metrics = (
        sniffd("replay", "early", "late", "--format", form, cwd=tmp_path).stdout.splitlines()
        for form in ("csv", "openmetrics")
    )
    rows = list(csv.DictReader(table))
    assert {row["occupied"] for row in rows if row["warnings"] == "not_listening"} == {""}
    assert rows[-1]["occupied"] == "1"
    series = [line.split()[1:] for line in metrics if line.startswith("sniffd_occupied")]
    assert series == [[f"{row['occupied']}.0", row["time"]] for row in rows if row["occupied"]]
