"""The reports that the page links to, as `sniffd report` would print them, and the head counts as a sheet."""

import csv
import io
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.daemon.room import Room
from sniffd.daemon.room.reading import reading_rooms
from sniffd.history.rows import DAY_SECONDS
from sniffd.reports.choices import By, Format
from sniffd.reports.making import Query, make_report, write_report
from sniffd.reports.periods import choose_period
from sniffd.reports.room_counts import RoomCounts, chosen
from sniffd.reports.tables import as_text
from sniffd.web.staff.heavy_work import Checkpoint, in_turn
from sniffd.web.staff.layout import NO_STORE, refusals_as_pages

_TYPES = {Format.CSV: "text/csv", Format.HTML: "text/html", Format.JSON: "application/json"}
_HEADERS = {
    Format.CSV: {"Content-Disposition": 'attachment; filename="occupancy.csv"'},
    Format.HTML: {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"},
}
_MOST_ROWS = 115_200  # or days, of all rooms together; the daemon holds the whole answer in memory
_ALWAYS_OPEN = dict.fromkeys(("opening_hours", "special_hours", "closed"), ())


def report_routes(rooms: Sequence[Room], prefix: str, is_building: bool) -> list[Route]:
    """A building's reports also have the rooms that it had before."""

    async def report(format: Format, request: Request) -> Response:
        answer = partial(_report, rooms, is_building, format)
        return await in_turn(
            request, lambda checkpoint: refusals_as_pages(partial(answer, checkpoint))(request)
        )

    return [
        *(Route(f"{prefix}/report.{format}", partial(report, format)) for format in _TYPES),
        Route(f"{prefix}/head-counts.csv", partial(_head_counts, rooms)),
    ]


def _report(
    rooms: Sequence[Room], is_building: bool, format: Format, checkpoint: Checkpoint, request: Request
) -> Response:
    """With `all_hours` it has the closed hours too, as the chart does."""
    if not rooms:
        raise UserError("the hub has no room yet, and so nothing to report on")
    query = _query(request, format)
    with reading_rooms(rooms, with_former=is_building) as counts:
        if "all_hours" in request.query_params:
            counts = [replace(room, calendar=room.calendar.overridden(_ALWAYS_OPEN)) for room in counts]
        wanted = chosen(counts, query.rooms)
        _refuse_too_many_rows(wanted, query)
        query = replace(query, totals=query.totals or (format is Format.CSV and len(wanted) > 1))
        building = make_report(counts, query, None if rooms[0].live else rooms[0].status().now, checkpoint)
    with closing(io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")) as text:
        write_report(building, query, text)
        text.flush()
        return Response(
            content.getvalue(), headers=_HEADERS.get(format, {}) | NO_STORE, media_type=_TYPES[format]
        )


def _query(request: Request, format: Format) -> Query:
    values = request.query_params
    if (by := values.get("by", By.DAY)) not in list(By):
        raise UserError(
            f"a row can be for each {', '.join(list(By)[:-1])} or {list(By)[-1]}; choose one of those"
        )
    start, end, *compared = (
        values.get(name) or None for name in ("from", "to", "compare_from", "compare_to")
    )
    return Query(
        start, end, By(by), format, "total" in values, [*filter(None, values.getlist("room"))], *compared
    )


def _refuse_too_many_rows(rooms: Sequence[RoomCounts], query: Query) -> None:
    row_seconds = (query.format is not Format.HTML and query.by.seconds) or DAY_SECONDS
    days, period = (
        _MOST_ROWS * row_seconds // DAY_SECONDS // len(rooms),
        choose_period(rooms, query.start, query.end),
    )
    if period.end - period.start > days * DAY_SECONDS + 3600:
        longer_rows = ", longer rows" * (row_seconds < DAY_SECONDS)
        raise UserError(
            f"this report can have at most {days:,} days; choose a shorter period{longer_rows} or fewer rooms"
        )


def _head_counts(rooms: Sequence[Room], request: Request) -> Response:
    """`sniffd calibrate` reads it back."""
    on_a_hub, text = not rooms or bool(rooms[0].name), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["time", "people", *["room"] * on_a_hub])
    for room in rooms:
        seconds = 0
        for entry in room.calibrator.head_counts:
            seconds = max(entry.tick.time, seconds + 1)  # a sheet may not have two counts of one moment
            time = room.settings.room.local(seconds).isoformat()
            writer.writerow([time, entry.people, *[as_text(room.name)] * on_a_hub])
    headers = NO_STORE | {"Content-Disposition": 'attachment; filename="head-counts.csv"'}
    return Response(text.getvalue(), headers=headers, media_type="text/csv")
