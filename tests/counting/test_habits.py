"""The count follows how many devices there are, and not how much they talk. All scenes are simulated."""

import random
from statistics import fmean

import pytest

from sniffd.counting.clusters.dbscan import find_clusters
from sniffd.counting.clusters.observations import find_observations
from sniffd.counting.model import shipped_model
from sniffd.research.simulation.synthetic_elements import on_five_ghz
from tests.support.frames import BODY, START, probe_frame
from tests.support.windows import estimate, window

BARE = BODY[:8]
TABLET = BODY + b"\x7f\x08\0\0\x08\0\0\0\0\x40"
SEEDS = range(6)


def scans(rng, period, dbm=-55, swing_db=2.5, bodies=(BODY,), jitter=0.0, frames=2, step=None, ifat=0.02):
    """One device on a timer, with a new address each time. With `step`, it carries its sequence number on."""
    time, sequence, sent = rng.uniform(0, period), rng.randrange(4096), []
    while time < 300:
        sequence = sequence + step if step else rng.randrange(4096)
        address, body, level = rng.getrandbits(40), rng.choice(bodies), round(rng.gauss(dbm, swing_db))
        sent += [probe_frame(time + ifat * n, address, level, body, sequence + n) for n in range(frames)]
        time += period * rng.uniform(1 - jitter, 1 + jitter)
    return sent


def one_model(rng, phones, period, **habits):
    return [frame for _ in range(phones) for frame in scans(rng, period, rng.gauss(-55, 6), **habits)]


def mean_count(build, limit=-128):
    return fmean(estimate(build(random.Random(seed)), limit=limit).devices for seed in SEEDS)


DEVICES = {
    "a gadget": {"period": 1, "frames": 1},
    "a gadget at ten scans a second": {"period": 0.1, "frames": 1},
    "a phone in a hand": {"period": 4, "swing_db": 8},
    "a tablet that leaves out its capabilities": {"period": 20, "bodies": (TABLET, BARE)},
    "a phone on two bands": {"period": 20, "bodies": (TABLET, on_five_ghz(TABLET, 0))},
}


@pytest.mark.parametrize("jitter", [0, 0.3])
@pytest.mark.parametrize("device", DEVICES)
def test_one_device_is_about_one(device, jitter):
    assert 0.9 <= mean_count(lambda rng: scans(rng, **DEVICES[device], jitter=jitter)) <= 1.5


def test_a_phone_that_each_sniffer_hears_on_another_band_is_one():
    rng = random.Random(0)
    low, high = scans(rng, 30, bodies=[TABLET]), scans(rng, 30, -62, bodies=[on_five_ghz(TABLET, 0)])
    high = [late._replace(time=early.time + 1) for early, late in zip(low, high, strict=True)]
    assert estimate(low, high).devices <= 1.5


def test_ten_phones_that_differ_only_in_a_vendor_element():
    def ten(rng):
        bodies = (BODY + b"\xdd\x04\0\x1d" + bytes([phone, 1]) for phone in range(10))
        return [
            frame for n, body in enumerate(bodies) for frame in scans(rng, 60, -40 - 3 * n, bodies=[body])
        ]

    assert 8 <= mean_count(ten) <= 12


@pytest.mark.parametrize("step", [None, 30])
@pytest.mark.parametrize("period", [12, 25, 70, 130])
def test_twenty_phones_of_one_model_at_any_rate(period, step):
    assert mean_count(lambda rng: one_model(rng, 20, period, step=step)) == pytest.approx(20, rel=0.3)


def twenty_unlike_phones(rng):
    bodies = (BODY[:12] + bytes([phone]) + BODY[13:] for phone in range(20))
    return [frame for body in bodies for frame in scans(rng, 40, rng.gauss(-55, 6), bodies=[body])]


def test_the_range_is_narrow_where_the_evidence_is_good_and_wide_where_it_is_not():
    def width(frames, **window):
        counted = estimate(frames, limit=-128, **window)
        return (counted.high - counted.low) / counted.devices

    unlike = twenty_unlike_phones(rng := random.Random(0))
    assert width(unlike) < 0.2
    assert width(one_model(rng, 20, 60, jitter=0.9)) > 0.5
    assert width([frame for frame in unlike if frame.time < START + 10], seconds=10) > 3


def test_the_range_holds_the_crowd_after_ten_seconds():
    just_begun = [frame for frame in twenty_unlike_phones(random.Random(0)) if frame.time < START + 10]
    assert estimate(just_begun, seconds=10).high >= 20


@pytest.mark.parametrize("period", [8, 17, 60])
def test_a_device_that_asks_for_another_network_in_each_scan_is_one(period):
    def asking(rng):
        bodies = [b"\0\x08" + rng.randbytes(4).hex().encode() + BODY[2 + BODY[1] :] for _ in range(1000)]
        return scans(rng, period, bodies=bodies, jitter=0.3)

    assert mean_count(asking) <= 1.3


def two_of_one_signature_and_signal(rng, other_ifat):
    return [frame for ifat in (0.02, other_ifat) for frame in scans(rng, 70, jitter=0.5, frames=4, ifat=ifat)]


def test_scans_with_another_ifat_are_less_likely_to_be_one_devices():
    def own_scans(other_ifat):
        heard = window(two_of_one_signature_and_signal(random.Random(0), other_ifat))
        return find_clusters(
            find_observations([heard.bursts], [300]), shipped_model().pair_network
        ).same_device.mean()

    assert own_scans(0.1) < 0.9 * own_scans(0.02)


def test_ifat_tells_two_devices_of_one_signature_and_signal_apart():
    assert mean_count(lambda rng: two_of_one_signature_and_signal(rng, 0.1)) >= 1.5
