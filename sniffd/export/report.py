"""Reports as a table to read, as CSV and JSON to process, and as one HTML file to send or print."""

import csv
import json
from collections.abc import Sequence
from typing import TextIO

from sniffd.history.report import By, Report, label
from sniffd.history.sums import Summary
from sniffd.settings.opening_hours import WEEKDAYS

JSON_FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(reports: Sequence[Report], by: By, out: TextIO) -> None:
    # A spreadsheet would run a name such as "=1+1", unless it starts with an apostrophe.
    rows = [
        {"room": "'" * report.name.startswith(_FORMULA_STARTS) + report.name, **_row(report, row, by)}
        for report in reports
        for row in report.rows(by)
    ]
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def write_json(reports: Sequence[Report], by: By, out: TextIO) -> None:
    rooms = [
        {
            "room": report.name,
            **report.room.model_dump(include={"capacity", "timezone", "opening_hours"}),
            "from": report.room.local(report.start).isoformat(),
            "to": report.room.local(report.end).isoformat(),
            "total": _figures(report, report.total),
            "rows": [_row(report, row, by) for row in report.rows(by)],
        }
        for report in reports
    ]
    print(json.dumps({"format_version": JSON_FORMAT_VERSION, "by": by, "rooms": rooms}), file=out)


def write_table(reports: Sequence[Report], by: By, out: TextIO) -> None:
    for number, report in enumerate(reports):
        table = readable_table(report, by)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        print("\n" * bool(number) + f"{report.name}: {describe(report)}\n", file=out)
        for first, *others in table:
            print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ", file=out)


def write_html(reports: Sequence[Report], by: By, out: TextIO) -> None:
    """It has no script, and loads nothing."""
    from sniffd.templating import render  # the other formats start sooner without Jinja

    rooms = [
        (report, describe(report), _typical_week(report), readable_table(report, by)) for report in reports
    ]
    html = render("export/templates/report.html", reports=reports, rooms=rooms, by=by, weekdays=WEEKDAYS)
    # As ASCII, the file is right whatever the encoding of standard output.
    out.write(html.encode("ascii", "xmlcharrefreplace").decode())


def _typical_week(report: Report) -> dict[tuple[int, int], float | None]:
    """The mean count at each weekday and hour at which the room is open."""
    unit, hours = report.total.unit, report.grouped(lambda start: (start.weekday(), start.hour))
    return {at: tally.mean if (tally := row.tally(unit)) else None for at, row in hours.items()}


def describe(report: Report) -> str:
    room = report.room
    first, last = room.local(report.start), room.local(report.end - 1)
    facts = [f"{first:%Y-%m-%d} to {last:%Y-%m-%d}, in {room.timezone or first.tzname()} time"]
    facts += [f"capacity {room.capacity}"] if room.capacity else []
    facts += [f"open {', '.join(room.opening_hours)}"] if room.opening_hours else []
    return "; ".join(facts)


def readable_table(report: Report, by: By) -> list[list[str]]:
    """The header, the rows, and the total."""

    def cells(name: str, row: Summary, peak_format: str) -> list[str]:
        count, capacity = row.tally(), report.room.capacity
        figures = ["-"] * (6 if capacity else 4)
        if count:
            peak_time = report.room.local(count.peak_time).strftime(peak_format)
            shares = [f"{count.mean / capacity:.0%}", f"{count.peak / capacity:.0%}"] if capacity else []
            figures = [row.unit, f"{count.mean:.1f}", f"{count.peak:.1f}", peak_time, *shares]
        occupied = "-" if row.hours_occupied is None else f"{row.hours_occupied:,.1f}"
        return [name, *figures, occupied, f"{row.coverage:.0%}"]

    shares = ["Mean full", "Peak full"] if report.room.capacity else []
    header = [by.capitalize(), "Count of", "Mean", "Peak", "Peak at", *shares, "Hours occupied", "Coverage"]
    dated = "%Y-%m-%d %H:%M"
    rows = [cells(label(row, by), row, dated if by is By.WEEKDAY else "%H:%M") for row in report.rows(by)]
    return [header, *rows, cells("All", report.total, dated)]


def _row(report: Report, row: Summary, by: By) -> dict[str, object]:
    when = {"weekday": label(row, by)} if by is By.WEEKDAY else {"start": row.start.isoformat()}
    return {**when, **_figures(report, row)}


def _figures(report: Report, row: Summary) -> dict[str, object]:
    figures: dict[str, object] = {}
    for kind, tally in (("devices", row.devices), ("people", row.people)):
        figures[f"{kind}_mean"] = tally and round(tally.mean, 2)
        figures[f"{kind}_peak"] = tally and tally.peak
        figures[f"{kind}_peak_time"] = tally and report.room.local(tally.peak_time).isoformat()
    count, capacity = row.tally(), report.room.capacity
    return figures | {
        "capacity_share_mean": count and capacity and round(count.mean / capacity, 3),
        "capacity_share_peak": count and capacity and round(count.peak / capacity, 3),
        "hours_occupied": row.hours_occupied and round(row.hours_occupied, 2),
        "coverage": round(row.coverage, 4),
    }
