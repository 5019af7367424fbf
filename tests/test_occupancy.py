import csv

from sniffd.occupancy import Occupancy
from sniffd.settings.room import RoomSettings
from tests.support.frames import pcap_bytes, probe_frame
from tests.support.program import sniffd
from tests.support.ticks import make_tick


def states(ticks, **room):
    occupancy = Occupancy(RoomSettings(**room))
    return [occupancy.update(tick, 60 * minute) for minute, tick in enumerate(ticks)]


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
    assert states([make_tick(devices=9, people=0.1), make_tick(devices=0.1, people=1)]) == [False, True]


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
