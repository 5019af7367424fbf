"""`sniffd study` on a few simulated phones, and a small part of it on the paper's own data."""

import csv
import random
import re

import pytest

from sniffd.core.errors import UserError
from sniffd.research.evaluation.study import published
from sniffd.research.evaluation.study.dataset import MAX_FRAMES, load_devices
from sniffd.research.evaluation.study.experiments import scenes_of
from sniffd.research.evaluation.study.methods import score_scene, score_sniffd
from sniffd.research.simulation.propagation import radiotap_frame
from sniffd.research.simulation.synthetic_phones import synthetic_scans
from tests.support.frames import BODY, START, pcap_bytes, probe_frame
from tests.support.program import STORED, assert_refused, sniffd


def record(path, seed=0, seconds=400):
    """Each phone is recorded on a day of its own."""
    start = START + 86400 * seed
    scans = synthetic_scans(random.Random(seed), start, start + seconds)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pcap_bytes(radiotap_frame(sent, -40) for scan in scans for sent in scan))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed, name in enumerate(["a.pcap", "b/monday.pcap", "c.PCAP", "<b>|*.pcap"]):
        record(folder / "phones" / name, seed)
    return folder


@pytest.fixture(scope="module")
def study(folder):
    done = sniffd("study", "phones", "--out", "first", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done


def test_results_hold_every_combination_once(folder, study):
    rows = list(csv.DictReader((folder / "first" / "results.csv").read_text().splitlines()))
    results = {(row["setup"], row["algorithm"]): row for row in rows}
    assert len(results) == len(rows)
    for scenario in ("S1", "S2", "S3"):
        assert float(results[scenario, "sniffd"]["accuracy"]) > 70
        for algorithm in ("kmeans", "dbscan", "optics"):
            assert all((f"{scenario}.{number}", algorithm) in results for number in (1, 2, 3, 4))
    for row in rows:
        assert row["devices"] == "4"
        assert all(0 <= float(row[measure]) <= 100 for measure in ("accuracy", "precision", "recall"))


def test_results_keep_the_columns_and_rows_of_format_1(folder, study):
    stored, current = (
        list(csv.reader(path.read_text().splitlines()))
        for path in (STORED / "results-v1.csv", folder / "first" / "results.csv")
    )
    assert current[0] == stored[0]
    assert {(*row[:3], row[-1]) for row in stored} <= {(*row[:3], row[-1]) for row in current}


def test_the_report_has_its_tables_and_plots(folder, study):
    report = (folder / "first" / "report.md").read_text()
    assert all(part in report for part in ("Table II", "Table V", "claims", "importance", r"\<b\>\|\*"))
    assert "Beside the paper" not in report  # these are not its devices
    plots = re.findall(r"!\[.*\]\((.*)\)", report)
    assert len(plots) == 5
    assert all((folder / "first" / plot).read_bytes().startswith(b"\x89PNG") for plot in plots)


def test_progress_goes_to_standard_error(study):
    assert "scene 10 of 10" in study.stderr
    assert study.stdout.startswith("At 4 devices")


def test_a_second_run_writes_the_same_bytes(folder, study):
    assert sniffd("study", "phones", "--out", "second", "--devices", 4, cwd=folder).returncode == 0
    for path in (folder / "first").iterdir():
        assert path.read_bytes() == (folder / "second" / path.name).read_bytes(), path.name


def test_too_many_devices_are_refused(folder):
    assert_refused(sniffd("study", "phones", "--out", "none", "--devices", 5, cwd=folder), "from 2 to 4")
    assert not (folder / "none").exists()


def test_the_time_of_recording_is_dropped(folder):
    assert {device.probes[0].time for device in load_devices(folder / "phones")} == {0}


@pytest.mark.parametrize(
    "names", [[], ["a.pcap"], ["all/a.pcap", "all/b.pcap"], ["x/a/1.pcap", "x/b/1.pcap"]]
)
def test_a_wrong_layout_is_shown_the_right_one(tmp_path, names):
    for name in names:
        record(tmp_path / name)
    with pytest.raises(UserError, match=r"DEVICE\.pcap or DEVICE/\*\.pcap"):
        load_devices(tmp_path)


def test_of_the_papers_data_set_only_its_files_are_used(tmp_path):
    for name, mode, channel in (("A", "S", 1), ("B", "S_new", 1), ("C", "S", 11), ("D", "PS", 1)):
        record(tmp_path / "download" / name / f"{name}-ts-2021-Jun-03-mode{mode}-ch-{channel}-th-40.pcap")
    assert [device.name for device in load_devices(tmp_path)] == ["A", "B"]


def test_a_capture_of_a_crowd_is_warned_of(tmp_path, caplog):
    record(tmp_path / "phone.pcap")
    crowd = [probe_frame(body=BODY[:-1] + bytes([model])) for model in range(20)]
    (tmp_path / "crowd.pcap").write_bytes(pcap_bytes(crowd))
    load_devices(tmp_path)
    assert caplog.messages == ["crowd has 20 signatures; check that it was recorded alone"]


def test_too_many_frames_are_refused(tmp_path):
    (tmp_path / "a.pcap").write_bytes(pcap_bytes([probe_frame()] * (MAX_FRAMES + 1)))
    with pytest.raises(UserError, match=f"limit of {MAX_FRAMES} probe requests"):
        load_devices(tmp_path)


def test_the_papers_data_gives_its_table_ii_and_its_accuracy(public_data):
    devices = load_devices(public_data / "pintor2022")
    frames = {device.name: len(device.probes) for device in devices}
    assert frames == {name: device.frames for name, device in published.DEVICES.items()}
    scores = score_scene(next(scenes_of(devices, 22)))
    assert scores["S3.3", "dbscan"].accuracy >= 85


def test_with_three_sensors_the_clusters_are_accurate(public_data):
    scores = score_sniffd(next(scenes_of(load_devices(public_data / "pintor2022"), 22)), "S3")
    assert scores.accuracy >= 95 and scores.recall >= 90


def test_without_a_signal_the_clusters_are_as_accurate_as_exact_signatures(public_data):
    scene = next(scenes_of(load_devices(public_data / "pintor2022"), 22))
    assert score_sniffd(scene, "S1").accuracy >= 94
