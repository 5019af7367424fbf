"""A calibration's record, and the head count that it asks for."""

import pytest

from sniffd.calibration.assessment import assess, record_of_last_day
from sniffd.calibration.model import fit
from sniffd.core.head_count_record import Record
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from sniffd.counting.people import People
from sniffd.settings.counting import Calibration
from tests.support.observations import DAY, HOUR, USUAL, heard, observed, said

THREE = [(4, 8), (9, 18), (6, 12)]


def test_three_head_counts_give_people_and_claim_no_error():
    assessments = [assess(observed(THREE[:number]), USUAL) for number in range(4)]
    assert [(each.needed, bool(each.calibration), each.record) for each in assessments] == [
        *[(needed, False, None) for needed in (3, 2, 1)],
        (0, True, None),
    ]


def test_a_head_count_is_compared_with_the_fit_before_it():
    counts = observed([*THREE, (20, 16)])
    before = said(fit(counts[:3], USUAL).calibration, 16, counts[3].time)
    assert assess(counts, USUAL).record == (1, round(20 - before.people, 2), 0)


def test_what_sniffd_said_at_the_time_comes_first_and_only_the_last_ten_count():
    counts = [each._replace(said=People(each.people + 2.4, 0, 8)) for each in observed(5 * THREE)]
    assert assess(counts, USUAL).record.text == "The last ten head counts: off by 2.4 on average, 7 in range."


def test_a_calibration_in_the_settings_is_checked_from_the_first_head_count():
    given = Calibration(format_version=3, signal_limit_dbm=-75, devices=(0, 1), people=(0, 1), spread=1)
    assessment = assess(observed(THREE[:1]), USUAL, given)
    assert assessment.calibration == given
    assert assessment.record.text == "The last head count: off by 4.0, out of range."


@pytest.mark.parametrize(("checked", "inside", "drifted"), [(4, 0, 0), (5, 2, 1), (10, 5, 0), (10, 4, 1)])
def test_it_has_drifted_once_most_of_five_or_more_are_out_of_range(checked, inside, drifted):
    assert Record(checked, 3.0, inside).drifted == drifted


def test_a_sheet_is_checked_only_across_days():
    one_day = observed(4 * THREE, apart=HOUR / 2)
    assert record_of_last_day(one_day, USUAL) is None
    record = record_of_last_day(one_day + observed([(20, 16), (22, 18)], HOUR, start=2 * DAY), USUAL)
    assert (record.head_counts, record.in_range, record.mean_error > 10) == (2, 0, True)


@pytest.mark.parametrize(
    ("counts", "devices", "days", "text"),
    [
        (observed(THREE[:2]), 10, 2, "One more head count, and"),
        (observed(THREE), 30, 3, "Count this room now: it is fuller than any count so far."),
        (observed(THREE), 10, 80, "Last counted 11 weeks ago."),
        (observed(THREE, HOUR), 10, 1, "all its head counts are of one day"),
        ([each._replace(said=People(1, 0, 2)) for each in observed(2 * THREE)], 10, 6, "out of range"),
    ],
)
def test_it_asks_for_the_head_count_that_it_needs(counts, devices, days, text):
    assert text in assess(counts, USUAL).request(heard(devices), days * DAY).text


def test_it_asks_for_nothing_while_all_is_well():
    assert assess(observed(THREE), USUAL).request(heard(20), 20 * DAY) is None


def with_neighbours(people):
    return people, {at: people + 6 * (at <= -75) for at in SIGNAL_LIMITS_DBM}


def test_the_limit_is_placed_once_the_room_was_counted_both_empty_and_in_use():
    def best(*people):
        return assess(observed(map(with_neighbours, people)), USUAL).best_limit(-75)

    assert (best(0), best(6, 9, 4), best(0, 6)) == (-75, -75, -70)


def test_people_who_carry_two_devices_do_not_draw_the_limit_in():
    def two_each(people):
        return people, {at: 2 * people * min(max(-45 - at, 0) / 30, 1) for at in SIGNAL_LIMITS_DBM}

    assessment = assess(observed(map(two_each, (0, 6))), USUAL)
    assert assessment.best_limit(-75) == -75
