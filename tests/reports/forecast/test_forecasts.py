"""Forecasts from made-up histories, whose truth is known."""

import random
from datetime import datetime

import pytest

from sniffd.history.file import history_in_memory
from sniffd.reports.forecast.forecaster import Forecaster, TooLittleHistoryError
from sniffd.reports.room_counts import RoomCounts
from sniffd.settings.room import RoomSettings
from tests.support.regular_room import DAY, NOW, ZONE, at, regular_ticks, usual

PEAK = at("2026-03-11 14:00")


def past_of(ticks, **settings):
    history = history_in_memory()
    history.describe_room(RoomSettings(timezone=ZONE.key, **settings))
    history.add(ticks)
    return RoomCounts.of(history)


def forecast_of(ticks, now=NOW, **settings):
    return Forecaster().forecast(past_of(ticks, **settings), now)


def test_a_regular_room_is_expected_to_be_as_usual_all_week():
    forecast = forecast_of(regular_ticks())
    assert [step.time for step in forecast.steps] == list(range(NOW + 900, NOW + 7 * DAY + 1, 900))
    assert [step.time for step in forecast.today] == [*range(at("2026-03-11"), at("2026-03-12"), 900)]
    for time, _, (expected, low, high, ordinary) in forecast.today + forecast.steps:
        assert 0 <= low <= expected <= high
        assert [expected, ordinary] == pytest.approx([usual(time)] * 2, rel=0.07, abs=0.5)


def test_nothing_after_its_time_is_used():
    ticks = regular_ticks(end=NOW + DAY, level=lambda time: 1 if time <= NOW else 9)
    assert forecast_of(ticks) == forecast_of([tick for tick in ticks if tick.time <= NOW])


def test_it_keeps_to_the_rooms_clock_when_that_changes():
    now = at("2026-03-27 10:00")
    forecast = forecast_of(regular_ticks(end=now, noise=0), now)
    morning = at("2026-03-30 10:00")
    assert forecast.at(morning).expected == pytest.approx(usual(morning), rel=0.05)


def test_closed_times_have_no_figures_and_do_not_teach_that_it_is_quiet():
    def level(time):
        return 0 if at("2026-02-16") <= time < at("2026-03-11") else 1

    closed = ["2026-02-16 to 2026-03-10", "2026-03-13"]
    forecast = forecast_of(regular_ticks(56, level=level), opening_hours="Mon-Fri 8-18", closed=closed)
    assert forecast.at(PEAK + DAY).expected == pytest.approx(40, rel=0.07)
    for time, is_open, count in forecast.steps:
        local = datetime.fromtimestamp(time, ZONE)
        assert is_open == bool(count) == (local.weekday() < 5 and 8 <= local.hour < 18 and local.day != 13)


VACATION = "2026-02-09 to 2026-03-10: 10:00-16:00"


def in_vacation(time):
    return 0.15 if at("2026-02-09") <= time < at("2026-03-11") else 1


def test_a_listed_vacation_says_nothing_about_the_term():
    ticks = regular_ticks(70, level=in_vacation)
    forecast = forecast_of(ticks, at("2026-03-10 14:00"), special_hours=[VACATION])
    assert forecast.at(at("2026-03-10 15:00")).expected == pytest.approx(0.15 * usual(PEAK + 3600), rel=0.1)
    assert forecast.at(PEAK).expected == pytest.approx(40, rel=0.07)


def test_days_like_no_others_get_a_wide_range():
    ticks = regular_ticks(70, level=in_vacation)
    forecast = forecast_of(ticks, at("2026-02-05 12:00"), special_hours=[VACATION])
    term, vacation = (forecast.at(at(f"2026-02-{day} 14:00")) for day in ("06", "09"))
    assert 30 < term.low < 40 < term.high < 50
    assert vacation.low <= 6 < 50 < vacation.high


def test_an_outage_does_not_teach_that_it_is_quiet():
    forecast = forecast_of(regular_ticks(56, level=lambda time: 1 if time < NOW - 20 * DAY else None))
    assert forecast.at(PEAK).expected == pytest.approx(40, rel=0.07)


def test_a_time_of_the_week_that_never_had_a_count_has_no_figures():
    ticks = regular_ticks(level=lambda time: None if datetime.fromtimestamp(time, ZONE).weekday() == 4 else 1)
    assert forecast_of(ticks).at(PEAK + 2 * DAY) is None


@pytest.mark.parametrize("factor", [0.3, 2.5])
@pytest.mark.parametrize("start", ["2026-03-08", "2026-03-02", "2026-02-19"])
def test_a_new_level_is_followed_within_three_days(factor, start):
    forecast = forecast_of(regular_ticks(70, level=lambda time: factor if time >= at(start) else 1))
    for day in range(7):
        time = PEAK + day * DAY
        assert forecast.at(time).expected == pytest.approx(factor * usual(time), rel=0.15)
        assert forecast.at(time).usual == pytest.approx(usual(time), rel=0.15)


def test_one_odd_day_changes_neither_the_level_nor_the_usual_week():
    forecast = forecast_of(regular_ticks(level=lambda time: 0.1 if abs(time - PEAK + DAY) < DAY / 2 else 1))
    for day in 2, 6:
        assert forecast.at(PEAK + day * DAY).expected == pytest.approx(40, rel=0.1)


def test_a_room_whose_days_differ_is_forecast_by_its_morning_with_an_honest_range_and_error():
    def level(time):
        return random.Random(time // DAY).uniform(0.5, 1.5)

    past, outcomes = past_of(regular_ticks(100, NOW + DAY, level, noise=0.02)), []
    for now in range(NOW - 39 * DAY, NOW + 1, DAY):
        forecast = Forecaster().forecast(past, now)
        outcomes.append((forecast.at(now + 3 * 3600), level(now) * usual(now + 3 * 3600)))
    error = sum(abs(count.expected - truth) for count, truth in outcomes)
    assert error < 0.5 * sum(abs(count.usual - truth) for count, truth in outcomes)
    assert 0.65 <= sum(count.low <= truth <= count.high for count, truth in outcomes) / 40 <= 0.95
    shares = {past.hours_ahead: past.share for past in forecast.past_errors}
    assert 0 < shares[1] < shares[3] < shares[24]
    assert shares[24] == pytest.approx(0.28, abs=0.08)  # days that are independent cannot be foreseen


def test_an_empty_room_stays_empty():
    forecast = forecast_of(regular_ticks(level=lambda time: 0))
    assert {step.expectation for step in forecast.steps} == {(0, 0, 0, 0)}


@pytest.mark.parametrize(
    ("days", "hours", "missing"),
    [(0, (), "14 more open days"), (13, (), "1 more open day$"), (7, "Mon-Fri 8-18", "5 more")],
)
def test_too_little_history_says_how_much_more_is_needed(days, hours, missing):
    with pytest.raises(TooLittleHistoryError, match=missing):
        forecast_of(regular_ticks(days), opening_hours=hours)
    assert forecast_of(regular_ticks(14), opening_hours=hours).at(PEAK)


def test_devices_are_not_mixed_with_people():
    def calibrated(days):
        return [
            tick._replace(people=tick.devices / 4) if tick.time > NOW - days * DAY else tick
            for tick in regular_ticks(70)
        ]

    forecast = forecast_of(calibrated(15))
    assert (forecast.unit, forecast.at(PEAK).usual) == ("people", pytest.approx(10, rel=0.07))
    assert forecast_of(calibrated(15), NOW - 21 * DAY).unit == "devices"
    with pytest.raises(TooLittleHistoryError, match="counts of people, which takes 11 more"):
        forecast_of(calibrated(3))
