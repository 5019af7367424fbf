"""The model of a room, on made-up head counts whose true map is known, and on real days."""

import random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import calibration as benchmark
from sniffd.calibration.model import Usual, fit
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.counting.people import people_of
from sniffd.counting.ranges import Count
from sniffd.settings.counting import Calibration
from sniffd.settings.loading import settings_from
from tests.support.observations import DAY, HOUR, USUAL, heard, observed, said

TWO_EACH = [(people, 2 * people) for people in range(30)]


def calibration_of(pairs, usual=USUAL, **options):
    return fit(observed(pairs, **options), usual).calibration


def noisy_room(counts, seed):
    """1.5 devices a person. A corridor is heard up to -70 dBm, and only a fifth of the room from -60 on."""
    rng = np.random.default_rng(seed)
    for people in rng.integers(0, 40, counts).tolist():
        inside, corridor = rng.binomial(3 * people, 0.5), rng.integers(0, 60)
        near = rng.binomial(inside, 0.2)
        yield (
            people,
            {at: inside + corridor if at < -65 else near if at > -65 else inside for at in SIGNAL_LIMITS_DBM},
        )


def test_finds_the_limit_that_shuts_out_the_corridor_and_the_ratio():
    calibration = calibration_of(noisy_room(40, seed=1))
    assert calibration.signal_limit_dbm == -65
    assert [said(calibration, devices).people for devices in (0, 15, 45)] == pytest.approx(
        [0, 10, 30], rel=0.1
    )


def test_the_range_holds_four_in_five_new_counts():
    new = observed(noisy_room(200, seed=99))
    inside = [
        low <= each.people <= high
        for calibration in (calibration_of(noisy_room(40, seed)) for seed in range(10))
        for each in new
        for _, low, high in [people_of(calibration, each.heard, 0)]
    ]
    assert 0.72 <= fmean(inside) <= 0.9


@pytest.mark.parametrize("ratio", [0.5, 1, 2])
def test_three_head_counts_find_the_ratio(ratio):
    calibration = calibration_of([(ratio * devices, devices) for devices in (10, 20, 14)])
    assert said(calibration, 16).people == pytest.approx(16 * ratio, rel=0.15)


def test_more_head_counts_narrow_the_range_and_those_of_one_day_do_so_less():
    def width(pairs, apart):
        _, low, high = said(calibration_of(pairs, apart=apart), 20)
        return high - low

    three = [(5, 10), (12, 24), (9, 18)]
    assert width(4 * three, DAY) < width(4 * three, HOUR / 2) < width(three, HOUR / 2)


def test_one_day_settles_the_map_only_if_its_head_counts_all_lie_on_it():
    def doubt(misses):
        pairs = [(people + miss, 2 * people) for people, miss in zip(range(4, 16), misses, strict=True)]
        return calibration_of(pairs, apart=HOUR / 2).relative_spread

    assert doubt(12 * [0]) < doubt(3 * [3, -2, -3, 2]) / 2


def test_fixed_clutter_is_taken_off():
    calibration = calibration_of([(people % 30, people % 30 + 10) for people in range(120)], apart=HOUR)
    assert [said(calibration, devices).people for devices in (10, 30)] == pytest.approx([0, 20], abs=1.5)


@pytest.mark.parametrize("slip", [(100, 20), (1000, 2), (0, 200), (3, 60), (61, 16)])
@pytest.mark.parametrize("at", [0, 15, 30])
def test_a_slip_is_found_odd_and_does_not_drag_the_map(slip, at):
    fitted = fit(observed([*TWO_EACH[:at], slip, *TWO_EACH[at:]]), USUAL)
    assert np.flatnonzero(fitted.odd).tolist() == [at]
    assert said(fitted.calibration, 40).people == pytest.approx(20, abs=1)


def test_a_slip_among_three_does_little_harm():
    fitted = fit(observed([(4, 8), (90, 18), (6, 12)]), USUAL)
    assert (fitted.odd, said(fitted.calibration, 12).people) == (
        [False, True, False],
        pytest.approx(6, abs=1.5),
    )


def test_a_true_full_house_is_not_odd():
    fitted = fit(observed([*TWO_EACH[:10], (60, 125)]), USUAL)
    assert not any(fitted.odd)
    assert said(fitted.calibration, 125).people == pytest.approx(60, rel=0.1)


def test_above_the_largest_count_people_grow_in_proportion():
    calibration = calibration_of(TWO_EACH)
    assert [said(calibration, devices).people for devices in (100, 1000)] == pytest.approx(
        [50, 500], rel=0.02
    )


def test_a_room_whose_seats_were_all_taken_is_not_capped():
    calibration = calibration_of([(min(devices, 16), devices) for devices in 3 * [*range(0, 25, 2)]])
    assert said(calibration, 24).people == pytest.approx(16, abs=1)
    assert said(calibration, 200).people > 150


def test_of_equally_good_limits_the_usual_one_stays():
    assert [calibration_of(TWO_EACH, Usual(at)).signal_limit_dbm for at in (-80, -75, -65)] == [-80, -75, -65]


@pytest.mark.parametrize("helps", [True, False])
def test_joined_devices_are_used_only_if_they_help(helps):
    rng = np.random.default_rng(0)
    people = rng.integers(0, 30, 80)
    joined = rng.binomial(people, 0.7) if helps else rng.integers(0, 30, 80)
    probing = rng.binomial(people, 0.3) if helps else people
    assert (calibration_of(zip(people, probing, joined, strict=True), apart=HOUR).joined_weight > 0) == helps


def test_five_new_head_counts_outweigh_hundreds_from_before_a_change():
    before = observed(10 * TWO_EACH, apart=6 * HOUR)
    after = observed([(people, people) for people in (12, 20, 7, 16, 25)], start=before[-1].time + DAY)
    assert said(fit(before + after, USUAL).calibration, 20).people == pytest.approx(20, rel=0.1)


def test_old_head_counts_give_way_sooner_than_recent_ones():
    before, new = observed(TWO_EACH), [(20, 20), (12, 12)]
    soon, late = (fit(before + observed(new, start=days * DAY), USUAL).calibration for days in (30, 700))
    assert said(soon, 20).people < said(late, 20).people


def test_the_range_widens_with_the_age_of_the_last_head_count():
    calibration = calibration_of(TWO_EACH)
    fresh, older, oldest = (
        said(calibration, 40, calibration.counted_at + days * DAY) for days in (0, 77, 700)
    )
    assert fresh.people == oldest.people
    assert oldest.low < older.low < fresh.low < fresh.high < older.high < oldest.high


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 10**5), st.floats(0, 10**4)), min_size=1, max_size=12))
def test_any_counts_give_a_map_that_never_falls(rows):
    calibration = calibration_of(rows)
    estimated, low, high = np.array([said(calibration, devices) for devices in np.geomspace(0.1, 1e5)]).T
    assert (np.diff(estimated) >= -1e-9).all()
    assert ((low >= 0) & (low <= estimated) & (estimated <= high)).all()


def test_without_a_spread_the_range_of_devices_is_mapped():
    calibration = Calibration(format_version=1, devices=(0, 10), people=(0, 5))
    assert people_of(calibration, heard(8), 0, probing=Count(8, 6, 12)) == (4, 3, 6)


@pytest.fixture(scope="module", params=[10, -10])
def errors_after_a_move(request, public_data):
    """On real days with the signal shifted: with no new head count, with six more, and with only those."""
    db = request.param
    brno = public_data / "brno"
    ignored = (brno / "lab-computers.txt").read_text().split()
    lab = settings_from({"filter.ignore": ignored, "window.interval_seconds": benchmark.STEP_SECONDS})
    paths = sorted(brno.glob("classes/2024-0[345]*.pcap"))
    before = [benchmark.observed(path, lab) for path in paths[:2]]
    after = [benchmark.observed(path, lab, db) for path in paths[2:]]
    rng, found = random.Random(0), {"stale": [], "mended": [], "anew": []}
    for _ in range(10):
        days = rng.sample(after, len(after))
        old, new = benchmark.drawn(before, 18, rng), benchmark.drawn(days[:2], 6, rng)
        for name, counts in (("stale", old), ("mended", old + new), ("anew", new)):
            found[name] += benchmark.readings(counts, -75, days[2:])
    return db, *(benchmark.scores(each)[0] for each in found.values())


def test_after_a_sensor_is_moved_six_head_counts_mend_most_of_the_error(errors_after_a_move):
    _, stale, mended, _ = errors_after_a_move
    assert mended < min(stale, 0.3)


def test_it_is_then_as_good_as_a_new_calibration_from_those_six(request, errors_after_a_move):
    db, _, mended, anew = errors_after_a_move
    if db < 0:
        request.applymarker(
            pytest.mark.xfail(reason="head counts of a few people hardly show a weaker signal")
        )
    assert mended < anew + 0.03
