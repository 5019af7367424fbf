"""Dates and times as people type them and spreadsheets save them.

dateutil would not do: it reads UTC+02 as UTC-02, swaps ISO dates when days come first, and fills in gaps.
"""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sniffd.core.errors import UserError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = (36_526, 73_051)  # the years 2000 to 2099
_MAX_CHARACTERS = 100
_YEARS = range(1970, 2200)

_DATE_AND_CLOCK = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? )?(?P<date>.+?)(?:,? (?:at )?|t)"
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)


def named_zone(name: str | None) -> tzinfo:
    if not name or name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UserError(f"--timezone {name}: no such zone; use a name like Europe/Prague or UTC") from None


def parse_time(text: str, day_first: bool) -> datetime | None:
    """`day_first` settles dates like 01/02/2024. The result has a zone only if the text gives one."""
    try:
        moment = _from_number(text) if re.fullmatch(r"\d+([.,]\d+)?", text) else _from_words(text, day_first)
    except (ValueError, OverflowError, OSError):
        return None
    return moment if moment.year in _YEARS else None


def is_time(text: str) -> bool:
    return len(text) <= _MAX_CHARACTERS and bool(parse_time(text, True) or parse_time(text, False))


def zone_in(name: str) -> str:
    """The offset that a column's name gives, as +02:00 for "time (UTC+2)". Empty if it gives none."""
    match = re.search(r"(?:utc|gmt)(?![a-z]) ?(?:([-+])(\d\d?):?(\d\d)?)?", name.lower())
    return f"{match[1] or '+'}{match[2] or 0:0>2}:{match[3] or '00'}" if match else ""


def unix_time(moment: datetime, zone: tzinfo | None) -> float | None:
    """None for a time that the zone's clocks skip or repeat. Without a zone, the machine's is used."""
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return zoned.timestamp() if zoned.timestamp() == zoned.replace(fold=1).timestamp() else None


def _from_number(text: str) -> datetime:
    number = float(text.replace(",", "."))
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86400))
    if number < 1e8:
        raise ValueError("too small for Unix time")
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def _from_words(text: str, day_first: bool) -> datetime:
    match = _DATE_AND_CLOCK.fullmatch(" ".join(text.lower().split()))
    if not match:
        raise ValueError("no date with a time of day")
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    offset = match["offset"] or ("Z" if match["utc"] else "")
    year, month, day = _date(match["date"], day_first)
    clock = f"{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{offset}"
    return datetime.fromisoformat(f"{year + 2000 if year < 100 else year:04}-{month:02}-{day:02}T{clock}")


def _date(text: str, day_first: bool) -> tuple[int, int, int]:
    """(year, month, day)"""
    if text.isdigit() and _SPREADSHEET_DAYS[0] <= int(text) < _SPREADSHEET_DAYS[1]:
        return _from_number(text).timetuple()[:3]
    first, second, third = re.findall(r"\d+|[a-z]{3,}", text)
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif second.isalpha() or (first.isdigit() and (day_first or "." in text)):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    return int(year), int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(day)
