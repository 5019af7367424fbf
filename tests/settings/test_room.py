from datetime import date, timedelta

import pytest
from pydantic import ValidationError

from sniffd.core.errors import UserError
from sniffd.history.file import history_in_memory
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.settings.opening_hours import read_week
from sniffd.settings.room import RoomSettings
from sniffd.settings.rooms import room_settings
from tests.support.frames import START  # a Friday, at 08:00 UTC

OFFICE = (((9 * 60, 17 * 60),),) * 5 + ((), ())


@pytest.mark.parametrize(
    "typed",
    [
        "Mon-Fri 09:00-17:00",
        ["Mo-Fr 9-17", "Sat, Sun closed"],
        "monday to friday: 9am to 5 PM",
        "Mon \N{EN DASH} Fri\N{NO-BREAK SPACE}9.00\N{EN DASH}17.00",
        "Mon, Tues, Wed-Fri 9:00-12:00, 12:00-17:00",
        "9:00-17:00; Sa-Su off",
        "Mon & Tue, Wed through Fri 9-17",
        "every day 9-17; closed Sat and Sun",
    ],
)
def test_opening_hours_are_read_as_people_write_them(typed):
    assert read_week(RoomSettings(opening_hours=typed).opening_hours) == OFFICE


def test_opening_hours_may_pass_midnight_and_the_end_of_the_week():
    room = RoomSettings(opening_hours="Sun 23:00-01:00")
    assert [room.open_periods(date(2025, 3, day)) for day in (2, 3)] == [((1380, 1440),), ((0, 60),)]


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


def test_a_name_keeps_its_spelling_and_loses_what_pasting_adds():
    persian = "کتاب\N{ZERO WIDTH NON-JOINER}خانه"
    assert RoomSettings(name=f"\N{RIGHT-TO-LEFT MARK}{persian} \N{ZERO WIDTH SPACE}").name == persian
    with pytest.raises(ValidationError, match="cannot be shown"):
        RoomSettings(name="Lab\x1b")


def test_a_room_is_open_by_its_own_clock():
    rooms = [RoomSettings(opening_hours="Fri 9-17", timezone=zone) for zone in ("utc", "Europe/Prague")]
    assert [room.is_open(START) for room in (*rooms, RoomSettings())] == [False, True, None]


@pytest.mark.parametrize(
    "typed",
    [
        ["2025-12-24", "2025-12-27 to 2026-01-02"],
        [date(2025, 12, 24), " 27.12.2025 \N{EN DASH} 2.1.2026"],
        "2025/12/24, 2025-12-27..2026-01-02",
        '["2025-12-24", "2025-12-27 - 2026-01-02"]',
    ],
)
def test_closed_days_include_both_ends(typed):
    room, days = RoomSettings(closed=typed), (date(2025, 12, 23) + timedelta(at) for at in range(12))
    assert [day.day for day in days if room.open_periods(day)] == [23, 25, 26, 3]


def test_hours_for_fewer_dates_are_an_exception_to_those_for_more():
    special = "2027-01-01 to 2027-01-31: Mon-Fri 10-12, 13-16, 2027-01-15: 7-9"
    room = RoomSettings(opening_hours="9-17", special_hours=special, closed="2027-01-18", timezone="UTC")
    periods = [room.open_periods(date(2027, 1, 14) + timedelta(at)) for at in (0, 1, 2, 4, 18)]
    assert periods == [((600, 720), (780, 960)), ((420, 540),), (), (), ((540, 1020),)]
    assert [room.is_open(START + seconds) for seconds in (3599, 3600)] == [True, False]


@pytest.mark.parametrize(
    ("setting", "typed", "words"),
    [
        ("closed", "03/04/2025", "year first"),
        ("closed", "Sunday", "not a day"),
        ("closed", "2025-02-30", "no day of the calendar"),
        ("closed", "2025-12-27 to 2025-01-02", "ends before it starts"),
        ("special_hours", "Mon-Fri 9-17", "starts with no date"),
        ("special_hours", "2025-07-01: closed", "the closed days"),
        ("special_hours", "2025-07-01: 9-5", "two ways"),
        ("special_hours", "2025-07-01 to 2025-07-31: 9-12; 2025-07-31 to 2025-08-09: 9-13", "07-31 has two"),
        ("opening_hours", "2025-07-01 to 2025-07-31: 9-12", "the special hours"),
    ],
)
def test_unclear_dates_are_refused(setting, typed, words):
    with pytest.raises(ValidationError, match=words):
        RoomSettings(**{setting: typed})


def test_a_hubs_closed_days_hold_beside_a_rooms_own(tmp_path):
    (path := tmp_path / "lab.toml").write_text("[room]\nfloor = 2\nclosed = 2025-05-05")
    room = room_settings(Settings(room={"closed": ["2025-12-24"]}), load_settings(path)).room
    assert (room.floor, room.closed) == ("2", ("2025-12-24", "2025-05-05"))


def test_a_rooms_special_hours_replace_the_hubs_for_the_same_dates_and_may_not_cross_them(tmp_path):
    hub = Settings(room={"special_hours": ["2025-07-01 to 2025-08-31: 10-16", "2025-12-23: 8-12"]})
    (path := tmp_path / "lab.toml").write_text('[room]\nspecial_hours = ["2025-07-01 to 2025-08-31: 9-12"]')
    (history := history_in_memory()).describe_room(room_settings(hub, load_settings(path)).room)
    hours = history.room().special_hours
    assert hours == ("2025-07-01 to 2025-08-31: 9-12", "2025-12-23: 8-12")
    path.write_text('[room]\nspecial_hours = ["2025-08-15 to 2025-09-15: 9-12"]')
    with pytest.raises(UserError, match=r"lab\.toml.*2025-08-15 has two sets of hours"):
        room_settings(hub, load_settings(path), str(path))
