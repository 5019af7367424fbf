"""The real program on the project's own captures, against their true counts and a stored scrape."""

import re
from pathlib import Path
from statistics import fmean

import pytest

from tests.support.program import FIXTURES, at_head_counts, eventually, replay_ticks, sniffd

CROWD = FIXTURES / "crowd.pcap.gz"
HALL = [f"--sniffer={number}={FIXTURES}/hall-{number}.pcap.gz" for number in (1, 2, 3)]
GOLDEN_SCRAPE = Path(__file__).with_name("crowd.prom")
COUNTS = "devices", "devices_low", "devices_high"
CHANGING = re.compile(r"(?m)^(sniffd_(?:build_info|estimate_seconds_total|last_\w+))\b.*")
ESTIMATED = re.compile(r"(?m)^(sniffd_(?:probing_)?devices\S*) .*")


@pytest.mark.parametrize(
    ("captures", "truth"),
    [([CROWD], "crowd.csv"), (HALL, "hall.csv")],
)
def test_a_simulated_crowd_is_counted(captures, truth):
    counted = at_head_counts(replay_ticks(*captures), FIXTURES / truth)
    assert fmean(abs(tick["devices"] / phones - 1) for tick, phones in counted) < 0.1
    for tick, phones in counted:
        assert tick["devices_low"] < phones < tick["devices_high"]
        assert tick["signatures"] < 0.7 * phones < 3 * phones < tick["addresses"]


def test_a_capture_with_the_kernels_own_radio_headers_is_counted():
    last = replay_ticks(FIXTURES / "hwsim.pcap")[-1]
    assert (last["probes_total"], last["addresses"]) == (148, 8)
    assert last["devices"] == pytest.approx(8, rel=0.25)


def test_the_scrape_is_the_stored_one(start_daemon, tmp_path):
    daemon = start_daemon("replay", CROWD, "--speed", 1000)
    eventually(lambda: "has ended" in daemon.log)
    lines = daemon.get("/metrics")[1].splitlines(keepends=True)
    scrape = CHANGING.sub(r"\1 CHANGES", "".join(line for line in lines if "sniffd_" in line))
    scrape = ESTIMATED.sub(r"\1 ESTIMATED", scrape)
    # The counts are held to the truth above, and here only to those of a plain replay.
    last, served = replay_ticks(CROWD)[-1], daemon.metrics()
    assert [served[f"sniffd_{name}"] for name in COUNTS] == [last[name] for name in COUNTS]
    (tmp_path / "crowd.prom").write_text(scrape)
    assert scrape == GOLDEN_SCRAPE.read_text(), f"if the change is meant, store {tmp_path}/crowd.prom"


def test_the_table_shows_joined_devices_only_where_data_frames_are_read(tmp_path):
    (tmp_path / "on.toml").write_text("[capture]\ndata_frames = true\n")
    off, on = (
        sniffd("replay", FIXTURES / "hwsim.pcap", *options).stdout
        for options in ([], ["--config", tmp_path / "on.toml"])
    )
    assert ("joined" in off, on.split()[8], on.splitlines()[1].split()[10]) == (False, "joined", "0.0")
