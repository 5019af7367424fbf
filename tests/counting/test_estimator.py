"""What the estimator makes of phones whose behaviour is known."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniffd.counting.estimator import Estimator
from sniffd.counting.window.alignment import align
from tests.support.frames import BODY, START, probe_frame
from tests.support.windows import clusters, estimate, window

OTHER_MODEL = BODY.replace(b"\x2d\x01\x17", b"\xad\x01\x17")
POWER_SAVING = BODY.replace(b"\x2d\x01\x17", b"\x21\x41\x17")
VARIANT = BODY + b"\xdd\x04\x00\x50\xf2\x08"
UNIVERSAL = bytes.fromhex("00005e005301")


def phone(seed, rssi=-50, body=BODY, address=None, pause=50, seconds=300):
    """A new address for each scan, unless it is given one."""
    rng, time, frames = random.Random(seed), 0, []
    while (time := time + pause * rng.uniform(0.5, 1.5)) < seconds:
        sender, level = address or b"\x02" + rng.randbytes(5), rssi and round(rng.gauss(rssi, 2.5))
        sequence = rng.randrange(4000)
        frames += [probe_frame(time + 0.02 * step, sender, level, body, sequence + step) for step in range(3)]
    return frames


def identical_phones(count):
    return [frame for seed in range(count) for frame in phone(seed, -35 - 30 * seed / count)]


def test_an_empty_window_is_no_devices():
    counted = estimate([])
    assert (counted.devices, counted.low, counted.high, counted.addresses) == (0, 0, 0, 0)


def test_a_single_frame_is_a_device():
    assert estimate([probe_frame(1)]).devices == pytest.approx(1, abs=0.01)


def test_a_phone_that_changes_its_address_is_one_device():
    counted = estimate(phone(1, pause=20))
    assert counted.addresses > 10
    assert counted.devices == pytest.approx(1, abs=0.2)


def test_random_addresses_that_look_like_universal_ones_are_one_device():
    frames = [probe_frame(17 * scan + 1, bytes([4 * scan, scan, 1, 2, 3, 4])) for scan in range(15)]
    assert estimate(frames).devices == pytest.approx(1, abs=0.2)


def test_a_new_address_on_each_channel_is_one_scan():
    frames = [probe_frame(10 + 0.1 * step, step, rssi) for step, rssi in enumerate([-50, -62, -74, -85])]
    assert estimate(frames).devices == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("first_byte", [0, 2])
def test_persistent_addresses_are_a_device_each_even_of_one_model_in_one_place(first_byte):
    phones = (phone(seed, address=bytes([first_byte, 0, 0, 0, 0, seed])) for seed in range(6))
    assert estimate([frame for frames in phones for frame in frames]).devices == pytest.approx(6)


def test_one_ht_subfield_tells_two_models_apart():
    assert estimate(phone(1) + phone(2, body=OTHER_MODEL)).devices == pytest.approx(2, abs=0.3)


def test_the_subfields_that_follow_power_saving_do_not():
    assert estimate(phone(1) + phone(2, body=POWER_SAVING)).devices == pytest.approx(1, abs=0.2)


def test_two_variants_with_nothing_else_around_are_nearly_one_phone():
    assert estimate(phone(1) + phone(2, body=VARIANT)).devices < 1.5


def test_signatures_that_share_an_address_are_one_cluster():
    shared = [probe_frame(3, 77), probe_frame(6, 77, body=OTHER_MODEL)]
    assert len(set(clusters(phone(1) + phone(2, body=OTHER_MODEL) + shared))) == 1


def test_signatures_that_share_an_address_are_joined():
    shared = [probe_frame(3, 77), probe_frame(6, 77, body=OTHER_MODEL)]
    assert estimate(phone(1) + phone(2, body=OTHER_MODEL) + shared).devices == pytest.approx(1, abs=0.2)


def test_signal_splits_two_identical_phones_into_two_clusters():
    both = window(frames := phone(1, -35) + phone(2, -68) + phone(3, -50, OTHER_MODEL))
    assert Estimator(-128).estimate(both).total.devices == pytest.approx(3, abs=0.4)
    place = np.digitize(both.bursts["rssi_dbm"], [-59, -40])
    labels = clusters(frames)
    assert len(set(zip(place, labels, strict=True))) == len(set(labels)) == 3


def test_more_identical_phones_count_as_more():
    counts = [estimate(identical_phones(count)).devices for count in (10, 30, 100)]
    assert counts == pytest.approx([10, 30, 100], rel=0.5)


def test_a_window_that_is_still_filling_is_judged_by_the_time_listened():
    crowd = identical_phones(40)
    first_minute = [frame for frame in crowd if frame.time < START + 75]
    assert estimate(first_minute, seconds=75).devices > 2 * estimate(first_minute).devices


def test_the_signal_limit_leaves_out_the_corridor():
    counted = estimate(phone(1, -50) + phone(2, -88, OTHER_MODEL))
    assert counted.devices == pytest.approx(1, abs=0.2)
    assert counted.devices_above[-75] == pytest.approx(counted.devices)
    assert counted.devices_above[-128] == pytest.approx(2, abs=0.3)


def test_stray_frames_do_not_carry_a_device_across_the_limit():
    frames = [probe_frame(10 * step + 1, UNIVERSAL, -70 if step == 5 else -88) for step in range(25)]
    assert estimate(frames).devices == pytest.approx(0, abs=0.01)


def test_a_device_without_a_reading_is_admitted():
    assert estimate(phone(1, rssi=0), limit=-50).devices == pytest.approx(1, abs=0.2)


def test_a_second_sniffer_with_another_clock_counts_nobody_twice():
    crowd = identical_phones(20)
    late = [frame._replace(time=frame.time - 1.7) for frame in crowd]
    starts = align(window(crowd, late).bursts)[["start", "sensor"]]
    assert np.sort(starts["start"][starts["sensor"] == 1])[-5:] == pytest.approx(
        np.sort(starts["start"][starts["sensor"] == 0])[-5:], abs=0.001
    )
    assert estimate(crowd, late).devices == pytest.approx(estimate(crowd).devices, rel=0.05)


def test_the_count_does_not_depend_on_the_key():
    crowd = identical_phones(20) + phone(99, address=UNIVERSAL)
    assert estimate(crowd) == estimate(crowd)


any_frames = st.lists(
    st.builds(
        probe_frame,
        st.floats(0.01, 299),
        st.integers(0, 12),
        st.integers(-100, 0),
        st.sampled_from([BODY, OTHER_MODEL, VARIANT, b""]),
    ),
    max_size=30,
)


@given(any_frames, any_frames)
def test_any_window_gives_a_count_that_makes_sense(one, other):
    counted = estimate(one, other, limit=-128)
    assert min(counted.addresses, 0.999) <= counted.devices <= counted.addresses + 1e-9
    assert 0 <= counted.low <= counted.devices <= counted.high
    above = list(counted.devices_above.values())
    assert all(np.diff(above) <= 1e-9)
