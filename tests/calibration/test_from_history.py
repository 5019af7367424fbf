"""From head counts in a history to people: by the daemon itself, and by `sniffd calibrate`."""

import json

import pytest

import sniffd as package
from sniffd.calibration.head_counts import read_sheet
from sniffd.calibration.setup import Setup
from sniffd.counting.people import to_people
from sniffd.history.file import open_history
from sniffd.history.head_count_tables import EnteredCount
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.web.staff.routes import staff_routes
from tests.support.counted_room import write_capture, write_counts
from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, stored_tick, write_history
from tests.support.http_server import serving
from tests.support.program import FIXTURES, assert_refused, eventually, http_get, http_post, sniffd
from tests.support.regular_room import regular_room
from tests.support.ticks import counting_room, make_tick, read, scrape

TODAY = Setup.of(Settings())


FEW = [(4, 8), (9, 19), (6, 12)]


def hub(path, *head_counts):
    for number, pairs in enumerate(head_counts):
        write_history(path, head_counts=head_counts_of(pairs, START - 86_400), room=f"r{number}")
    rooms = [counting_room(history=path, name=f"r{number}").calibrator for number in range(len(head_counts))]
    for room in rooms:
        room.start_from(rooms)
    return rooms


def test_on_a_hub_the_other_rooms_are_the_starting_belief(tmp_path):
    def error(calibrator):
        return abs(to_people(12, calibrator.calibration.devices, calibrator.calibration.people) - 6)

    [alone] = hub(tmp_path / "alone.db", FEW)
    helped, *_, uncounted = hub(tmp_path / "hub.db", FEW, TWO_EACH, TWO_EACH, FEW[:2])
    assert error(helped) < error(alone) / 2
    assert (helped.standing.own_ratio, uncounted.calibration) == (alone.standing.own_ratio, None)


def test_a_room_unlike_the_others_goes_by_its_own_head_counts(tmp_path):
    own = [(2 * people, people) for people, _ in TWO_EACH]
    calibration = hub(tmp_path / "hub.db", own, TWO_EACH, TWO_EACH)[0].calibration
    assert to_people(8, calibration.devices, calibration.people) == pytest.approx(16, rel=0.2)


def test_a_head_count_made_while_the_window_fills_gets_the_first_full_one(tmp_path):
    early = stored_tick(START, 3, warnings=["partial_window"])
    room = counting_room(history=write_history(tmp_path / "room.db", head_counts=[(9, early)]))
    for seconds, devices, warnings in ((120, 6, ["partial_window"]), (240, 10, []), (270, 14, [])):
        room.counter.publish(make_tick(seconds, devices, warnings=warnings))
        room.save_if_due()
    [(_, people, tick, *_)] = room.calibrator.head_counts
    assert (people, tick.time, tick.devices, tick.warnings) == (9, START, 10, [])


def test_such_a_head_count_says_that_it_waits_and_outlasts_a_restart_but_not_an_outage(tmp_path):
    early = [(9, stored_tick(START - ago, 3, warnings=["partial_window"])) for ago in (3600, 500)]
    room = counting_room(history=write_history(tmp_path / "room.db", head_counts=early))
    room.counter.publish(make_tick(0, 6, warnings=["partial_window"]))
    assert [entry["waiting"] for entry in read(room, "/head-counts.json")["entries"]] == [False, True]
    room.counter.publish(make_tick(60, 10))
    room.save_if_due()
    assert [entry.tick.devices for entry in room.calibrator.head_counts] == [3, 10]


def test_a_calibration_in_the_settings_wins(tmp_path):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))
    settings = {"calibration": {"format_version": 1, "devices": [0, 1], "people": [0, 1]}}
    room = counting_room(settings=settings, history=path)
    assert room.calibrator.calibration.devices == (0, 1)
    text = read(room, "/head-counts.json")["calibration"]["text"]
    assert "in the settings is in use" in text
    assert "The last ten head counts: off by 6.4 on average" in text


def test_the_command_refuses_two_head_counts(tmp_path):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(FEW[:2], START))
    assert_refused(sniffd("calibrate", "--history", path, "--output", tmp_path / "site.toml"), "takes 3")
    assert not (tmp_path / "site.toml").exists()


def test_people_come_with_the_third_head_count_and_go_with_it(tmp_path, start_daemon):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH[3:5], START - 86_400))
    daemon = start_daemon("replay", FIXTURES / "crowd.pcap.gz", "--speed", 30, "--loop", "--history", path)

    def add():
        devices = eventually(lambda: daemon.metrics().get("sniffd_devices"))
        status, text = http_post(f"{daemon.url}/head-counts/add", {"people": round(devices / 2)})
        assert status == 200, text
        return json.loads(text)

    assert "sniffd_people" not in daemon.metrics()
    counted_at = max(entry["time"] for entry in add()["entries"])
    metrics = eventually(lambda: "sniffd_people" in (metrics := daemon.metrics()) and metrics)
    assert metrics["sniffd_people"] == pytest.approx(metrics["sniffd_devices"] / 2, rel=0.3)
    assert metrics["sniffd_last_head_count_timestamp_seconds"] == counted_at
    assert "sniffd_calibration_error_people" not in metrics
    assert http_post(f"{daemon.url}/head-counts/remove", {"ids": [3]})[0] == 200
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


def test_a_hubs_sheet_of_head_counts_is_read_back(tmp_path):
    path, twice = tmp_path / "hub.db", (13, head_counts_of(TWO_EACH, START)[3][1])
    write_history(path, head_counts=[*head_counts_of(TWO_EACH, START), twice], room="lab")
    write_history(path, [stored_tick(START)], head_counts_of(FEW, START), room="hall")
    with serving(
        staff_routes([counting_room(history=path, name=name) for name in ("lab", "hall")])
    ) as server:
        (sheet := tmp_path / "counts.csv").write_text(http_get(f"{server.url}/head-counts.csv")[1])
    assert [len(read_sheet([sheet], room=[name]).counts) for name in ("lab", "hall")] == [13, 3]
    assert package.calibrate(history=path, room="hall", counts=sheet) == package.calibrate(
        history=path, room="hall"
    )
    assert_refused(
        sniffd(
            "calibrate",
            FIXTURES / "crowd.pcap.gz",
            "--counts",
            sheet,
            "--room",
            "attic",
            "--output",
            tmp_path / "no",
        ),
        "no head counts of the room 'attic'",
    )


def test_a_history_calibrates_as_its_capture_does(tmp_path):
    capture, counts = write_capture(tmp_path / "room.pcap"), write_counts(tmp_path / "counts.csv")
    sniffd("replay", capture, "--history", tmp_path / "room.db", check=True)
    assert_refused(
        sniffd("calibrate", "--history", "room.db", "--output", "no", cwd=tmp_path), "takes 3 head counts"
    )
    for name, source in (("stored", ["--history", "room.db"]), ("captured", [capture])):
        sniffd("calibrate", *source, "--counts", counts, "--output", name, cwd=tmp_path, check=True)
    assert (tmp_path / "stored").read_text() == (tmp_path / "captured").read_text()


def test_python_gives_the_calibration_of_the_command(tmp_path):
    path = write_history(tmp_path / "room.db", head_counts=head_counts_of(TWO_EACH, START))
    sniffd("calibrate", "--history", path, "--output", tmp_path / "site.toml", check=True)
    by_command, in_python = (
        [*package.count(FIXTURES / "crowd.pcap.gz", settings=each)][-1]
        for each in (tmp_path / "site.toml", package.calibrate(history=path))
    )
    assert by_command == in_python
    assert in_python.people > 0
    with pytest.raises(package.Error, match="name captures and head counts"):
        package.calibrate(FIXTURES / "crowd.pcap.gz")


def test_the_forecast_on_the_page_is_no_surer_than_the_present_count(tmp_path):
    room = regular_room(tmp_path / "lab.db")
    now, first = room.status().tick, read(room, "/chart.json")["forecast"]["steps"][0]["forecast"]
    own = room.status().forecast.steps[0].expectation
    assert own.high - own.low < now.devices_high - now.devices_low < first["high"] - first["low"]


def test_the_summary_and_the_metrics_give_the_record(tmp_path):
    ticks = [stored_tick(START - 86_400 + 30 * at) for at in range(200)]
    path = write_history(tmp_path / "room.db", ticks, head_counts_of(TWO_EACH, START - 86_400))
    (room := counting_room(make_tick(), history=path)).save()
    summary = sniffd("report", path, "--format", "html", check=True).stdout
    record = room.status().head_count_record
    assert record.text in summary
    assert f"sniffd_calibration_error_people {record.mean_error}\n" in scrape(room)
