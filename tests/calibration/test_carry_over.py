"""Head counts and calibrations, after the settings or the model have changed."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from sniffd.calibration.carry_over import carry_over
from sniffd.calibration.setup import Setup
from sniffd.cli.doctor.calibration import check_calibration
from sniffd.counting.model import shipped_model
from sniffd.counting.people import to_people
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import FORMAT_1_SETUP
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.program import FIXTURES, STORED, assert_refused, replay_ticks, sniffd
from tests.support.ticks import counting_room, make_tick, read

TODAY = Setup.of(Settings())
OLD_MODEL = TODAY.model_copy(update={"estimator": "old"})
CHANGES = {
    "filter.ignore": {"filter": {"ignore": ["aa:bb:cc"]}},
    "window.length_seconds": {"window": {"length_seconds": 120}},
    "capture.channels": {"capture": {"channels": [6]}},
}


@pytest.fixture
def path(tmp_path):
    return write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))


@pytest.fixture
def new_model(monkeypatch):
    """It counts half as many again as the model "old"."""
    model = replace(shipped_model(), ratios={"old": 1.5})
    monkeypatch.setattr("sniffd.counting.model.read_model", lambda path: model)


def people_at(calibration, devices):
    return to_people(devices, calibration.devices, calibration.people)


def told(room):
    """What the page's card, its health list and the doctor say."""
    settings = room.settings.changed(history={"file": room.store.path})
    health = read(room, "/status.json")["health"]
    return [
        read(room, "/head-counts.json")["calibration"]["text"],
        " ".join(finding["text"] for finding in health),
        " ".join(finding.text for finding in check_calibration(settings)),
    ]


@pytest.mark.parametrize("name", CHANGES)
def test_entries_of_other_settings_are_set_aside_by_name_until_those_return(path, caplog, name):
    room = counting_room(settings=CHANGES[name], history=path)
    assert (
        room.calibrator.calibration,
        room.calibrator.standing.assessment.needed,
        room.status().head_count_record,
    ) == (
        None,
        3,
        None,
    )
    assert all(f"`{name}` changed: 12" in text for text in [*told(room), caplog.text])
    assert {entry["set_aside"] for entry in read(room, "/head-counts.json")["entries"]} == {
        f"`{name}` changed"
    }
    assert counting_room(history=path).calibrator.calibration


def test_other_spellings_and_settings_that_leave_the_count_alone_change_nothing(tmp_path):
    before = {"filter": {"ignore": ["aa:bb:cc", "01:02"]}}
    after = {
        "filter": {"ignore": ["0102", "AA-BB-CC"], "learn_equipment": False},
        "capture": {"channels": [11, 1, 6], "data_frames": True},
        "window": {"interval_seconds": 60},
    }
    setup = Setup.of(Settings.model_validate(before))
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START), setup=setup)
    fits = [
        counting_room(settings=settings, history=path).calibrator.calibration for settings in (before, after)
    ]
    assert fits[0] == fits[1] is not None
    assert b"aabbcc" not in path.read_bytes()


def test_a_new_signal_limit_keeps_the_people(tmp_path):
    counts = [
        (people, tick._replace(devices_above={**tick.devices_above, -60: people}))
        for people, tick in head_counts_of(TWO_EACH, START)
    ]
    path = write_history(tmp_path / "room.db", head_counts=counts)
    before, after = (
        counting_room(settings={"filter": {"min_rssi_dbm": n}}, history=path) for n in (-75, -60)
    )
    assert before.calibrator.calibration == after.calibrator.calibration is not None


def test_without_data_frames_the_fit_rests_on_probe_requests(tmp_path):
    def with_joined(people, tick):
        limits = tick.devices_above
        probing = dict.fromkeys(limits, people % 3 * 2)
        return people, tick._replace(probing_above=probing, joined_above=dict.fromkeys(limits, people))

    path = write_history(tmp_path / "room.db", (), [with_joined(*c) for c in head_counts_of(TWO_EACH, START)])
    on, off = (counting_room(settings={"capture": {"data_frames": b}}, history=path) for b in (True, False))
    assert (on.calibrator.calibration.joined_weight > 0, off.calibrator.calibration.joined_weight) == (
        True,
        0,
    )


@pytest.mark.usefixtures("new_model")
def test_entries_of_an_earlier_model_are_carried_over_by_its_ratio(tmp_path):
    old = write_history(tmp_path / "old.db", head_counts=head_counts_of(TWO_EACH, START), setup=OLD_MODEL)
    as_today = head_counts_of([(people, 1.5 * devices) for people, devices in TWO_EACH], START)
    today, after = (
        counting_room(history=each) for each in (write_history(tmp_path / "new.db", (), as_today), old)
    )
    assert after.calibrator.calibration == today.calibrator.calibration is not None
    assert not any("another model" in text for text in told(after))


def test_entries_of_an_unknown_model_stay_in_use_until_new_ones_replace_them(path, tmp_path, caplog):
    old = write_history(tmp_path / "old.db", head_counts=head_counts_of(TWO_EACH, START), setup=OLD_MODEL)
    room = counting_room(history=old)
    assert room.calibrator.calibration == counting_room(history=path).calibrator.calibration
    assert all("another model" in text for text in [*told(room), caplog.text])
    write_history(old, head_counts=head_counts_of([(n, 4 * n) for n, _ in TWO_EACH], START + 86_400))
    room = counting_room(history=old)
    assert people_at(room.calibrator.calibration, 40) == pytest.approx(10, abs=0.5)
    assert not any("another model" in text for text in told(room))


@pytest.mark.usefixtures("new_model")
def test_a_calibration_of_an_earlier_model_is_carried_over_by_its_ratio():
    settings = load_settings(STORED / "calibration-v2.toml", {"calibration.estimator": "old"})
    calibration, warning = carry_over(settings)
    probing, joined = 14, 4
    assert (people_at(calibration, 1.5 * probing + calibration.joined_weight * joined), warning) == (8, None)


@pytest.mark.parametrize("name", ["calibration-v1.toml", "calibration-v2.toml"])
def test_a_calibration_of_an_unknown_model_stays_in_use_and_that_is_said(path, name):
    settings = load_settings(STORED / name)
    room = counting_room(settings=settings, history=path)
    assert room.calibrator.calibration == settings.calibration
    assert all("another model" in text for text in told(room))
    assert room.status().head_count_record.head_counts == 10
    assert read(room, "/status.json")["limit_shifts_people"]


def test_a_written_calibration_is_set_aside_when_the_filter_changes(path, tmp_path, monkeypatch):
    sniffd("calibrate", "--history", path, "--output", site := tmp_path / "site.toml", check=True)
    assert replay_ticks(FIXTURES / "crowd.pcap.gz", "--config", site)[-1]["people"] > 0
    monkeypatch.setenv("SNIFFD_FILTER_IGNORE", "aa:bb:cc")
    done = sniffd("replay", FIXTURES / "crowd.pcap.gz", "--config", site, "--format", "jsonl")
    assert '"people": null' in done.stdout.splitlines()[-1]
    assert "set aside, as it was made before `filter.ignore` changed" in done.stderr
    assert_refused(
        sniffd("calibrate", "--history", path, "--config", site, "--output", site), "`filter.ignore`"
    )


def test_a_history_of_format_1_takes_the_settings_of_its_first_start(tmp_path):
    shutil.copy(STORED / "history-v1.db", path := tmp_path / "room.db")
    room = counting_room(make_tick(86_400), history=path)
    assert [entry.setup for entry in room.calibrator.head_counts] == [FORMAT_1_SETUP] * 2
    assert path.read_bytes() == (STORED / "history-v1.db").read_bytes()
    room.save()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
    later = counting_room(settings=CHANGES["filter.ignore"], history=path)
    assert list(later.calibrator.standing.set_aside) == [1, 2]
    assert {entry.setup.estimator for entry in later.calibrator.head_counts} == {"692b21e7"}


def test_each_tick_keeps_its_setup_in_whatever_order_they_are_stored(tmp_path):
    with open_history(tmp_path / "room.db", write=True) as history:
        for setup, times in ((TODAY, [30, 60, 300]), (OLD_MODEL, [60, 90, 120])):
            history.head_counts.note_setup(setup, times)
            history.add(map(stored_tick, times))
        setups = [history.head_counts.setup_at(time) for time in (30, 60, 90, 120, 300)]
    assert setups == [TODAY, TODAY, OLD_MODEL, OLD_MODEL, TODAY]
