import pytest
from pydantic import ValidationError

from sniffd.settings.opening_hours import open_minutes
from sniffd.settings.room import RoomSettings
from tests.support.frames import START  # a Friday, at 08:00 UTC

OFFICE = {day * 1440 + minute for day in range(5) for minute in range(9 * 60, 17 * 60)}


@pytest.mark.parametrize(
    "typed",
    [
        "Mon-Fri 09:00-17:00",
        ["Mo-Fr 9-17", "Sat, Sun closed"],
        "monday to friday: 9am to 5 PM",
        "Mon \N{EN DASH} Fri\N{NO-BREAK SPACE}9.00\N{EN DASH}17.00",
        "Mon, Tues, Wed-Fri 9:00-12:00, 12:00-17:00",
        "9:00-17:00; Sa-Su off",
    ],
)
def test_opening_hours_are_read_as_people_write_them(typed):
    assert open_minutes(RoomSettings(opening_hours=typed).opening_hours) == OFFICE


def test_opening_hours_may_pass_midnight_and_the_end_of_the_week():
    assert open_minutes(("Sun 23:00-01:00",)) == {*range(60), *range(7 * 1440 - 60, 7 * 1440)}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Mon-Fri 9-5", "two ways"),
        ("Mon-Fri 09:00-5:00", "two ways"),
        ("Mon 1-5pm", "two ways"),
        ("Mon-Fri", "hours are missing"),
        ("Mon 9-17, Tue", "hours are missing"),
        ("Montag 9-17", "no day of the week"),
        ("Mon 9-25", "no time of day"),
        ("Mon 9:00", "neither days nor hours"),
    ],
)
def test_unclear_opening_hours_are_refused(typed, words):
    with pytest.raises(ValidationError, match=words):
        RoomSettings(opening_hours=typed)


def test_a_room_is_open_by_its_own_clock():
    rooms = [RoomSettings(opening_hours="Fri 9-17", timezone=zone) for zone in ("utc", "Europe/Prague")]
    assert [room.is_open(START) for room in (*rooms, RoomSettings())] == [False, True, None]
