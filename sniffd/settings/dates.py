"""Closed days and hours for some dates, as people type them."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cache
from typing import NamedTuple

from sniffd.settings.opening_hours import read_week

_HOW = 'write them like "2025-12-24" or "2025-12-27 to 2026-01-02"'
# 03/04/2025 is left out, because it is another day in America.
_DATE = r"(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?\. ?\d\d?\. ?\d{4})(?!\d)"
_DATES = re.compile(
    rf"({_DATE})(?:\s*(?:to|until|\.\.|[-/\N{{EN DASH}}\N{{EM DASH}}])\s*({_DATE}))?", re.IGNORECASE
)


class Dates(NamedTuple):
    """Both ends are included."""

    first: date
    last: date

    def include(self, day: date) -> bool:
        return self.first <= day <= self.last

    def meet(self, first: date, last: date) -> bool:
        return self.first <= last and first <= self.last

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def has_dates(text: str) -> bool:
    return bool(_DATES.search(text))


def split_at_dates(text: str) -> list[str]:
    """Several entries on one line, as in a variable. Hours have commas of their own."""
    entries = re.split(rf"[,;][\s\"']*(?={_DATE})", text.strip("[] "))
    return [entry.strip(" \"',;") for entry in entries if entry.strip()]


@cache
def closed_dates(entries: tuple[str, ...]) -> list[Dates]:
    closed = []
    for entry in (part for listed in entries for part in split_at_dates(listed)):
        if not (match := _DATES.fullmatch(entry)):
            raise ValueError(f"{entry[:40]!r} is not a day or some days, with the year first; {_HOW}")
        closed.append(_dates(match))
    return closed


@cache
def dated_hours(entries: tuple[str, ...]) -> list[tuple[Dates, str]]:
    """The fewest days come first, since they are an exception to the more."""
    found = []
    for entry in entries:
        if not (match := _DATES.match(entry.strip())):
            raise ValueError(
                f'{entry[:40]!r} starts with no date; write it like "2025-07-01 to 2025-08-31: Mon-Fri 10-16"'
            )
        if (hours := match.string[match.end() :].strip(" :,")).lower() in ("", "closed"):
            raise ValueError(f"{match[0]} has no hours; add them, or list them with the closed days")
        read_week((hours,))
        found.append((_dates(match), hours))
    return sorted(found, key=lambda each: each[0].last - each[0].first)


def check_overlaps(entries: Iterable[tuple[Dates, str]]) -> None:
    """`entries` are as from `dated_hours`. Dates may lie within others, but not across their end."""
    shorter: list[Dates] = []
    for dates, _ in entries:
        for other in shorter:
            if other == dates or dates.include(other.first) != dates.include(other.last):
                day = max(other.first, dates.first)
                raise ValueError(f"{day} has two sets of hours; end the one before the other starts")
        shorter.append(dates)


def _dates(match: re.Match[str]) -> Dates:
    dates = Dates(_date(match[1]), _date(match[2] or match[1]))
    if dates.last < dates.first:
        raise ValueError(f"{match[0]} ends before it starts; check the years")
    return dates


def _date(text: str) -> date:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    try:
        return date(*(numbers if text[:4].isdigit() else reversed(numbers)))
    except ValueError:
        raise ValueError(f"{text} is no day of the calendar; {_HOW}") from None
