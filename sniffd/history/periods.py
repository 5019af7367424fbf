"""The start and the end of a report, as people type them."""

import re
from datetime import datetime, timedelta, tzinfo

from sniffd.calibration.typed_times import parse_time, unix_time
from sniffd.errors import UserError


def parse_bound(text: str | None, zone: tzinfo | None, *, is_end: bool) -> int | None:
    """A month, a day or a moment. As an end, a month or a day is included."""
    if text is None:
        return None
    bound, text = "the end" if is_end else "the start", text.strip()
    is_month = bool(re.fullmatch(r"\d{4}-\d\d?", text))
    moment = None if is_month else _unambiguous(text, bound)
    if moment:
        if (time := unix_time(moment, zone)) is None:
            raise UserError(f"{bound} {text}: the clocks change then; add its offset, like +01:00")
        return round(time)
    if not (day := _unambiguous(f"{text}{'-01' if is_month else ''} 00:00", bound)):
        raise UserError(
            f"{bound} {text[:40]!r} is no time; write it like 2025-03, 2025-03-13 or 2025-03-13T09:30"
        )
    if is_end:
        day = (day + timedelta(31)).replace(day=1) if is_month else day + timedelta(1)
    return round(day.replace(tzinfo=zone).timestamp())


def _unambiguous(text: str, bound: str) -> datetime | None:
    readings = {moment for day_first in (True, False) if (moment := parse_time(text[:80], day_first))}
    if len(readings) > 1:
        one, other = sorted(readings)
        raise UserError(
            f"{bound} may be {one:%d %B} or {other:%d %B}; write the year first, like {one:%Y-%m-%d}"
        )
    return next(iter(readings), None)
