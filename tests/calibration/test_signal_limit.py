import pytest

from sniffd.calibration.limit_advice import advice_on
from sniffd.calibration.signal_limit import Observation, choose_limit
from sniffd.core.tick import SIGNAL_LIMITS_DBM
from tests.support.frames import START
from tests.support.ticks import counting_room, heard_at, make_tick, show

NEIGHBOURS = [-72] * 6 + [-83] * 20
CLASS = [-52, -54, -57, -58, -61, -62, -63, -64]
FAINT_CLASS = [-72, -76, -77, -78, -78, -79, -79, -79]


def counts(*scenes):
    """Each is the people and every device's signal, an hour after the one before."""
    return [
        Observation(START + 3600 * hour, people, heard_at(signals), confirmed=False)
        for hour, (people, signals) in enumerate(scenes)
    ]


@pytest.mark.parametrize("start", [-128, -85, -77, -75])
def test_neighbours_bring_it_nearer(start):
    choice = choose_limit(counts((0, NEIGHBOURS), (8, CLASS + NEIGHBOURS)), start)
    assert (choice.limit_dbm, choice.when_empty, choice.when_in_use) == (-70, 0, 8)


@pytest.mark.parametrize("start", [-75, -60, -3])
def test_people_who_are_missed_move_it_out(start):
    assert choose_limit(counts((0, [-84] * 5), (8, FAINT_CLASS + [-84] * 5)), start).limit_dbm == -80


@pytest.mark.parametrize(
    ("scenes", "words"),
    [
        ([], "one with the room empty, and one with people"),
        ([(0, NEIGHBOURS)], "one more, with people"),
        ([(8, CLASS + NEIGHBOURS)], "with the room empty"),
        ([(0, NEIGHBOURS), (3, NEIGHBOURS)], "no limit tells"),
        ([(0, []), (3, [])], "no limit tells"),
        ([(0, []), (1, [-84])], "no limit tells"),  # one faint device may be anyone's
        ([(0, []), (1, [-45])], "little to go on"),
        ([(0, []), (8, 3 * CLASS)], "suits"),  # people with three devices each
        ([(0, [-40] * 3), (8, CLASS + [-40] * 3)], "Equipment"),
        ([(0, []), (8, CLASS[:3])], "Many people are not heard"),
        ([(0, []), (8, CLASS), (80, CLASS + [-84] * 9)], "8 people"),  # a slip
    ],
)
def test_without_good_cause_it_stays_and_the_page_says_why(scenes, words):
    choice = choose_limit(counts(*scenes), -75)
    assert choice.limit_dbm == -75
    assert words in advice_on(choice, -75).text


def test_only_head_counts_on_several_days_are_firm():
    observed = counts((0, []), *[(8, CLASS)] * 3)
    assert not choose_limit(observed, -75).firm
    spread = [each._replace(time=START + 86_400 * day) for day, each in enumerate(observed)]
    assert choose_limit(spread, -75).firm


def test_a_chosen_limit_is_chosen_again():
    observed = counts((0, NEIGHBOURS), (8, FAINT_CLASS + NEIGHBOURS), (5, CLASS))
    for start in SIGNAL_LIMITS_DBM:
        chosen = choose_limit(observed, start).limit_dbm
        assert choose_limit(observed, chosen).limit_dbm == chosen


@pytest.mark.parametrize(("hours", "when_empty"), [("Mon-Sun 08:00-18:00", 6), ((), None)])
def test_closed_hours_tell_of_the_empty_room(tmp_path, hours, when_empty):
    room = counting_room(
        settings={"room": {"opening_hours": hours, "timezone": "UTC"}}, history=tmp_path / "h.db"
    )
    room.save()
    for seconds in range(0, 86_400, 1800):
        is_open = 7 <= room.settings.room.local(START + seconds).hour < 19
        signals = NEIGHBOURS + CLASS * is_open
        show(room, make_tick(seconds, devices_above=heard_at(signals), joined_devices=None))
    assert room.calibrator.advise_limit(room.status().now).choice.when_empty == when_empty
