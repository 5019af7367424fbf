"""Guards the accuracy on real captures, where they are present. docs/accuracy.md has the full figures."""

import json
from statistics import correlation, fmean

import pytest

from sniffd.capture.files import read_capture
from sniffd.counting.model import shipped_model
from sniffd.counting.replay.ticks import replay
from sniffd.research.evaluation.known_devices import count_every_way, known_device_windows, score_rows
from sniffd.research.simulation.crowds import START, by_sensor, simulate_crowd
from sniffd.research.simulation.propagation import Propagation
from sniffd.research.simulation.recorded_phones import load_phones, recorded_scans
from sniffd.research.training.known_devices import read_bursts
from sniffd.settings import Settings
from tests.support.program import at_head_counts, replay_ticks

NO_LIMIT = Settings.model_validate({"filter": {"min_rssi_dbm": -128}})


@pytest.fixture(scope="module")
def count_day(public_data, tmp_path_factory):
    settings = tmp_path_factory.mktemp("lab") / "lab.toml"
    computers = (public_data / "brno" / "lab-computers.txt").read_text().split()
    settings.write_text(f"[filter]\nignore = {json.dumps(computers)}\n")

    def count(day):
        capture = public_data / "brno" / "classes" / f"{day}.pcap"
        counted = at_head_counts(replay_ticks(capture, "--config", settings), capture.with_suffix(".csv"))
        return [(tick["devices"], people) for tick, people in counted]

    return count


@pytest.fixture(scope="module")
def phones(public_data):
    return load_phones([public_data / "pintor2022", public_data / "polimi2023"])


def test_the_count_rises_and_falls_with_a_days_classes(count_day):
    assert correlation(*zip(*count_day("2024-03-07"), strict=True)) > 0.75


def test_the_error_in_a_real_room(count_day):
    days = ("2022-11-08", "2023-03-29", "2024-03-22", "2025-04-03")
    assert fmean(abs(devices - people) for day in days for devices, people in count_day(day)) < 3


def test_a_weekends_equipment_is_recognised(public_data):
    weekend = [read_capture(public_data / "brno" / "empty" / f"2023-09-{day}.pcap") for day in (16, 17)]
    settings = Settings.model_validate(
        {"filter": {"min_rssi_dbm": -128}, "window": {"interval_seconds": 300}}
    )
    ticks = list(replay([weekend], settings))
    first_hours, last_hours = ticks[: len(ticks) // 4], ticks[-len(ticks) // 4 :]
    assert not any(tick.fixed_devices for tick in first_hours)
    assert all(tick.fixed_devices for tick in last_hours)
    assert fmean(tick.devices for tick in last_hours) < fmean(tick.devices for tick in first_hours) / 2


@pytest.mark.parametrize("size", [10, 50, 200])
def test_crowds_mixed_from_real_phones(phones, size):
    errors = []
    for seed in range(max(100 // size, 2)):
        crowd = simulate_crowd(
            lambda *stay: recorded_scans(phones, *stay),
            size,
            START,
            300,
            1,
            Propagation(channels_mhz=(2412,)),
            seed,
        )
        last = list(replay([by_sensor(crowd)], NO_LIMIT))[-1]
        errors.append(abs(last.devices / sum(any(heard) for heard in crowd) - 1))
    assert fmean(errors) < 0.22


def test_known_devices_on_a_day_that_the_model_has_not_seen(public_data):
    computers = (public_data / "brno" / "lab-computers.txt").read_text().split()
    ignored = Settings.model_validate({"filter": {"ignore": computers}}).filter.ignored_prefixes()
    bursts = read_bursts([[read_capture(public_data / "brno" / "classes" / "2023-02-28.pcap")]], ignored)
    windows = [*known_device_windows(bursts, 300, -128).values()]
    rows = score_rows(windows, count_every_way(windows, {"sniffd": shipped_model()}), [""] * len(windows))
    error = {row["method"]: row["relative_error"] for row in rows if row["devices"] == "over 5"}
    assert error["sniffd"] < min(0.11, error["signatures"])
