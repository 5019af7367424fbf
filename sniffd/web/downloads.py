"""The room's report, as `sniffd report` would print it."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import TextIO

from sniffd.errors import UserError
from sniffd.history.file import History, HistoryError, history_in_memory, open_history
from sniffd.history.periods import parse_bound
from sniffd.history.report import By, Report, make_report
from sniffd.history.report_html import write_html
from sniffd.history.report_tables import write_csv
from sniffd.history.rows import StoredTick
from sniffd.web.messages import NO_STORE, Request, Response, refusal
from sniffd.web.room import RECENT_STEP_SECONDS, Room


def download_csv(room: Room, request: Request) -> Response:
    saved_as = ("Content-Disposition", 'attachment; filename="occupancy.csv"')
    return _report(room, request, write_csv, "text/csv; charset=utf-8", saved_as)


def download_html(room: Room, request: Request) -> Response:
    policy = ("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
    return _report(room, request, write_html, "text/html; charset=utf-8", policy)


def _report(
    room: Room,
    request: Request,
    write: Callable[[Sequence[Report], By, TextIO], None],
    content_type: str,
    header: tuple[str, str],
) -> Response:
    query, settings, text = request.query, room.settings.room, io.StringIO()
    if (by := query.get("by", By.DAY)) not in list(By):
        return refusal(HTTPStatus.BAD_REQUEST, "by is hour, day or weekday")
    name = f"{room.title} (simulated)" if room.source == "simulation" else room.title
    try:
        start = parse_bound(query.get("from"), settings.zone, is_end=False)
        end = parse_bound(query.get("to"), settings.zone, is_end=True)
        with _whole_history(room) as history:
            write([make_report(history, name, settings, start, end)], By(by), text)
    except HistoryError as error:
        return refusal(HTTPStatus.SERVICE_UNAVAILABLE, error)
    except UserError as error:
        return refusal(HTTPStatus.BAD_REQUEST, error)
    return Response(text.getvalue().encode(), content_type, headers=(header, NO_STORE))


@contextmanager
def _whole_history(room: Room) -> Iterator[History]:
    """With the latest ticks. Without a file, that is the last 24 hours."""
    if room.recorder:
        room.recorder.save()
        with open_history(room.recorder.path) as history:
            yield history
    else:
        seconds = max(room.settings.window.interval_seconds, RECENT_STEP_SECONDS)
        with history_in_memory() as history:
            history.add(StoredTick.of(tick, seconds) for tick in room.read_recent_ticks())
            yield history
