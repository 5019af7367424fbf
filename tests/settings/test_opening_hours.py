"""Opening hours are what a person means by them, or are refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniffd.settings.opening_hours import WEEK_MINUTES, open_minutes
from sniffd.settings.room import RoomSettings


def week(*days):
    """Each day is its periods in hours, as (opens, closes, opens, closes, ...)."""
    return {
        (day * 1440 + minute) % WEEK_MINUTES
        for day, hours in enumerate(days)
        for opens, closes in zip(hours[::2], hours[1::2], strict=True)
        for minute in range(int(opens * 60), int(closes * 60))
    }


DAY, MORNING, SHUT = (8, 18), (9, 13), ()
SIX_DAYS = week(*[DAY] * 5, MORNING, SHUT)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mon 9am-5", (9, 17)),
        ("Mon 9am-12", (9, 12)),
        ("Mon 9am-9", (9, 21)),
        ("Mon 1pm-5:30", (13, 17.5)),
        ("Mon 8pm-2", (20, 26)),
        ("Mon 6pm-12", (18, 24)),
        ("Mon 9am-17:00", (9, 17)),
        ("Mon 9-5pm", (9, 17)),
        ("Mon 9:00-12:00, 1:00-5:00", (9, 12, 13, 17)),
        ("Mon 09:00-12:00, 01:00-05:00", (9, 12, 13, 17)),
        ("Mon 9am-12pm 1-5", (9, 12, 13, 17)),
        ("Mon 8-12, 1-4, 5-9", (8, 12, 13, 16, 17, 21)),
        ("Mon 8-12, 1-5, 7-9", (8, 12, 13, 17, 19, 21)),
        (["Mon 13-17, 8-12"], (8, 12, 13, 17)),
        ("Mon 01:00-05:00", (1, 5)),
        ("Mon 5-22", (5, 22)),
        ("Mon 10:00-02:00", (10, 26)),
        ("Mon 20-2", (20, 26)),
        ("Mon. 9 a.m. until 5:30 p.m.", (9, 17.5)),
        ("Mon 9am-noon and 6pm-midnight", (9, 12, 18, 24)),
        ("Monday\tOpen 24 hours\nTuesday\tClosed", (0, 24)),
        ("Mon 22:00-06:00", (22, 30)),
        ("Mon 00:00-00:00", (0, 24)),
        ("Mon 20:00-02:00, Tue closed", (20, 26)),
    ],
)
def test_the_clock_is_read_as_it_is_meant(typed, meant):
    assert open_minutes(RoomSettings(opening_hours=typed).opening_hours) == week(meant)


@pytest.mark.parametrize(
    "entries",
    [
        ["Mon-Fri 08:00-18:00", "closed Sun", "Sat 09:00-13:00"],
        ["closed on Sundays", "weekdays 8-18", "Saturdays 9-13"],
        ["Sun closed", "08:00-18:00", "Sat 9-13"],
        ["closed Sun", "08:00-18:00", "Sat 9-13"],
        ["Sat 9-13", "08:00-18:00", "Sun off"],
        ["Sat 9-13", "daily 8-18", "closed: Sun"],
        ["Mon-Sat 8-18", "Sat 9-13"],
        ["Sat 9-13", "Mon-Sat 8-12", "Mon-Sat 12-18"],
        ["8-18", "weekends closed", "Sat 9-13"],
        ["Mon-Fri 8-18 Sat 9-13 closed Sun"],
    ],
)
def test_an_exception_holds_wherever_it_stands(entries):
    for typed in (entries, ", ".join(entries), "; ".join(entries), "\n".join(entries), [", ".join(entries)]):
        assert open_minutes(RoomSettings(opening_hours=typed).opening_hours) == SIX_DAYS, typed


def test_closed_takes_the_days_up_to_the_strongest_gap():
    assert open_minutes(("closed Sat, Sun", "Mon, Tue 8-18")) == week(DAY, DAY)
    assert open_minutes(("8-18", "closed Wed-Fri, Sat, Sun")) == week(DAY, DAY)


def test_further_hours_on_one_of_the_named_days_are_added():
    assert open_minutes(("Mon-Tue 8-18", "Tue 19-21")) == week(DAY, (*DAY, 19, 21))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Sat 1:00-5:00", "two ways"),
        ("Mon 09:00-05:00", "two ways"),
        ("Mon 13:00-5:00", "two ways"),
        ("Fri 10-2am", "two ways"),
        ("Mon 9-12am", "two ways"),
        ("8-18; Fri 20-23", "Friday has two sets of hours"),
        ("Mon-Fri 9-17; Fri-Sat 10-22", "Friday has two sets of hours"),
        ("Sun 9-17; Sun closed", "both open and closed"),
        ("Mon-Fri 9-17, closed 12-13", "takes only days"),
        ("Mon-Fri 9-17, Wed closed 12-13", "takes only days"),
        ("Mon-Fri 9-17, closed Wed 12-13", "takes only days"),
        ("Mon-Fri 9-17, closed", "takes only days"),
        ("closed Sun, Mon, Tue 9-17", "unclear which days"),
        ("9-17 Mon-Fri, Sat 10-14", "days come before"),
        ("Mon 9-17, Tue, closed Sun", "hours are missing"),
        ("closed Sun", "hours are missing"),
    ],
)
def test_what_has_two_meanings_is_refused(typed, words):
    with pytest.raises(ValueError, match=words):
        open_minutes((typed,))


@given(
    st.lists(
        st.sampled_from(["Mon", "Fri-Sun", "closed", "9-12", "1-5", "8pm-2", "0-24", ",", ";"]), max_size=8
    )
)
def test_any_order_of_parts_is_read_or_refused(parts):
    try:
        minutes = open_minutes((" ".join(parts),))
    except ValueError as error:
        assert "; " in str(error)
    else:
        assert minutes
        assert minutes <= set(range(WEEK_MINUTES))
