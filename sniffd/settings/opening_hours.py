"""Opening hours as people write them, such as "Mon-Fri 08:00-18:00, Sat 9am-1pm, closed Sun".

Hours after midnight belong to the day on which the room opened.
What could mean two things raises a ValueError that says how to write it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_HOUR, _HALF_DAY, _DAY_MINUTES = 60, 12 * 60, 24 * 60
_WEEK_MINUTES = 7 * _DAY_MINUTES

# When it opens and closes, in minutes from one day's midnight. A late night closes after 24:00.
Periods = tuple[tuple[int, int], ...]
Days = frozenset[int]  # Monday is 0
_EVERY_DAY = frozenset(range(7))
_DAYS_BY_WORD = {"daily": _EVERY_DAY, "weekday": frozenset(range(5)), "weekend": frozenset({5, 6})}

_HOW = 'write them like "Mon-Fri 08:00-18:00"'
_CLOCK = r"(\d\d?)(?:[:.](\d\d))? ?([ap]m)?"
_TO = r" ?(?:[-\N{EN DASH}\N{EM DASH}]|to|through|thru|until|till) ?"
_PART = re.compile(
    rf"(?P<gap>[ ,;:]*)(?:(?P<hours>{_CLOCK}{_TO}{_CLOCK})|(?P<closed>closed(?: on)?|off)\b"
    rf"|(?P<first>[a-z]{{2,}})\b(?:{_TO}(?P<last>[a-z]{{2,}}))?)"
)
_ALL_DAY = "00:00-24:00"
_OTHER_SPELLINGS = {
    r"(?<=[a-z])\.": "",  # "a.m.", "Mon."
    r"\band\b|&": ",",
    r"\b(?:12 )?noon\b": "12pm",
    r"\b(?:12 )?midnight\b": "12am",
    r"\b(\d\d)(\d\d)\b": r"\1:\2",  # "0900"
    r"\b23[:.]59\b|\b11[:.]59 ?pm": "24:00",
    r"\bopen\b|(?<=a day)[,; ]+(?:7|seven) days a week": "",
    r"(?<![-:.])\b24 ?h(?:(?:ou)?rs?)?(?: a day| ?/ ?7)?\b": _ALL_DAY,
    r"(?<![-:.])\b24 ?[-/x] ?7(?:/365)?\b(?![:.]\d| ?[ap]m)": _ALL_DAY,
    r"\b(?:always|all day|a?round the clock|non-?stop)\b": _ALL_DAY,
    r"\bevery ?day\b": "daily",
}
_SPACE, _COMMA, _NEW_LINE = range(3)


class _Part(NamedTuple):
    """Days, hours or, with neither, the word "closed"."""

    gap: int  # how strongly it is parted from the one before
    days: Days
    hours: str


@lru_cache(maxsize=1024)  # the page can try any number
def read_week(entries: tuple[str, ...]) -> tuple[Periods, ...]:
    """The hours of each day, from Monday. With no entries, the room is always open."""
    rules: dict[Days, set[int]] = {}
    for days, period in _rules(list(_parts(";".join(entries or [_ALL_DAY])))):
        if days in rules and bool(rules[days]) != bool(period):
            raise ValueError(f"{WEEKDAYS[min(days)]} is both open and closed; keep one of the two")
        rules.setdefault(days, set()).update(period)
    week = tuple(_periods(_open_on(day, rules)) for day in range(7))
    if not any(week):
        raise ValueError(f"the hours are missing; {_HOW}")
    return week


@lru_cache(maxsize=1024)
def midnight_to_midnight(day_before: Periods, day: Periods) -> Periods:
    """When the room is open on one date: the end of the night before, and the day's hours up to 24:00."""
    night = [minute - _DAY_MINUTES for period in day_before for minute in range(*period)]
    own = [minute for period in day for minute in range(*period)]
    return _periods(minute for minute in night + own if 0 <= minute < _DAY_MINUTES)


def in_words(periods: Periods) -> str:
    if periods == ((0, _DAY_MINUTES),):
        return "all day"
    written = [
        f"{_written(opens)} to {_written(closes - _DAY_MINUTES)} the next day"
        if closes > _DAY_MINUTES
        else f"{_written(opens)} to {_written(closes)}"
        for opens, closes in periods
    ]
    return ", ".join(written) or "closed"


def _periods(minutes: Iterable[int]) -> Periods:
    """Joins the minutes that follow each other."""
    runs = groupby(enumerate(sorted(set(minutes))), lambda each: each[1] - each[0])
    opened = [[minute for _, minute in run] for _, run in runs]
    return tuple((run[0], run[-1] + 1) for run in opened)


def read_literally(entries: Sequence[str]) -> tuple[str, ...]:
    """A history of format 1 may hold hours with two meanings. It added them up, on the 24-hour clock.

    Returns the same hours, written so that they have one meaning.
    """
    minutes: set[int] = set()
    days, have_hours = Days(), False
    for part in _parts(";".join(entries)):
        if part.days:
            days = part.days | (Days() if have_hours else days)
        elif part.hours:
            opens, closes = (_Clock(*groups).minutes() for groups in re.findall(_CLOCK, part.hours))
            period = range(opens, closes + _DAY_MINUTES * (closes <= opens))
            minutes |= {
                (day * _DAY_MINUTES + at) % _WEEK_MINUTES for day in days or _EVERY_DAY for at in period
            }
        else:
            minutes = {minute for minute in minutes if minute // _DAY_MINUTES not in days}
        have_hours = not part.days
    return tuple(
        f"{name[:3]} {_written(opens)}-{_written(closes)}"
        for day, name in enumerate(WEEKDAYS)
        for opens, closes in _periods(at % _DAY_MINUTES for at in minutes if at // _DAY_MINUTES == day)
    )


def _written(minute: int) -> str:
    return f"{minute // _HOUR:02}:{minute % _HOUR:02}"


def _open_on(day: int, rules: dict[Days, set[int]]) -> set[int]:
    """A rule for fewer days is an exception to one for more. It replaces hours that it overlaps."""
    minutes: set[int] = set()
    wider = _EVERY_DAY
    for days in sorted((days for days in rules if day in days), key=len, reverse=True):
        hours = rules[days]
        if not (minutes and hours) or (hours & minutes and days < wider):
            minutes = hours
        elif hours == minutes or (hours.isdisjoint(minutes) and wider != _EVERY_DAY):
            minutes = minutes | hours  # such as an evening on one of the weekdays
        else:
            raise ValueError(
                f"{WEEKDAYS[day]} has two sets of hours, and one may add to the other or replace it; "
                "name each day once, with all of its hours"
            )
        wider = days
    return minutes


def _rules(parts: Sequence[_Part]) -> Iterator[tuple[Days, range]]:
    """Days, and one period in minutes from their midnight. It is empty where they are closed."""
    days, previous, at = Days(), range(0), 0
    while at < len(parts):
        part, at = parts[at], at + 1
        if part.days:
            days, previous = part.days | (Days() if previous else days), range(0)
        elif part.hours:
            if not days and at < len(parts) and parts[at].days and parts[at].gap == _SPACE:
                raise ValueError(f"the days come before their hours; {_HOW}")
            period = _period(part.hours, previous)
            overlaps = period.start < previous.stop and previous.start < period.stop
            if overlaps or (part.gap == _NEW_LINE and period.start < previous.start):
                days = _EVERY_DAY  # it cannot be a later period of the same day
            days, previous = days or _EVERY_DAY, period
            yield days, period
        else:
            if previous or not days:
                days, at = _closed_days(parts, at)
            elif part.gap != _SPACE and at < len(parts) and parts[at].days and parts[at].gap == _SPACE:
                raise ValueError(f"the hours are missing; {_HOW}")
            if not days or (at < len(parts) and parts[at].hours and parts[at].gap == _SPACE):
                raise ValueError('"closed" takes only days; write a break like "Mon 9:00-12:00, 13:00-17:00"')
            yield days, range(0)
            days, previous = Days(), range(0)
    if days and not previous:
        raise ValueError(f"the hours are missing; {_HOW}")


def _closed_days(parts: Sequence[_Part], start: int) -> tuple[Days, int]:
    """The days that follow "closed", and where the next rule begins."""
    end = next((at for at in range(start, len(parts)) if not parts[at].days), len(parts))
    gaps = [part.gap for part in parts[start + 1 : end + 1]]
    # In "closed Sat, Sun; Mon 9-17" the last of these days belong to the hours, from the strongest gap on.
    if end < len(parts) and parts[end].hours and end > start:
        if gaps.count(max(gaps)) > 1 and gaps[-1] < max(gaps):
            raise ValueError('it is unclear which days are closed; write them like "Sat, Sun closed"')
        end = end if gaps[-1] == max(gaps) else start + 1 + gaps.index(max(gaps))
    return Days().union(*(part.days for part in parts[start:end])), end


def _parts(typed: str) -> Iterator[_Part]:
    text = " ".join(typed.lower().replace("\n", ";").split())
    for spelling, usual in _OTHER_SPELLINGS.items():
        text = re.sub(spelling, usual, text)
    text, position = text.rstrip(" ,;."), 0
    while position < len(text):
        if not (part := _PART.match(text, position)):
            raise ValueError(f"{text[position:].lstrip(' ,;')[:20]!r} is neither days nor hours; {_HOW}")
        gap = _NEW_LINE if ";" in part["gap"] else _COMMA if "," in part["gap"] else _SPACE
        hours = (part["hours"] or "").strip()
        yield _Part(gap, _days(part["first"], part["last"]) if part["first"] else Days(), hours)
        position = part.end()


def _days(first: str, last: str | None) -> Days:
    if not last and (days := _DAYS_BY_WORD.get(first.removesuffix("s"))):
        return days
    start = _day(first)
    return Days((start + step) % 7 for step in range((_day(last or first) - start) % 7 + 1))


def _day(word: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if f"{name}s".lower().startswith(word):
            return number
    raise ValueError(f"{word!r} is no day of the week; {_HOW}")


def _period(text: str, previous: range) -> range:
    """One that passes midnight ends after 24:00. `previous` is the period typed before it, if any."""
    start, end = (_Clock(*groups) for groups in re.findall(_CLOCK, text))
    opens, closes = start.minutes(), end.minutes()
    if start.half and end.may_be_pm():  # "9am-5" ends at the first five o'clock after nine
        return range(opens, opens + ((closes - opens) % _HALF_DAY or _HALF_DAY))
    if closes <= opens:
        closes += _DAY_MINUTES
    either_half = start.may_be_pm() and end.may_be_pm() and closes < _HALF_DAY + _HOUR
    early = opens < 6 * _HOUR  # few rooms open before six
    after_noon = early or (previous.stop > _HALF_DAY and closes < _HALF_DAY and previous.start > closes)
    if either_half and after_noon and opens < previous.stop <= opens + _HALF_DAY:  # "9-12, 1-5, 7-9"
        return range(opens + _HALF_DAY, closes + _HALF_DAY)
    later_start_fits = opens + _HALF_DAY < closes if end.half else early and either_half
    unclear_start = start.may_be_pm() and not start.is_padded() and later_start_fits  # "1-5pm", "1-5"
    # "09:00-05:00" may well be nine to five. "07:00-04:00" is taken to end in the night.
    is_night = end.is_padded() and end.minutes() < 5 * _HOUR
    unclear_end = end.may_be_pm() and not is_night and closes > max(opens + _HALF_DAY, _DAY_MINUTES)
    if unclear_start or unclear_end:
        if unclear_start:
            other = opens + _HALF_DAY, closes + (0 if end.half else _HALF_DAY)
        else:
            other = opens, closes - _HALF_DAY
        either = " or ".join("-".join(map(_with_half, times)) for times in (other, (opens, closes)))
        raise ValueError(f"{text!r} can be read in two ways; write {either}")
    return range(opens, closes)


def _with_half(minute: int) -> str:
    hour, past = divmod(minute % _DAY_MINUTES, _HOUR)
    return f"{hour % 12 or 12}{f':{past:02}' if past else ''}{'am' if hour < 12 else 'pm'}"


class _Clock(NamedTuple):
    hour: str
    minute: str
    half: str  # "am", "pm" or empty

    def may_be_pm(self) -> bool:
        return not self.half and 1 <= int(self.hour) <= 12

    def is_padded(self) -> bool:
        """A leading zero speaks for the 24-hour clock."""
        return self.hour.startswith("0")

    def minutes(self) -> int:
        hour, minute = int(self.hour), int(self.minute or 0)
        minutes = 60 * (hour % 12 + 12 * (self.half == "pm") if self.half else hour) + minute
        if minute > 59 or minutes > _DAY_MINUTES or (self.half and hour > 12):
            raise ValueError(f"{self.hour}:{minute:02}{self.half} is no time of day; {_HOW}")
        return minutes
