"""The moving average of the count."""

import numpy as np
import pytest

from sniffd.counting.replay.ticks import replay
from sniffd.counting.smoothing import MovingAverage
from sniffd.settings import Settings
from tests.support.frames import probe_frame


def smoothed(counts, listened=lambda now: 300):
    average, times = MovingAverage(), range(30, 30 * len(counts) + 1, 30)
    return [
        average.update(np.array([count], float), now, listened(now)).item()
        for now, count in zip(times, counts, strict=True)
    ]


def test_noise_is_averaged_away():
    assert smoothed([20, *[23, 17] * 20]) == pytest.approx([20] * 41, abs=0.3)


def test_the_first_full_window_weighs_no_more_than_the_next():
    assert smoothed([20, *[22] * 10])[-1] == pytest.approx(21)


def test_a_large_change_shows_at_once_to_within_a_part_of_its_root():
    assert smoothed([20, 20, 100, 9]) == pytest.approx([20, 20, 93, 11.1])


def test_a_small_change_shows_in_the_end():
    assert smoothed([20, *[23] * 240])[-1] == pytest.approx(23, abs=0.1)


def test_the_first_two_devices_show_exactly():
    assert smoothed([9, 2, 1, 2, 0]) == [9, 2, 1, 2, 0]


def test_a_filling_window_is_not_held_back():
    assert smoothed([10, 12, 14], listened=lambda now: now) == [10, 12, 14]


def test_nor_is_a_room_that_was_empty():
    assert smoothed([0, 5, 8, 9]) == [0, 5, 8, 9]


def after_a_seventeenth_arrives(steady):
    frames = [
        probe_frame(second + phone / 100, phone)
        for second in range(1, 660, 30)
        for phone in range(16 + (second > 600))
    ]
    return [*replay([[frames]], Settings.model_validate({"window": {"steady": steady}}))][-1].devices


def test_the_setting_turns_it_off():
    assert after_a_seventeenth_arrives(steady=True) == pytest.approx(16.3, abs=0.3)
    assert after_a_seventeenth_arrives(steady=False) > after_a_seventeenth_arrives(steady=True) + 0.3


def test_without_it_an_arrival_shows_in_full():
    assert after_a_seventeenth_arrives(steady=False) == pytest.approx(17, abs=0.1)
