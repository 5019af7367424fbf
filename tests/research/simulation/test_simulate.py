"""`sniffd simulate`, as a user runs it."""

import csv

import pytest

from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from sniffd.research.simulation.phone_captures import captures_by_phone
from tests.support.frames import pcap_bytes, probe_frame
from tests.support.program import assert_refused, sniffd


def simulate(folder, arguments):
    return sniffd("simulate", *arguments.split(), cwd=folder)


def probes(path):
    return [decode(frame) for frame in read_capture(path)]


def test_it_writes_a_capture_for_each_sniffer_and_the_truth(tmp_path):
    done = simulate(tmp_path, "--devices 6 --minutes 7 --sniffers 2 --output room.pcap.gz")
    assert "simulated" in done.stdout
    one, other = (probes(tmp_path / f"room-{number}.pcap.gz") for number in (1, 2))
    assert [probe.address for probe in one] == [probe.address for probe in other]
    assert [probe.rssi_dbm for probe in one] != [probe.rssi_dbm for probe in other]
    rows = csv.DictReader((tmp_path / "room.csv").read_text().splitlines())
    assert [(row["people"], row["heard"]) for row in rows] == [("6", "6")] * 3


def test_the_seed_decides_the_crowd(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        simulate(tmp_path, f"--devices 3 --seed {seed} --output {name}.pcap")
    a, b, c = ((tmp_path / f"{name}.pcap").read_bytes() for name in "abc")
    assert a == b != c


def test_a_mixed_crowd_has_the_recorded_model_under_addresses_of_its_own(tmp_path):
    (tmp_path / "phones").mkdir()
    recording = [probe_frame(second, address=7) for second in range(0, 600, 40)]
    (tmp_path / "phones" / "one.pcap").write_bytes(pcap_bytes(recording))
    simulate(tmp_path, "--devices 4 --phones phones --output room.pcap")
    mixed, recorded = probes(tmp_path / "room.pcap"), decode(recording[0])
    assert {probe.signature for probe in mixed} == {recorded.signature}
    assert len({probe.address for probe in mixed} - {recorded.address}) == 4


def test_each_capture_or_subfolder_is_one_phone(tmp_path):
    for name in ("a.pcap", "a/1.pcap", "a/deep/2.PCAPNG.gz", "b.pcap/1.pcap.1", "._a.pcap", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(name, [path.name for path in paths]) for name, paths in captures_by_phone(tmp_path)]
    assert found == [("a", ["1.pcap", "2.PCAPNG.gz"]), ("a", ["a.pcap"]), ("b.pcap", ["1.pcap.1"])]


def test_a_file_is_replaced_only_by_force(tmp_path):
    (tmp_path / "room.csv").write_text("my head counts")
    assert_refused(simulate(tmp_path, "--devices 2 --output room.pcap"), "room.csv", "--force")
    assert (tmp_path / "room.csv").read_text() == "my head counts"
    assert simulate(tmp_path, "--devices 2 --output room.pcap --force").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--devices 0 --output room.pcap", "1 or more"),
        ("--devices 100000 --output room.pcap", "at most 50000"),
        ("--devices 2 --output room.txt", ".pcap"),
        ("--devices 2 --output absent/room.pcap", "absent"),
        ("--devices 2 --output room.pcap --channel 14", "1 to 13"),
        ("--devices 2 --output room.pcap --channel 3", "no phone sent"),
        ("--devices 2 --output room.pcap --phones absent", "PHONE.pcap"),
    ],
)
def test_a_wrong_request_is_refused_and_writes_nothing(tmp_path, arguments, words):
    assert_refused(simulate(tmp_path, arguments), words)
    assert not any(tmp_path.iterdir())
