import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sniffd.cli.logs import discard_output
from sniffd.errors import UserError
from sniffd.export.report import write_csv, write_html, write_json, write_table
from sniffd.history.file import open_history
from sniffd.history.periods import parse_bound
from sniffd.history.report import By, make_report
from sniffd.settings.loading import plain_message
from sniffd.settings.room import RoomSettings


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"


log = logging.getLogger(__name__)

_CHECKED_BYTES = 32 << 20
_WRITERS = {
    Format.TABLE: write_table,
    Format.CSV: write_csv,
    Format.JSON: write_json,
    Format.HTML: write_html,
}


def report(
    files: Annotated[list[Path], typer.Argument(metavar="DB...", help="The history of each room.")],
    by: Annotated[By, typer.Option(case_sensitive=False, help="What a row sums up.")] = By.DAY,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Like 2025-03, 2025-03-13 or 2025-03-13T09:30."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Likewise. A month or a day is included.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Like Europe/Prague, in place of the room's.")
    ] = None,
    opening_hours: Annotated[
        str | None,
        typer.Option(metavar="HOURS", help='Like "Mon-Fri 08:00-18:00" or 0-24, in place of the room\'s.'),
    ] = None,
    capacity: Annotated[int | None, typer.Option(metavar="N", help="In place of the room's.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print it.")] = Format.TABLE,
) -> None:
    """Sum up how full rooms were.

    Gives the mean, the peak, the hours occupied and the coverage, within each room's opening hours.
    """
    given = _checked_room(timezone=timezone, opening_hours=opening_hours, capacity=capacity)
    reports = []
    for path in files:
        with open_history(path) as history:
            # Damage in a large file shows as it is read. A check would read years for a report of one month.
            if history.size_bytes() <= _CHECKED_BYTES:
                history.check()
            room = history.room().model_copy(update=given)
            since, until = (
                parse_bound(start, room.zone, is_end=False),
                parse_bound(end, room.zone, is_end=True),
            )
            reports.append(make_report(history, room.name or str(path), room, since, until))
            if reports[-1].total.devices is None and (span := history.span()):
                log.warning(
                    "%s has no count in that time and its opening hours; its counts run from %s to %s",
                    path,
                    *(room.local(time).date() for time in span),
                )
    try:
        _WRITERS[format](reports, by, sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()


def _checked_room(**flags: object) -> dict[str, object]:
    try:
        room = RoomSettings.model_validate(
            {name: value for name, value in flags.items() if value is not None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise UserError(f"--{flag}: {plain_message(first)}") from None
    return room.model_dump(exclude_unset=True)
