"""Opening hours are what a person means by them, or are refused."""

import re
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniffd.history.calendar import Calendar
from sniffd.settings.opening_hours import in_words, read_week
from sniffd.settings.room import RoomSettings


def week(*days):
    """Each day is its periods in hours, as (opens, closes, opens, closes, ...)."""
    minutes = [[int(60 * hour) for hour in day] for day in (*days, *[()] * (7 - len(days)))]
    return tuple(tuple(zip(day[::2], day[1::2], strict=True)) for day in minutes)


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
        ("Mon 07:00-04:00", (7, 28)),
        ("Mon 0700-0430", (7, 28.5)),
        (["Mon 9-24, 7-8"], (7, 8, 9, 24)),
        ("Mon 24/7", (0, 24)),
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
    assert read_week(RoomSettings(opening_hours=typed).opening_hours) == week(meant)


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
        assert read_week(RoomSettings(opening_hours=typed).opening_hours) == SIX_DAYS, typed


def test_closed_takes_the_days_up_to_the_strongest_gap():
    assert read_week(("closed Sat, Sun", "Mon, Tue 8-18")) == week(DAY, DAY)
    assert read_week(("8-18", "closed Wed-Fri, Sat, Sun")) == week(DAY, DAY)


def test_further_hours_on_one_of_the_named_days_are_added():
    assert read_week(("Mon-Tue 8-18", "Tue 19-21")) == week(DAY, (*DAY, 19, 21))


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
        read_week((typed,))


@given(
    st.lists(
        st.sampled_from(["Mon", "Fri-Sun", "closed", "9-12", "1-5", "8pm-2", "0-24", ",", ";"]), max_size=8
    )
)
def test_any_order_of_parts_is_read_or_refused(parts):
    try:
        days = read_week((" ".join(parts),))
    except ValueError as error:
        assert "; " in str(error)
    else:
        assert any(days)
        assert all(0 <= opens < closes <= 2 * 1440 for day in days for opens, closes in day)


@pytest.mark.parametrize(
    "typed",
    [
        "24/7",
        "Open 24/7",
        "24 / 7",
        "24x7",
        "24-7",
        "24/7/365",
        "24h",
        "24h/7",
        "24 hrs",
        "daily 24 hours",
        "Always open.",
        "open all day",
        "non-stop",
        "24 hours a day, 7 days a week",
        "around the clock",
        "Mo-Su 00:00-23:59",
        "12am-11:59pm",
        "0-24",
        "0000-2400",
    ],
)
def test_always_open_has_many_spellings(typed):
    assert read_week(RoomSettings(opening_hours=typed).opening_hours) == week(*[(0, 24)] * 7)
    assert read_week((typed, "Sun closed")) == week(*[(0, 24)] * 6)


@pytest.mark.parametrize(
    ("typed", "first", "second"),
    [
        ("09:00-05:00", (9, 17), (9, 29)),
        ("7-4:30", (7, 16.5), (7, 28.5)),
        ("07:00-07:00", (7, 19), (7, 31)),
        ("1-5", (13, 17), (1, 5)),
        ("10-2am", (22, 26), (10, 26)),
    ],
)
def test_a_refusal_spells_out_both_meanings(typed, first, second):
    with pytest.raises(ValueError, match="two ways") as refusal:
        read_week((typed,))
    offered = re.search("write (.+) or (.+)", str(refusal.value)).groups()
    assert [read_week((f"Mon {hours}",)) for hours in offered] == [week(first), week(second)]


def test_the_week_is_put_into_words():
    days = read_week(("Mon 24h", "Tue 8-12, 20-2"))[:3]
    assert list(map(in_words, days)) == ["all day", "08:00 to 12:00, 20:00 to 02:00 the next day", "closed"]


@pytest.mark.parametrize(
    ("dates", "fourth", "fifth"),
    [
        ({"closed": "2025-03-04"}, (0, 2), (8, 24)),
        ({"closed": "2025-03-03"}, (8, 24), (0, 2, 8, 24)),
        ({"special_hours": "2025-03-04: 10-16"}, (0, 2, 10, 16), (8, 24)),
        ({"special_hours": "2025-03-04: 09:00-04:00"}, (0, 2, 9, 24), (0, 4, 8, 24)),
        ({"special_hours": "2025-03-04: 8pm-9am", "closed": "2025-03-05"}, (0, 2, 20, 24), (0, 9)),
        ({"special_hours": "2025-03-04: 24/7"}, (0, 24), (8, 24)),
    ],
)
def test_a_night_belongs_to_the_day_on_which_it_began(dates, fourth, fifth):
    room = RoomSettings(opening_hours="daily 08:00-02:00", **dates)
    assert tuple(room.open_periods(date(2025, 3, day)) for day in (4, 5)) == week(fourth, fifth)[:2]


def test_new_hours_leave_the_night_before_as_it_was():
    late, early = (RoomSettings(opening_hours=hours, timezone="UTC") for hours in ("08:00-02:00", "8-18"))
    calendar = Calendar.of(late).following(early, early.midnight(date(2025, 3, 4)))
    assert calendar.open_on(date(2025, 3, 4))[0] == week((0, 2, 8, 18))[0]
    assert calendar.is_open(datetime.fromisoformat("2025-03-04T01:00Z").timestamp())


@pytest.mark.parametrize(("saturday", "hours"), [("2025-03-29", 5), ("2025-10-25", 7)])
def test_a_night_in_which_the_clocks_change_ends_by_the_clock(saturday, hours):
    room = RoomSettings(opening_hours="Sat 22:00-04:00", timezone="Europe/Prague")
    start = room.midnight(date.fromisoformat(saturday))
    assert sum(room.is_open(start + 3600 * hour) for hour in range(48)) == hours
