"""Opening hours as people write them, such as "Mon-Fri 08:00-18:00, Sat 9am-1pm"."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * _DAY_MINUTES

_HOW = 'write them like "Mon-Fri 08:00-18:00"'
_CLOCK = r"(\d\d?)(?:[:.](\d\d))? ?([ap]m)?"
_TO = r" ?(?:[-\N{EN DASH}\N{EM DASH}]|to) ?"
_PART = re.compile(
    rf"[ ,;:]*(?:(?P<hours>{_CLOCK}{_TO}{_CLOCK})|(?P<closed>closed|off)\b"
    rf"|(?P<first>[a-z]{{2,}})\b(?:{_TO}(?P<last>[a-z]{{2,}}))?)[ ,;:]*"
)


def minute_of_week(moment: datetime) -> int:
    return moment.weekday() * _DAY_MINUTES + moment.hour * 60 + moment.minute


@cache
def open_minutes(entries: tuple[str, ...]) -> frozenset[int]:
    """The minutes of the week, from Monday 00:00, in which the room is open. Raises ValueError."""
    if not entries:
        return frozenset(range(WEEK_MINUTES))
    minutes: set[int] = set()
    days: list[int] = []
    days_have_hours = False
    for part in _parts(", ".join(entries)):
        if part["first"]:
            days = [*([] if days_have_hours else days), *_days(part["first"], part["last"])]
        elif part["hours"]:
            opens, closes = _hours(part["hours"])
            for start in (day * _DAY_MINUTES for day in days or range(7)):
                minutes.update((start + minute) % WEEK_MINUTES for minute in range(opens, closes))
        else:
            minutes = {minute for minute in minutes if minute // _DAY_MINUTES not in days}
        days_have_hours = not part["first"]
    if not (days_have_hours and minutes):
        raise ValueError(f"the hours are missing; {_HOW}")
    return frozenset(minutes)


def _parts(typed: str) -> Iterator[re.Match[str]]:
    text, position = " ".join(typed.lower().split()), 0
    while position < len(text):
        if not (part := _PART.match(text, position)):
            raise ValueError(f"{text[position:][:20]!r} is neither days nor hours; {_HOW}")
        yield part
        position = part.end()


def _days(first: str, last: str | None) -> list[int]:
    start = _day(first)
    return [(start + step) % 7 for step in range((_day(last or first) - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if name.lower().startswith(word):
            return number
    raise ValueError(f"{word!r} is no day of the week; {_HOW}")


def _hours(text: str) -> tuple[int, int]:
    """Minutes from midnight. Hours that pass midnight end after 24:00."""
    start, end = re.findall(_CLOCK, text)
    opens, closes = _minutes(*start), _minutes(*end)
    # "9-5" and "1-5pm" most likely mean the afternoon, but read as they stand they would not.
    plain_morning = not start[2] and opens < 13 * 60
    unclear_end = not end[2] and closes <= opens and not end[0].startswith("0")
    unclear_start = end[2] == "pm" and opens + 12 * 60 < closes
    if plain_morning and (unclear_end or unclear_start):
        raise ValueError(
            f"{text.strip()!r} can be read in two ways; use the 24-hour clock, as in 09:00-17:00"
        )
    return opens, closes if closes > opens else closes + _DAY_MINUTES


def _minutes(hour: str, minute: str, half: str) -> int:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    minutes = 60 * hours + int(minute or 0)
    if int(minute or 0) > 59 or minutes > _DAY_MINUTES or (half and int(hour) > 12):
        raise ValueError(f"{hour}:{minute or '00'}{half} is no time of day; {_HOW}")
    return minutes
