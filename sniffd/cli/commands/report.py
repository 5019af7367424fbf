import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sniffd.cli.logs import discard_output
from sniffd.core.errors import UserError
from sniffd.reports.choices import By, Format
from sniffd.settings.room import RoomSettings
from sniffd.settings.validation import plain_message


def report(
    files: Annotated[list[Path], typer.Argument(metavar="DB...", help="The history of each room or hub.")],
    by: Annotated[By, typer.Option(case_sensitive=False, help="What a row sums up.")] = By.DAY,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Like 2025-03, 2025-03-13 or 2025-03-13T09:30."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Likewise. A month or a day is included.")
    ] = None,
    total: Annotated[bool, typer.Option("--total", help="Add each floor, and all rooms together.")] = False,
    rooms: Annotated[
        list[str] | None, typer.Option("--room", metavar="NAME", help="Only this room. May be repeated.")
    ] = None,
    compare_from: Annotated[
        str | None, typer.Option(metavar="TIME", help="With html: the start of the period to compare with.")
    ] = None,
    compare_to: Annotated[
        str | None, typer.Option(metavar="TIME", help="Its end.  [default: it is as long as the report's]")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Like Europe/Prague, in place of the room's.")
    ] = None,
    opening_hours: Annotated[
        str | None,
        typer.Option(metavar="HOURS", help='Like "Mon-Fri 08:00-18:00" or 0-24, in place of the room\'s.'),
    ] = None,
    closed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DATES", help='Like "2025-12-27 to 2026-01-02", in place of the room\'s. May be repeated.'
        ),
    ] = None,
    capacity: Annotated[int | None, typer.Option(metavar="N", help="In place of the room's.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print it.")] = Format.TABLE,
) -> None:
    """Sum up how full rooms were.

    Gives the person-hours, the mean, the peak and the coverage, within each room's opening hours.
    """
    overrides = _checked_room(
        timezone=timezone, opening_hours=opening_hours, capacity=capacity, closed=closed
    )
    if opening_hours is not None:
        overrides["special_hours"] = ()
    if (compare_from or compare_to) and format is not Format.HTML:
        raise UserError("--compare-from and --compare-to are for the summary; add --format html")

    from sniffd.reports.files import open_rooms
    from sniffd.reports.making import Query, make_report, write_report

    query = Query(start, end, by, format, total, rooms or (), compare_from, compare_to)
    with open_rooms(files, overrides) as every_room:
        building = make_report(every_room, query)
    if total and not building.total:
        raise UserError("the rooms are in different time zones; choose one for their total with --timezone")
    try:
        write_report(building, query, sys.stdout)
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
