"""Fitting a site's calibration, on made-up counts whose true map is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sniffd.calibration.acceptance import judge
from sniffd.calibration.fit import CalibrationData, fit_calibration
from sniffd.counting.people import people_with_range
from sniffd.settings.counting import Calibration

USUAL = -75


def hourly(people, devices_above):
    above = {limit: np.array(devices, float) for limit, devices in devices_above.items()}
    return CalibrationData(3600.0 * np.arange(len(people)), np.array(people, float), above)


def noisy_room(counts, seed):
    """1.5 devices a person. A corridor is heard at -75 dBm, and only a fifth of the room at -55."""
    rng = np.random.default_rng(seed)
    people = rng.integers(0, 40, counts)
    inside = rng.binomial(3 * people, 0.5)
    corridor = rng.integers(0, 60, counts)
    return hourly(people, {-75: inside + corridor, -65: inside, -55: rng.binomial(inside, 0.2)})


def estimates(fit, devices):
    """(people, low, high)"""
    return np.array([people_with_range(fit.calibration, count, count, count) for count in devices]).T


def test_finds_the_limit_that_shuts_out_the_corridor_and_the_ratio():
    fit = fit_calibration(noisy_room(40, seed=1), USUAL)
    assert fit.min_rssi_dbm == -65
    assert estimates(fit, [0, 15, 45])[0] == pytest.approx([0, 10, 30], rel=0.1)


def test_the_reported_error_and_the_range_hold_on_new_counts():
    fits, new = [fit_calibration(noisy_room(40, seed), USUAL) for seed in range(30)], noisy_room(500, seed=99)
    people, low, high = np.stack([estimates(fit, new.counted_above[fit.min_rssi_dbm]) for fit in fits], 1)
    assert np.mean([fit.mean_error for fit in fits]) == pytest.approx(
        abs(people - new.people).mean(), rel=0.15
    )
    assert np.mean((low <= new.people) & (new.people <= high)) == pytest.approx(0.8, abs=0.06)


def test_fixed_clutter_is_learned_as_a_bend():
    people = np.arange(120) % 30
    fit = fit_calibration(hourly(people, {USUAL: people + 10}), USUAL)
    assert estimates(fit, [10, 30])[0] == pytest.approx([0, 20], abs=1.5)


def test_a_mistyped_count_does_not_drag_the_map():
    people = np.arange(30)
    fit = fit_calibration(hourly(np.where(people == 20, 200, people), {USUAL: 2 * people}), USUAL)
    assert estimates(fit, [40])[0] == pytest.approx([20], abs=1)


def test_above_the_largest_count_people_grow_in_proportion():
    people = np.arange(30)
    fit = fit_calibration(hourly(people, {USUAL: 2 * people}), USUAL)
    assert estimates(fit, [100, 1000])[0] == pytest.approx([50, 500], rel=0.02)


def test_of_equally_good_limits_the_usual_one_stays():
    people = np.arange(30)
    devices_above = {-128: 3 * people, USUAL: 2 * people, -60: people}
    assert fit_calibration(hourly(people, devices_above), USUAL).min_rssi_dbm == USUAL


def test_alike_counts_give_a_plain_ratio():
    data = hourly([20, 21, 22] * 10, {USUAL: [42, 40, 44] * 10})
    assert estimates(fit_calibration(data, USUAL), [10, 84])[0] == pytest.approx([5, 42], rel=0.05)


def test_many_counts_from_one_hour_are_too_few():
    people = np.arange(60.0)
    assert judge(CalibrationData(60 * people, people, {USUAL: people}), USUAL).needed == 6


@pytest.mark.parametrize(
    ("people", "devices", "message"),
    [
        (range(9), range(9), "1 more head count is needed"),
        ([0] * 30, range(30), "Take 5 with the room in use"),
        (range(30), [0] * 30, "No device was heard"),
    ],
)
def test_counts_that_cannot_give_a_map_are_refused(people, devices, message):
    verdict = judge(hourly(people, {USUAL: devices}), USUAL)
    assert verdict.fit is None
    assert message in verdict.text


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 10**5), st.floats(0, 10**4)), min_size=10, max_size=30))
def test_any_counts_give_a_map_that_never_falls(rows):
    people, devices = zip(*rows, strict=True)
    estimated, low, high = estimates(
        fit_calibration(hourly(people, {USUAL: devices}), USUAL), np.geomspace(0.1, 1e5)
    )
    assert (np.diff(estimated) >= -1e-9).all()
    assert ((low >= 0) & (low <= estimated) & (estimated <= high)).all()


def test_without_a_spread_the_range_of_devices_is_mapped():
    calibration = Calibration(format_version=1, devices=(0, 10), people=(0, 5))
    assert people_with_range(calibration, 8, 6, 12) == (4, 3, 6)
