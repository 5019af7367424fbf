"""`calibrate`, `evaluate` and the other commands lose and misread nothing that they are given."""

import subprocess
import tomllib
from pathlib import Path

import pytest

from sniffd.calibration.head_counts import read_head_counts
from sniffd.capture.files import read_capture
from sniffd.capture.frames.records import Frame
from sniffd.core.errors import UserError
from tests.support.counted_room import COUNTS, write_capture, write_counts
from tests.support.frames import START, pcap_bytes
from tests.support.program import FIXTURES, assert_refused, sniffd


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    write_capture(folder / "room.pcap")
    write_counts(folder / "counts.csv")
    (folder / "short.pcap").symlink_to(FIXTURES / "crowd.pcap.gz")
    return folder


def run(room, command, **options):
    return sniffd(*command.split(), cwd=room, **options)


def test_without_a_signal_the_limit_stays_and_that_is_said(room):
    frames = [Frame(frame.time, 105, frame.data[14:]) for frame in read_capture(room / "room.pcap")]
    (room / "bare.pcap").write_bytes(pcap_bytes(frames, link=105))
    done = run(room, "calibrate bare.pcap --counts counts.csv --output bare.toml")
    assert tomllib.loads((room / "bare.toml").read_text())["calibration"]["signal_limit_dbm"] == -75
    assert "no_signal" in done.stderr


@pytest.mark.parametrize("command", ["evaluate", "calibrate --output gap.toml"])
def test_head_counts_between_two_files_are_left_out_and_counted(room, command):
    frames = list(read_capture(room / "room.pcap"))
    (room / "early.pcap").write_bytes(pcap_bytes(each for each in frames if each.time < START + 3600))
    (room / "late.pcap").write_bytes(pcap_bytes(each for each in frames if each.time > START + 5040))
    done = run(room, f"{command} early.pcap late.pcap --counts counts.csv")
    assert "leaving out 2 of 15 head counts" in done.stderr
    assert "Head counts    13," in done.stdout


def test_counts_may_be_repeated_and_plots_follow_the_time_zone(room):
    write_counts(room / "first.csv", COUNTS[:5])
    write_counts(room / "second.csv", COUNTS[5:])
    done = run(
        room, "evaluate room.pcap --counts first.csv --counts second.csv --plot p.svg --timezone Asia/Kolkata"
    )
    assert "Head counts    15," in done.stdout
    assert "Asia/Kolkata, from Fri 2027-01-15 13:30" in (room / "p.svg").read_text()
    assert ">14:00<" in (room / "p.svg").read_text()


def test_an_option_that_takes_one_value_says_when_it_drops_another(room):
    done = run(room, "replay missing.pcap --format csv --format=jsonl")
    assert "--format is given 2 times, and only the last is used" in done.stderr


@pytest.mark.parametrize("column", ["room", "Room name", "LOCATION"])
def test_head_counts_of_several_rooms_are_refused(tmp_path, column):
    path = tmp_path / "rooms.csv"
    path.write_text(
        f"time,{column},people\n2025-03-13 09:30,Lab,3\n2025-03-13 09:45,lab,4\n2025-03-13 10:00,,5\n"
    )
    assert len(read_head_counts(path)) == 3
    path.write_text(path.read_text() + "2025-03-13 10:15,Hall,40\n")
    with pytest.raises(UserError, match="line 5: the head counts are of several rooms, 'Lab' and 'Hall'"):
        read_head_counts(path)


def test_a_rooms_temperature_is_not_a_room(tmp_path):
    path = tmp_path / "warm.csv"
    path.write_text("time,room temperature,people\n2025-03-13 09:30,20,3\n2025-03-13 09:45,21,4\n")
    assert len(read_head_counts(path)) == 2


@pytest.mark.parametrize(
    "command",
    [
        "replay loop.svg",
        "replay short.pcap --config loop.svg",
        "replay short.pcap --plot loop.svg",
        "calibrate room.pcap --counts counts.csv --output loop.svg",
        "calibrate room.pcap --counts counts.csv --output loop.svg/site.toml",
        "simulate --devices 1 --output loop.svg/crowd.pcap",
    ],
)
def test_a_loop_of_links_is_named(room, command):
    if not (room / "loop.svg").is_symlink():
        (room / "loop.svg").symlink_to("loop.svg")
    assert_refused(run(room, command), "loop.svg")


@pytest.mark.parametrize(
    ("command", "name"),
    [("simulate --devices 9 --force --output", "full.pcap"), ("replay short.pcap --plot", "full.png")],
)
def test_a_full_disk_names_the_file(room, command, name):
    (room / name).symlink_to("/dev/full")
    assert_refused(run(room, f"{command} {name}"), f"cannot write {name}: No space left")


def test_or_standard_output(room):
    with Path("/dev/full").open("w") as full:
        done = run(room, "replay short.pcap", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert_refused(done, "standard output: No space left")
