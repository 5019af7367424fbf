"""When a replay's ticks fall, and what they cover."""

import random

import pytest

from sniffd.capture.frames.records import Frame
from sniffd.core.tick import FrameTotals
from sniffd.counting.replay.ticks import pending_ticks, replay
from sniffd.research.simulation.crowds import steady_crowd
from sniffd.settings import Settings
from tests.support.frames import START, dot11, flagged, probe_frame


def ticks(*captures, **settings):
    return list(replay([captures], Settings.model_validate(settings)))


def at(*seconds):
    return [probe_frame(second, address) for address, second in enumerate(seconds)]


def column(ticks, field):
    return [getattr(tick, field) - (START if field == "time" else 0) for tick in ticks]


def test_ticks_run_on_multiples_from_the_first_probe_to_just_after_the_last():
    assert column(ticks(at(7, 61)), "time") == [30, 60, 90]
    assert column(ticks(at(7, 61), window={"interval_seconds": 20}), "time") == [20, 40, 60, 80]


def test_a_probe_on_a_tick_belongs_to_it():
    result = ticks(at(0, 30))
    assert (column(result, "time"), column(result, "addresses")) == ([0, 30], [1, 2])


def test_a_tick_covers_the_window_that_ends_there():
    result = ticks(at(1, 31, 121), window={"length_seconds": 60})
    assert column(result, "addresses") == [1, 2, 1, 0, 1]
    assert column(result, "listened_seconds") == [29, 59, 60, 60, 31]
    assert result[3].devices == 0


def test_ticks_stop_after_a_silent_hour_and_resume_with_the_next_frame():
    result = ticks(at(0, 86_410), window={"interval_seconds": 600})
    assert column(result, "time") == [*range(0, 3601, 600), 87_000]
    assert [tick.warnings for tick in result[1:-1]] == [[]] * 6


def test_hours_with_nothing_but_beacons_are_those_of_an_empty_room():
    beacons = [
        Frame(START + second, 127, flagged(0) + dot11(control=0x80)) for second in range(0, 21_000, 20)
    ]
    frames = sorted([*beacons, *at(7210, 7220)], key=lambda frame: frame.time)
    result = ticks(frames, window={"interval_seconds": 600})
    assert column(result, "time") == [*range(600, 21_001, 600)]
    assert ([tick.time - START for tick in result if tick.lost], result[-1].devices) == ([], 0)


def test_frames_up_to_two_seconds_out_of_order_count_as_if_sorted():
    rng = random.Random(1)
    frames = [probe_frame(number / 7, rng.randrange(40), -rng.randrange(40, 70)) for number in range(700)]
    shuffled = sorted(frames, key=lambda frame: frame.time + rng.uniform(0, 2))
    assert shuffled != frames
    assert ticks(shuffled) == ticks(frames)


def test_a_larger_step_back_starts_a_new_window(caplog):
    result = ticks(at(*range(101, 111), *range(5, 10)))
    assert (column(result, "time"), column(result, "addresses")) == ([120, 30], [10, 5])
    assert column(result, "probes_total") == [10, 15]
    assert "steps back 105 s" in caplog.text


def test_several_files_are_merged_by_time_whatever_their_order():
    frames = at(*range(0, 200, 3))
    assert ticks(frames[30:], [], frames[:30]) == ticks(frames)
    assert column(ticks(frames[1::2], frames[::2]), "devices") == column(ticks(frames), "devices")


def test_frames_that_two_files_hold_count_once():
    frames = at(*range(0, 900, 3))
    assert ticks(frames[:200], frames[100:]) == ticks(frames, frames) == ticks(frames)


@pytest.mark.parametrize("error", [-5, 3600, -START, 7])
@pytest.mark.parametrize("wrong", [{50}, {50, 51}, {1}, {20, 60, 97}])
def test_a_frame_or_two_with_a_wrong_time_leave_the_window_alone(wrong, error):
    frames = at(*(0.5 + number for number in range(100)))
    misdated = [frame._replace(time=frame.time + error * (n in wrong)) for n, frame in enumerate(frames)]
    fields = ("time", "listened_seconds", "probes_total")
    assert [column(ticks(misdated), field)[-1] for field in fields] == [120, 99, 100]
    assert column(ticks(misdated), "time") == [30, 60, 90, 120]
    assert ticks(misdated)[-1].addresses == 100


def test_so_does_a_first_frame_that_is_dated_late():
    assert column(ticks(at(3601, 2, 3, 4, 40)), "addresses") == [4, 5]


@pytest.mark.parametrize("seconds", [(-START, 2, 3, 4, 5, 6, 40), (1, 2, 3, 4, 5, 40, 3641)])
def test_a_lone_first_or_last_frame_adds_no_empty_hour(seconds):
    assert column(ticks(at(*seconds)), "time") == [30, 60]


def test_a_misdated_beacon_hides_no_gap():
    beacon = Frame(START + 3700, 127, flagged(0) + dot11(control=0x80))
    assert any(tick.lost for tick in ticks([*at(1, 100), beacon], at(900)))


def test_a_gap_between_files_that_is_longer_than_the_window_was_not_listened_to():
    by_time = {tick.time - START: tick for tick in ticks(at(*range(0, 605, 4)), at(*range(1200, 1600, 4)))}
    assert [time for time, tick in by_time.items() if tick.lost] == [*range(660, 1200, 30)]
    assert [by_time[time].warnings for time in (630, 660, 1230, 1500)] == [
        [],
        ["not_listening"],
        ["partial_window"],
        [],
    ]
    assert [by_time[time].listened_seconds for time in (630, 1230, 1500)] == [274, 30, 300]


def test_a_shorter_one_is_as_within_one_file():
    early, late = at(*range(0, 600, 4)), at(*range(890, 1300, 4))
    assert ticks(early, late) == ticks(early + late)


def test_a_capture_listens_for_as_long_as_it_holds_frames_of_any_kind():
    beacons = [Frame(START + second, 127, flagged(0) + dot11(control=0x80)) for second in (800, 900)]
    assert not any(tick.lost for tick in ticks([*at(1), beacons[0]], [beacons[1], *at(1700)]))


def test_probes_are_counted_before_the_filters_and_bad_frames_apart():
    def frame(data):
        return Frame(START + 2, 127, data)

    corrupt, beacon = frame(flagged(0x40) + dot11()), frame(flagged(0) + dot11(control=0x80))
    frames = [probe_frame(1, b"\xaa\xbb\xcc\0\0\1"), corrupt, beacon, frame(b"\0"), probe_frame(3, rssi=-100)]
    screening = {"ignore": ["AA-BB-CC"], "min_rssi_dbm": -60}
    [tick], totals = ticks(frames, filter=screening), FrameTotals()
    list(pending_ticks([[frames]], Settings.model_validate({"filter": screening}), totals))
    assert (tick.probes_total, tick.devices) == (2, 0)
    assert (totals.ignored, totals.dropped["corrupt"], totals.dropped["malformed"]) == (1, 1, 1)


def test_a_capture_counts_the_same_after_one_of_another_day():
    crowd = [frame._replace(time=frame.time + 90_000) for frame in steady_crowd(30, START, 400)[0]]
    alone = column(ticks(crowd), "devices")
    assert column(ticks(at(1, 2, 3), crowd), "devices")[-len(alone) :] == alone


def test_a_key_rotation_moves_no_count(monkeypatch):
    (crowd,) = steady_crowd(30, START, 900)
    unrotated = column(ticks(crowd), "devices")
    monkeypatch.setattr("sniffd.counting.window.tokens.KEY_LIFETIME_SECONDS", 500)
    assert column(ticks(crowd), "devices") == pytest.approx(unrotated, abs=0.05)
