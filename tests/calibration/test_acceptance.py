"""From head counts in a history to people: by the daemon itself, and by `sniffd calibrate`."""

import json

import pytest

from sniffd.calibration.setup import Setup
from sniffd.counting.people import to_people
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.history.head_counts import assess
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from tests.support.counted_room import write_capture, write_counts
from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.program import FIXTURES, assert_refused, eventually, http_post, sniffd
from tests.support.ticks import counting_room

TODAY = Setup.of(Settings())


def fit_entries(entries):
    settings = Settings().changed(capture={"data_frames": True})
    verdict = assess([entry._replace(setup=TODAY) for entry in entries], settings, Setup.of(settings)).verdict
    return verdict.fit, verdict


def fitted(pairs, confirmed=False):
    counts = head_counts_of(pairs, START)
    return fit_entries(
        [EnteredCount(number, *count, confirmed=confirmed) for number, count in enumerate(counts)]
    )


@pytest.mark.parametrize(
    ("pairs", "needed", "words"),
    [
        ([], 10, "Take 5 with the room in use, and at its fullest if you can; and 2 with it empty."),
        (TWO_EACH[:9], 1, "1 more head count is needed"),
        ([(0, 0)] * 12, 5, "Take 5 with the room in use"),
        ([(20, 40)] * 12, 2, "Take 2 with 5 or fewer in the room."),
    ],
)
def test_it_says_how_many_more_are_needed_and_of_what_kind(pairs, needed, words):
    fit, verdict = fitted(pairs)
    assert (fit, verdict.needed) == (None, needed)
    assert words in verdict.text


def test_head_counts_in_one_quarter_hour_are_one_occasion():
    [(people, tick)] = head_counts_of([(5, 10)], START)
    assert fit_entries([EnteredCount(number, people, tick) for number in range(30)])[1].needed == 9


def test_a_fit_that_helps_is_used_and_its_error_is_shown():
    fit, verdict = fitted(TWO_EACH)
    assert to_people(20, fit.calibration.devices, fit.calibration.people) == pytest.approx(10, abs=1)
    assert verdict.mean_error < 1
    assert f"off by {verdict.mean_error:.1f} people" in verdict.text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"warnings": ["partial_window"]}, "in doubt at 1 of the entries (partial_window)"),
        ({"joined_above": {-75: 2.0}}, f"no data frames were read at {len(TWO_EACH) - 1} of the entries"),
    ],
)
def test_entries_that_weaken_the_fit_are_pointed_out(change, words):
    entries = [EnteredCount(number, *count) for number, count in enumerate(head_counts_of(TWO_EACH, START))]
    entries[0] = entries[0]._replace(tick=entries[0].tick._replace(**change))
    assert words in fit_entries(entries)[1].text
    assert "of the entries" not in fitted(TWO_EACH)[1].text


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ([(people, people) for people, _ in TWO_EACH], "the count of devices is off by only 0.0"),
        ([(people, 30 - 2 * people) for people, _ in TWO_EACH], "a fixed guess"),
        ([(people, 0) for people, _ in TWO_EACH], "No device was heard"),
    ],
)
def test_a_fit_that_does_not_help_is_not_used(pairs, words):
    fit, verdict = fitted(pairs)
    assert (fit, verdict.mean_error) == (None, None)
    assert words in verdict.text


@pytest.mark.parametrize("confirmed", [False, True])
@pytest.mark.parametrize("entry", [(100, 20), (1000, 2), (0, 200), (3, 60), (60, 120), (80, 80), (30, 25)])
def test_one_entry_never_switches_a_fit_off(entry, confirmed):
    fit, _ = fitted([*TWO_EACH, entry], confirmed)
    assert to_people(16, fit.calibration.devices, fit.calibration.people) == pytest.approx(8, abs=1.5)


def test_a_true_full_house_is_fitted_and_can_be_the_tenth_entry():
    fit, verdict = fitted([*TWO_EACH[:9], (60, 125)])
    assert to_people(125, fit.calibration.devices, fit.calibration.people) == pytest.approx(60, rel=0.1)
    assert not verdict.odd


def test_a_slip_is_left_out_by_name():
    fit, verdict = fitted([*TWO_EACH, (100, 20)])
    assert fit == fitted(TWO_EACH)[0]
    assert "at odds with the devices: 100 people" in verdict.text


def test_a_calibration_in_the_settings_wins(tmp_path):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))
    settings = {"calibration": {"format_version": 1, "devices": [0, 1], "people": [0, 1]}}
    room = counting_room(settings=settings, history=path)
    assert (room.calibrator.verdict.fit, room.calibrator.calibration.devices) == (None, (0, 1))
    assert "in the settings is in use" in room.calibrator.verdict.text


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (
            [
                (people, stored_tick(START + 60 * at, devices))
                for at, (people, devices) in enumerate(TWO_EACH)
            ],
            "9 more head counts are needed",
        ),
        (head_counts_of([(people, people) for people, _ in TWO_EACH], START), "off by only 0.0"),
        (head_counts_of([(20, 42), (21, 40), (22, 44)] * 10, START), "2 with 5 or fewer"),
    ],
    ids=["a minute apart", "worse than none", "much alike"],
)
def test_the_command_refuses_what_the_page_refuses(tmp_path, counts, words):
    path = write_history(tmp_path / "room.db", head_counts=counts)
    assert words in counting_room(history=path).calibrator.verdict.text
    assert_refused(sniffd("calibrate", "--history", path, "--output", tmp_path / "site.toml"), words)
    assert not (tmp_path / "site.toml").exists()


def test_people_come_with_the_last_head_count_and_go_with_it(tmp_path, start_daemon):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH[:9], START - 86_400))
    daemon = start_daemon("replay", FIXTURES / "crowd.pcap.gz", "--speed", 30, "--loop", "--history", path)
    devices = eventually(lambda: daemon.metrics().get("sniffd_devices"))
    assert "sniffd_people" not in daemon.metrics()
    status, text = http_post(f"{daemon.url}/head-counts/add", {"people": round(devices / 2)})
    assert status == 200, text
    metrics = eventually(lambda: "sniffd_people" in (metrics := daemon.metrics()) and metrics)
    assert metrics["sniffd_people"] == pytest.approx(metrics["sniffd_devices"] / 2, rel=0.3)
    assert metrics["sniffd_calibration_error_people"] == json.loads(text)["calibration"]["mean_error"]
    assert http_post(f"{daemon.url}/head-counts/remove", {"ids": [10]})[0] == 200
    eventually(lambda: "sniffd_people" not in daemon.metrics())


def test_the_command_fits_the_stored_head_counts(tmp_path):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))
    done = sniffd("calibrate", "--history", path, "--output", "site.toml", "--plot", "fit.svg", cwd=tmp_path)
    assert "12, from 0 to 12 people" in done.stdout, done.stderr
    calibration = load_settings(tmp_path / "site.toml").calibration
    assert to_people(20, calibration.devices, calibration.people) == pytest.approx(10, abs=1)
    assert (tmp_path / "fit.svg").exists()
    assert calibration.people == counting_room(history=path).calibrator.calibration.people
    assert "[filter]" not in (tmp_path / "site.toml").read_text()


def test_the_command_takes_one_of_a_hubs_rooms(tmp_path):
    for name, factor in (("lab", 1), ("hall", 4)):
        with open_history(tmp_path / "hub.db", name, write=True) as history:
            for people, tick in head_counts_of(TWO_EACH, START):
                history.head_counts.put(EnteredCount(0, factor * people, tick, TODAY))
    command = "calibrate", "--history", tmp_path / "hub.db", "--output", tmp_path / "site.toml"
    assert_refused(sniffd(*command), "--room")
    assert "from 0 to 48 people" in sniffd(*command, "--room", "hall").stdout


def test_a_history_calibrates_as_its_capture_does(tmp_path):
    capture, counts = write_capture(tmp_path / "room.pcap"), write_counts(tmp_path / "counts.csv")
    sniffd("replay", capture, "--history", tmp_path / "room.db", check=True)
    assert_refused(
        sniffd("calibrate", "--history", "room.db", "--output", "no", cwd=tmp_path), "no head counts"
    )
    for name, source in (("stored", ["--history", "room.db"]), ("captured", [capture])):
        sniffd("calibrate", *source, "--counts", counts, "--output", name, cwd=tmp_path, check=True)
    assert (tmp_path / "stored").read_text() == (tmp_path / "captured").read_text()


def test_the_command_scores_the_whole_count_as_uncalibrated(tmp_path):
    counts = [
        (people, tick._replace(probing_above=dict.fromkeys(tick.devices_above, people)))
        for people, tick in head_counts_of([(people, people + 7) for people, _ in TWO_EACH], START)
    ]
    path = write_history(tmp_path / "room.db", head_counts=counts)
    assert (
        "Uncalibrated   7.00" in sniffd("calibrate", "--history", path, "--output", tmp_path / "site").stdout
    )
