"""A hub's room with few head counts, beside rooms that have a fit of their own."""

import pytest

from tests.support.frames import START
from tests.support.history import TWO_EACH, head_counts_of, write_history
from tests.support.ticks import counting_room

FEW = [(4, 8), (9, 19), (6, 12)]  # (people, devices)


@pytest.fixture
def hub(tmp_path):
    def hub(*head_counts):
        rooms, path = [], tmp_path / "hub.db"
        for number, pairs in enumerate(head_counts):
            write_history(path, head_counts=head_counts_of(pairs, START - 86_400), room=f"r{number}")
            rooms.append(counting_room(history=path, name=f"r{number}"))
        for room in rooms:
            room.calibrator.borrow_from([each.calibrator for each in rooms])
        return rooms

    return hub


def test_it_starts_from_the_others_and_still_asks_for_its_own(hub):
    room, other, _ = hub(FEW, TWO_EACH, TWO_EACH)
    assert room.calibrator.calibration.people == pytest.approx((0, 68 / 142), abs=0.001)
    assert room.calibrator.verdict.mean_error == pytest.approx((0.168 + 0.101 + 0.252) / 3, abs=0.005)
    assert "from the head counts of 2 other rooms" in room.calibrator.verdict.text
    assert "7 more head counts are needed" in room.calibrator.verdict.text
    assert other.calibrator.verdict.text.startswith("Calibrated. ")


@pytest.mark.parametrize(
    "own", [[], FEW[:2], [(0, 1), (0, 2), (0, 1), (4, 8)], [(8, 8), (18, 19), (11, 12)]], ids=str
)
def test_it_borrows_nothing_unless_its_own_head_counts_show_a_gain(hub, own):
    assert hub(own, TWO_EACH)[0].calibrator.calibration is None


def test_it_borrows_nothing_from_rooms_that_do_not_predict_each_other(hub):
    others = [[(times * people, devices) for people, devices in TWO_EACH] for times in (1, 7)]
    room, *lenders = hub([(16, 8), (36, 19), (23, 12)], *others)
    assert all(lender.calibrator.calibration for lender in lenders)
    assert room.calibrator.calibration is None


def test_what_is_borrowed_is_not_lent_on_and_goes_with_the_lenders_head_counts(hub):
    rooms = hub(FEW, FEW, TWO_EACH)
    assert all(room.calibrator.calibration for room in rooms)
    with rooms[2].calibrator.changing_head_counts() as history:
        history.head_counts.remove(entry.id for entry in rooms[2].head_counts)
    for room in rooms:
        room.calibrator.borrow_from([each.calibrator for each in rooms])
    assert not any(room.calibrator.calibration for room in rooms)
