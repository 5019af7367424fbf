"""Reports as a table to read, and as CSV and JSON to process."""

import csv
import json
from typing import TextIO

from sniffd.core.tick import UNITS
from sniffd.reports.choices import By
from sniffd.reports.findings import daily_peaks
from sniffd.reports.report import Building, Report, Row, label
from sniffd.reports.sums import Summary
from sniffd.settings.dates import closed_dates, dated_hours

JSON_FORMAT_VERSION = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SETTINGS = {"floor", "capacity", "timezone", "opening_hours", "special_hours", "closed"}
HOURS_OF = {"people": "person-hours", "devices": "device-hours", "mixed": "person-hours*"}
_PEAK_FORMATS = {By.QUARTER: "%H:%M", By.HOUR: "%H:%M", By.DAY: "%H:%M"}
_DATED = "%Y-%m-%d %H:%M"


def write_csv(building: Building, by: By, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    for number, report in enumerate(building.reports):
        rows = [
            {
                "room": as_text(report.name),
                **_row(report, row, by),
                "floor": as_text(report.room.floor or ""),
                "person_hours": _person_hours(row.figures),
            }
            for row in report.rows(by)
        ]
        writer.writerows([rows[0].keys()] * (not number) + [row.values() for row in rows])


def as_text(name: str) -> str:
    """A spreadsheet would run a name such as "=1+1", unless it starts with an apostrophe."""
    return "'" * (name.startswith(_FORMULA_STARTS) and not name[1:].isdecimal()) + name


def write_json(building: Building, by: By, out: TextIO) -> None:
    def entry(report: Report) -> dict[str, object]:
        peaks = daily_peaks(report)
        return {
            "room": report.name,
            **report.room.model_dump(include=_SETTINGS),
            "from": report.room.local(report.period.start).isoformat(),
            "to": report.room.local(report.period.end).isoformat(),
            "calibration_error": report.calibration and report.calibration.mean_error,
            "daily_peak_mean": peaks and round(peaks.mean, 2),
            "daily_peak_percentile_90": peaks and round(peaks.percentile_90, 2),
            "total": _figures(report, report.total) | {"person_hours": _person_hours(report.total)},
            "rows": [
                _row(report, row, by) | {"person_hours": _person_hours(row.figures)}
                for row in report.rows(by)
            ],
        }

    # A room at a time, since the rows of them all would take ten times the memory of their text.
    out.write(f'{{"format_version": {JSON_FORMAT_VERSION}, "by": "{by}"')
    for key, reports in ("rooms", [*building.rooms, building.total]), ("floors", building.floors):
        out.write(f', "{key}": [')
        out.writelines(", " * bool(at) + json.dumps(entry(each)) for at, each in enumerate(reports) if each)
        out.write("]")
    out.write("}\n")


def write_table(building: Building, by: By, out: TextIO) -> None:
    for number, report in enumerate(building.reports):
        table = readable_table(report, by)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        facts = "; ".join(filter(None, [describe(report), describe_hours(report)]))
        print("\n" * bool(number) + f"{report.name}: {facts}\n", file=out)
        for first, *others in table:
            print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ", file=out)


def describe(report: Report) -> str:
    room = report.room
    first, last = room.local(report.period.start), room.local(report.period.end - 1)
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}, in {room.timezone or first.tzname()} time"


def describe_hours(report: Report) -> str:
    room = report.room
    first, last = report.period.days(room)
    facts = [f"capacity {room.capacity}"] if room.capacity else []
    facts += [f"open {', '.join(room.opening_hours)}"] if room.opening_hours else []
    facts += [
        f"{dates}: {hours}" for dates, hours in dated_hours(room.special_hours) if dates.meet(first, last)
    ]
    if closed := sorted({dates for dates in closed_dates(room.closed) if dates.meet(first, last)}):
        facts.append(f"closed {', '.join(map(str, closed))}")
    if report.settings_changed:
        facts.append("earlier days have the hours and capacity that held then")
    return "; ".join(facts)


def readable_table(report: Report, by: By) -> list[list[str]]:
    """The header, the rows, and the total. A column that does not apply is left out."""

    def cells(name: str, row: Summary, peak_format: str) -> dict[str, str]:
        count, share = row.count, row.share
        figures = {
            "Count of": count and report.unit,
            HOURS_OF[report.unit].capitalize().rstrip("*"): count and f"{row.person_hours:,.0f}",
            "Mean": count and f"{count.mean:.1f}",
            "Peak": count and f"{count.peak:.1f}",
            "Peak at": count and report.room.local(count.peak_time).strftime(peak_format),
            "Mean full": share and f"{share.mean:.0%}",
            "Peak full": share and f"{share.peak:.0%}",
            "Hours over": share and f"{row.hours_over_capacity:,.1f}",
            "Hours occupied": count and f"{row.hours_occupied:,.1f}",
            "Coverage": f"{row.coverage:.0%}",
            "In doubt": count and f"{row.share_in_doubt:.0%}",
        }
        return {by.capitalize(): name} | {column: text or "-" for column, text in figures.items()}

    rows = [cells(label(start, by), row, _PEAK_FORMATS.get(by, _DATED)) for start, row in report.rows(by)]
    rows.append(cells("All", report.total, _DATED))
    unused = set() if report.room.capacity else {"Mean full", "Peak full", "Hours over"}
    unused |= set() if report.total.share_in_doubt else {"In doubt"}
    header = [column for column in rows[0] if column not in unused]
    return [header, *([row[column] for column in header] for row in rows)]


def _person_hours(row: Summary) -> float | None:
    return row.count and round(row.person_hours, 2)


def _row(report: Report, row: Row, by: By) -> dict[str, object]:
    when = {"weekday": label(row.start, by)} if by is By.WEEKDAY else {"start": row.start.isoformat()}
    return {**when, **_figures(report, row.figures)}


def _figures(report: Report, row: Summary) -> dict[str, object]:
    figures: dict[str, object] = {}
    for kind in UNITS:
        tally = row.tallies.get(kind)
        figures[f"{kind}_mean"] = tally and round(tally.mean, 2)
        figures[f"{kind}_peak"] = tally and tally.peak
        figures[f"{kind}_peak_time"] = tally and report.room.local(tally.peak_time).isoformat()
    count, share = row.count, row.share
    return figures | {
        "capacity_share_mean": share and round(share.mean, 3),
        "capacity_share_peak": share and round(share.peak, 3),
        "hours_occupied": count and round(row.hours_occupied, 2),
        "coverage": round(row.coverage, 4),
        "hours_over_capacity": share and round(row.hours_over_capacity, 2),
        "share_in_doubt": count and round(row.share_in_doubt, 4),
        "unit": report.unit,
    }
