"""Devices that keep their address give an exact truth. All frames are made up."""

import json
from functools import partial

import numpy as np
import pytest

from sniffd.research.evaluation.known_devices import known_device_windows
from sniffd.research.simulation.crowds import write_capture
from sniffd.research.training.known_devices import disguise, find_known_devices, read_bursts
from sniffd.research.training.overlays import KnownDeviceWindows
from tests.support.frames import BODY, START, probe_frame
from tests.support.program import FIXTURES, assert_refused, sniffd


def device(number, seconds):
    body = BODY[:12] + bytes([number]) + BODY[13:]
    address = bytes([0, 0, number, 0, 0, 1])
    return [
        probe_frame(second + number + frame / 50, address, -40 - 8 * number, body, second + frame)
        for second in seconds
        for frame in (0, 1)
    ]


STAYING = sorted(frame for number in range(4) for frame in device(number, range(0, 1500, 47)))
PASSING = device(5, [100, 130, 190])


def known(ignored=()):
    return find_known_devices(read_bursts([[sorted(STAYING + PASSING)]], ignored))


def test_only_an_address_that_lasts_two_minutes_is_known():
    assert np.bincount(known().device).tolist() == [32] * 4


def test_ignored_addresses_are_not_known():
    assert len(np.unique(known(ignored=(bytes([0, 0, 2]),)).device)) == 3


def test_a_disguise_gives_each_scan_an_address_of_its_own_and_keeps_all_else():
    plain = known()
    disguised = disguise(plain, np.random.default_rng(0))
    assert len(np.unique(disguised.bursts["address"])) == len(plain.device)
    assert disguised.bursts["local"].all()
    for field in ("start", "end", "rssi_dbm", "signature", "shortest_ifat"):
        assert np.array_equal(disguised.bursts[field], plain.bursts[field])


def test_no_device_is_laid_over_itself():
    windows, rng = KnownDeviceWindows(known()), np.random.default_rng(0)
    for window in (windows.draw(rng) for _ in range(50)):
        assert 1 <= np.bincount(window.heard.device).max() <= window.seconds / 47 + 1


def test_evaluate_scores_known_devices_without_head_counts(tmp_path):
    write_capture(tmp_path / "day.pcap", sorted(STAYING + PASSING))
    rows = json.loads(sniffd("evaluate", tmp_path / "day.pcap", "--known-devices", "--format", "json").stdout)
    error = {row["method"]: row["relative_error"] for row in rows if row["devices"] == "any"}
    assert error["sniffd"] < 0.1
    assert error["signatures"] == 0
    assert error["addresses"] > 3
    assert "1 to 5" in sniffd("evaluate", tmp_path / "day.pcap", "--known-devices").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "add --counts CSV, or --known-devices"),
        (["--known-devices"], "no device kept an address"),
        (["--known-devices", "--counts", FIXTURES / "crowd.csv"], "uses no head counts"),
    ],
)
def test_what_evaluate_refuses(options, message):
    done = sniffd("evaluate", FIXTURES / "hwsim.pcap", *options)
    assert_refused(done, message)


def test_only_the_devices_in_range_are_scored():
    bursts = read_bursts([[STAYING]], ())
    assert {window.devices for window in known_device_windows(bursts, 300, -50).values()} == {2}


def test_evaluate_gives_each_days_error_and_an_interval_over_days(tmp_path):
    frames = [frame._replace(time=frame.time + day * 86_400) for day in range(3) for frame in STAYING]
    write_capture(tmp_path / "days.pcap", frames)
    (tmp_path / "counts.csv").write_text(
        "time,people\n" + "".join(f"{START + day * 86_400 + 900},{4 + day}\n" for day in range(3))
    )
    evaluate = partial(sniffd, "evaluate", tmp_path / "days.pcap")
    by_counts = partial(evaluate, "--counts", tmp_path / "counts.csv")
    days = json.loads(by_counts("--each-day", "--format", "json").stdout)
    assert [day["sniffd devices"] for day in days] == [0, 1, 2]
    first, *_ = json.loads(by_counts("--format", "json").stdout)
    assert (first["error_low"], first["mean_error"], first["error_high"], first["excess_high"]) == (
        0,
        1,
        2,
        0,
    )
    for table in (by_counts().stdout, evaluate("--known-devices").stdout):
        assert "95% interval" in table and all(day["day"] in table for day in days)
