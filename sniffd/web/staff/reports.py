"""The reports that the page links to, as `sniffd report` would print them."""

import io
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from sniffd.core.errors import UserError
from sniffd.daemon.room import Room
from sniffd.history.rows import DAY_SECONDS
from sniffd.reports.page import write_html
from sniffd.reports.periods import Period, choose_period
from sniffd.reports.row_length import By
from sniffd.reports.summing import make_report
from sniffd.reports.tables import write_csv

_HEADERS = {
    "csv": {"Content-Disposition": 'attachment; filename="occupancy.csv"'},
    "html": {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"},
}
_MOST_ROOM_DAYS_BY_HOUR = 4800
_ALWAYS_OPEN = dict.fromkeys(("opening_hours", "special_hours", "closed"), ())


def report(rooms: Sequence[Room], format: str, request: Request) -> Response:
    """With `all_hours` it has the closed hours too, as the chart does."""
    if not rooms:
        raise UserError("the hub has no room yet, and so nothing to report on")
    query, text = request.query_params, io.StringIO()
    if (by := query.get("by", By.DAY)) not in list(By):
        raise UserError("by is hour, day, week, month or weekday")
    start, end, compare_from, compare_to = (
        query.get(name) or None for name in ("from", "to", "compare_from", "compare_to")
    )
    with ExitStack() as histories:
        pasts = [room.counts(histories.enter_context(room.store.reading())) for room in rooms]
        if "all_hours" in query:
            pasts = [replace(past, calendar=past.calendar.overridden(_ALWAYS_OPEN)) for past in pasts]
        if format == "csv" and by == By.HOUR:
            _refuse_too_many_hours(choose_period(pasts, start, end), len(rooms))
        comparison = (compare_from, compare_to) if format == "html" else None
        building = make_report(pasts, start, end, len(rooms) > 1, comparison)
    (write_csv if format == "csv" else write_html)(building, By(by), text)
    headers = _HEADERS[format] | {"Cache-Control": "no-store"}
    return Response(text.getvalue(), headers=headers, media_type=f"text/{format}")


def _refuse_too_many_hours(period: Period, rooms: int) -> None:
    """The daemon holds the whole answer in memory."""
    if period.end - period.start > (days := _MOST_ROOM_DAYS_BY_HOUR // rooms) * DAY_SECONDS + 3600:
        raise UserError(
            f"by hour, the page gives at most {days:,} days; choose a shorter period or longer rows, "
            "or run `sniffd report`"
        )
