"""`sniffd calibrate` and `sniffd evaluate`, as a user runs them on a simulated room."""

import csv
import json
import re
import stat
import tomllib
from statistics import fmean

import pytest

from sniffd.calibration.settings_file import check_output
from sniffd.core.errors import UserError
from sniffd.counting.people import people_of
from sniffd.settings.loading import load_settings
from tests.support.counted_room import COUNTS, write_capture, write_counts
from tests.support.observations import heard
from tests.support.program import STORED, assert_refused, at_head_counts, needs, replay_ticks, sniffd
from tests.support.prometheus import promtool, running_prometheus


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    write_capture(folder / "room.pcap")
    write_counts(folder / "counts.csv")
    (folder / "base.toml").write_text('# Our lab\n[filter]\nignore = ["aa:bb:cc"]  # the printer\n')
    (folder / "base.toml").chmod(0o600)
    return folder


def run(room, command):
    done = sniffd(*command.split(), "--counts", "counts.csv", cwd=room)
    assert done.returncode == 0, done.stderr
    return done


def the_map(path):
    """The calibration, less the settings that it was made with."""
    return load_settings(path).calibration.model_dump(
        exclude={"ignore_checksum", "window_seconds", "channels"}
    )


@pytest.fixture(scope="module")
def calibrated(room):
    return run(room, "calibrate room.pcap --config base.toml --output site.toml --plot fit.svg")


@pytest.fixture(scope="module")
def counted(room, calibrated):
    """The tick at each head count, from a replay with the calibration, and the true number of people."""
    return at_head_counts(
        replay_ticks(room / "room.pcap", "--config", room / "site.toml"), room / "counts.csv"
    )


def test_the_calibration_shuts_out_the_corridor_and_counts_people(room, counted):
    # Smoothing lags behind this room, which leaves -70 within a standard error of the best limit.
    assert load_settings(room / "site.toml").calibration.signal_limit_dbm in (-70, -65, -60, -55)
    assert fmean(abs(tick["people"] - people) for tick, people in counted) < 1.2


def test_the_filters_limit_changes_the_devices_and_not_the_people(room, counted, monkeypatch):
    monkeypatch.setenv("SNIFFD_FILTER_MIN_RSSI_DBM", "-50")
    ticks = replay_ticks(room / "room.pcap", "--config", room / "site.toml")
    stricter = at_head_counts(ticks, room / "counts.csv")
    assert [tick["people"] for tick, _ in stricter] == [tick["people"] for tick, _ in counted]
    assert sum(tick["devices"] for tick, _ in stricter) < sum(tick["devices"] for tick, _ in counted) / 2


def test_a_room_that_changes_with_every_window_is_counted_better_unsteadied(room):
    (room / "quick.toml").write_text("[window]\nsteady = false\n")
    run(room, "calibrate room.pcap --config quick.toml --output quick.toml")
    assert load_settings(room / "quick.toml").calibration.signal_limit_dbm in (-65, -60, -55)
    ticks = replay_ticks(room / "room.pcap", "--config", room / "quick.toml")
    counted = at_head_counts(ticks, room / "counts.csv")
    assert fmean(abs(tick["people"] - people) for tick, people in counted) < 0.6


def test_the_range_of_people_is_the_fitted_one(room, counted):
    calibration = load_settings(room / "site.toml").calibration
    for tick, _ in counted:
        devices = tick["devices_above"][str(calibration.signal_limit_dbm)]
        expected = people_of(calibration, heard(devices), tick["time"])
        assert (tick["people"], tick["people_low"], tick["people_high"]) == pytest.approx(expected, abs=0.03)


def test_head_counts_of_one_day_claim_no_error(calibrated):
    assert "Not checked" in calibrated.stdout
    assert not re.search("error|off by", calibrated.stdout)


def test_settings_comments_and_permissions_are_kept(room, calibrated):
    site = room / "site.toml"
    assert site.read_text().startswith((room / "base.toml").read_text())
    assert stat.S_IMODE(site.stat().st_mode) == 0o600
    assert tomllib.loads(site.read_text())["calibration"]["format_version"] == 4


def test_the_plot_shows_the_head_counts(room, calibrated):
    assert {"people", "devices", "head count"} <= set(
        re.findall(r">([^<]+)<", (room / "fit.svg").read_text())
    )


def test_a_calibration_of_another_format_is_replaced_in_place(room, calibrated):
    stored = (STORED / "calibration-v1.toml").read_text()
    stored = stored.replace(
        "min_rssi_dbm = -65", ""
    )  # the limit in force breaks ties, so it must be the same
    (room / "again.toml").write_text(stored.replace("format_version = 1", "format_version = 5"))
    with pytest.raises(UserError, match="; upgrade it, or calibrate again"):
        load_settings(room / "again.toml")
    run(room, "calibrate --sniffer door=room.pcap --config again.toml --output again.toml")
    assert the_map(room / "again.toml") == the_map(room / "site.toml")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("counts.csv", "is no settings file"),
        ("room.pcap", "is no settings file"),
        ("base.toml", "would be lost, such as filter.ignore"),
        ("missing/site.toml", "cannot write in"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(room, name, message):
    with pytest.raises(UserError, match=message):
        check_output(room / name, None)


def test_counts_from_another_day_are_refused_and_nothing_is_written(room, tmp_path):
    counts = write_counts(tmp_path / "counts.csv", [(time + 86400, people) for time, people in COUNTS])
    done = sniffd("calibrate", room / "room.pcap", "--counts", counts, "--output", tmp_path / "site.toml")
    assert_refused(done, "the head counts run from 2027-01-16", "counted from 2027-01-15")
    assert "zone" not in done.stderr  # each time has its offset
    assert not (tmp_path / "site.toml").exists()


def test_calibrate_needs_one_source(room):
    done = sniffd("calibrate", "--counts", room / "counts.csv", "--output", room / "none.toml")
    assert_refused(done, "FILE...", "--prometheus URL")


@needs("prometheus", "promtool")
def test_history_from_prometheus_gives_the_same_calibration(room, calibrated, tmp_path):
    (tmp_path / "history").write_text(sniffd("replay", room / "room.pcap", "--format", "openmetrics").stdout)
    (tmp_path / "prometheus.yml").touch()
    promtool("tsdb", "create-blocks-from", "openmetrics", "history", "data", cwd=tmp_path)
    with running_prometheus(tmp_path) as prometheus:
        run(room, f"calibrate --prometheus {prometheus.url} --output history.toml --plot history.png")
    assert the_map(room / "history.toml") == the_map(room / "site.toml")


def table(output):
    """For each method: mean error, relative error, bias and coverage."""
    rows = [re.split(r"  +", line) for line in output.partition("In range\n")[2].splitlines()]
    return {name: figures for name, *figures in rows}


def test_evaluate_scores_what_a_replay_shows(room, counted):
    scores = table(run(room, "evaluate room.pcap --config site.toml --plot scores.svg").stdout)
    for kind in ("people", "devices"):
        errors = [tick[kind] - people for tick, people in counted]
        covered = fmean(tick[f"{kind}_low"] <= people <= tick[f"{kind}_high"] for tick, people in counted)
        error, _, bias, coverage = scores[f"sniffd {kind}"]
        assert (float(error), float(bias)) == pytest.approx(
            (fmean(map(abs, errors)), fmean(errors)), abs=0.01
        )
        assert coverage == f"{covered:.0%}"
    assert float(scores["addresses"][0]) > 10 * float(scores["sniffd people"][0])
    assert "head count" in (room / "scores.svg").read_text()


def test_evaluate_takes_several_sniffers_and_no_calibration(room):
    scores = table(run(room, "evaluate --sniffer a=room.pcap --sniffer b=room.pcap").stdout)
    baselines = ["addresses", "signatures", "paper's DBSCAN", "addresses, no signal limit"]
    assert list(scores) == ["sniffd devices", *baselines]
    assert scores["addresses"] == scores["addresses, no signal limit"]  # the corridor is within the default


def test_evaluate_gives_its_scores_and_each_count_as_data(room, counted):
    scores = json.loads(run(room, "evaluate room.pcap --config site.toml --format json").stdout)
    each = run(room, "evaluate room.pcap --config site.toml --each-count --format CSV --timezone Asia/Tokyo")
    rows = list(csv.DictReader(each.stdout.splitlines()))
    assert rows[0]["time"] == "2027-01-15T17:11:30+09:00"
    assert [(float(row["sniffd people"]), float(row["people"])) for row in rows] == [
        (tick["people"], people) for tick, people in counted
    ]
    for score in scores:
        errors = [abs(float(row[score["method"]]) - float(row["people"])) for row in rows]
        assert (score["mean_error"], score["head_counts"]) == (pytest.approx(fmean(errors), abs=1e-3), 15)
