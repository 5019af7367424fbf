import logging
import sys
import time
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sniffd.cli.logs import discard_output
from sniffd.core.errors import UserError
from sniffd.core.forecast import MAX_HOURS
from sniffd.reports.forecast.tables import write_csv, write_json, write_table


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


log = logging.getLogger(__name__)

_WRITERS = {Format.TABLE: write_table, Format.CSV: write_csv, Format.JSON: write_json}
_OLD_SECONDS = 7 * 86_400


def forecast(
    file: Annotated[Path, typer.Argument(metavar="DB", help="The room's history.")],
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Like 2025-03-13T09:30. Later counts are not used.  [default: now]"
        ),
    ] = None,
    hours: Annotated[int, typer.Option(min=1, max=MAX_HOURS, metavar="N", help="How far ahead.")] = 12,
    room: Annotated[str | None, typer.Option(metavar="NAME", help="Which of a hub's rooms.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print it.")] = Format.TABLE,
) -> None:
    """Say how full a room will be.

    Gives the expected count for the next hours, with an 80% range and the usual week beside it.
    """
    from sniffd.reports.files import open_room
    from sniffd.reports.forecast.forecaster import Forecaster, TooLittleHistoryError
    from sniffd.reports.periods import parse_bound
    from sniffd.reports.room_counts import RoomCounts

    with open_room(file, room) as history:
        counts = RoomCounts.of(history, str(file))
        settings = counts.calendar.latest.model_copy(update={"name": counts.name})
        now = parse_bound(at, settings.zone, is_end=False, name="--at") if at else int(time.time())
        assert now is not None
        first, last = history.span() or (now, now)
        counted = f"; its counts run from {settings.local(first).date()} to {settings.local(last).date()}"
        is_far = not first <= now <= last + _OLD_SECONDS
        try:
            made = Forecaster().forecast(counts, now)
        except TooLittleHistoryError as error:
            raise UserError(f"{counts.name}: {error}{counted * is_far}") from None
    if is_far:
        log.warning("%s has no count from the week before this forecast%s", counts.name, counted)
    try:
        _WRITERS[format](replace(made, steps=tuple(made.until(now + 3600 * hours))), settings, sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
