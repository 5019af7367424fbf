"""A driver that spoils the signal, or passes no data frames, gives a warning. All frames are simulated."""

import random

import pytest

from tests.counting.replay.test_warnings import DOOR, SIGNAL_AT, warnings, with_signal
from tests.support.frames import beacon_frame, data_frame

ON = {"capture": {"data_frames": True}}
SIGNALS = sorted(frame.data[SIGNAL_AT] - 256 for frame in DOOR)


def spoiled(change):
    return [with_signal(frame, change(frame.data[SIGNAL_AT] - 256)) for frame in DOOR]


def stations(signal, until=1500):
    """Nine stations. `signal` gives a frame's from the station's true one."""
    rng = random.Random(0)
    return [
        data_frame(second + n / 10, n, signal(-45 - 5 * n + rng.randint(-2, 2)))
        for second in range(0, until, 5)
        for n in range(9)
    ]


def beacons(claimed):
    return [beacon_frame(second, stations=claimed) for second in range(0, 1500, 10)]


@pytest.mark.parametrize(("share", "lost_as"), [(0.15, 110), (0.4, 5), (0.4, 0), (0.4, -128), (0.9, 0)])
def test_weak_signals_that_are_lost(share, lost_as):
    weakest_kept = SIGNALS[int(share * len(SIGNALS))]
    assert warnings([spoiled(lambda dbm: dbm if dbm >= weakest_kept else lost_as)]) == {"no_signal"}


def test_signals_that_are_lost_at_random_are_no_fault():
    rng = random.Random(0)
    assert warnings([spoiled(lambda dbm: 0 if rng.random() < 0.3 else dbm)]) == {""}


def test_a_signal_that_is_stuck_at_two_values():
    rng, middle = random.Random(0), SIGNALS[len(SIGNALS) // 2]
    assert warnings([spoiled(lambda dbm: -30 if dbm > middle else -96)]) == {"signal_stuck"}
    frames = [frame for n, frame in enumerate(spoiled(lambda _: rng.choice((-30, -96)))) if n % 5 == 0]
    assert warnings([frames]) == {"signal_stuck"}


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (lambda dbm: dbm, ""),
        (lambda _: -96, "signal_stuck"),
        (lambda dbm: -30 if dbm > -47.5 - 5 * 3 else -96, "signal_stuck"),
        (lambda _: 0, "no_signal"),
        (lambda dbm: dbm if dbm > -73 else 100, "no_signal"),
    ],
    ids=["healthy", "stuck", "two values", "absent", "weak ones positive"],
)
def test_the_signal_of_data_frames_is_judged_by_itself(signal, expected):
    assert warnings([sorted(DOOR + stations(signal))], **ON) == {expected}


@pytest.mark.parametrize(
    ("traffic", "expected"),
    [
        pytest.param([], {"no_data_frames"}, id="probe requests alone"),
        pytest.param(beacons(None), {"no_data_frames"}, id="beacons without a count"),
        pytest.param(beacons(12), {"no_data_frames"}, id="beacons that claim stations"),
        pytest.param(beacons(12) + stations(int, 600), {"", "no_data_frames"}, id="the driver stops"),
        pytest.param(beacons(0), {""}, id="beacons that claim none"),
        pytest.param(beacons(None) + stations(int, 600), {""}, id="everyone leaves"),
    ],
)
def test_no_station_is_a_true_zero_only_with_evidence(traffic, expected):
    assert warnings([sorted(DOOR + traffic)], **ON) == expected
