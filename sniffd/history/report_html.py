"""Reports as one HTML file, to send or print. It has no script, and loads nothing."""

import math
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import TextIO

from sniffd import __version__
from sniffd.history.report import By, Report
from sniffd.history.report_tables import describe, readable_table
from sniffd.settings.opening_hours import WEEKDAYS

_SHADES = 5  # as in report.html


def write_html(reports: Sequence[Report], by: By, out: TextIO) -> None:
    frame = Template((files(__package__) / "report.html").read_text(encoding="utf-8"))
    title = escape(", ".join(report.name for report in reports))
    rooms = "".join(_section(report, by) for report in reports)
    html = frame.substitute(title=title, rooms=rooms, version=__version__)
    # As ASCII, the file is right whatever the encoding of standard output.
    out.write(html.encode("ascii", "xmlcharrefreplace").decode())


def _section(report: Report, by: By) -> str:
    header, *rows, total = readable_table(report, by)
    return f"""<section>
<h2>{escape(report.name)}</h2>
<p class="note">{escape(describe(report))}</p>
<dl>{_headlines(report)}</dl>
{_typical_week(report)}
{_table(f"By {by}", "figures", header, [_row(cells) for cells in [*rows, total]], report.name)}
</section>
"""


def _headlines(report: Report) -> str:
    total, capacity = report.total, report.room.capacity
    headlines = []
    if count := total.shown:
        unit = "people" if total.calibrated else "devices"
        mean, peak = (
            [f"{each / capacity:.0%} of capacity"] if capacity else [] for each in (count.mean, count.peak)
        )
        peak_time = f"{report.room.local(count.peak_time):%a %-d %b, %H:%M}"
        headlines = [
            ("Mean", f"{count.mean:.1f} {unit}", mean),
            ("Peak", f"{count.peak:.0f} {unit}", [*peak, peak_time]),
            (
                "Occupied",
                f"{total.hours_occupied:,.1f} hours",
                [f"of {total.counted_seconds / 3600:,.1f} counted"],
            ),
        ]
    whole = "opening hours" if report.room.opening_hours else "time"
    headlines.append(("Coverage", f"{total.coverage:.0%}", [f"of the {whole} with a count"]))
    return "".join(
        f"<div><dt>{name}</dt><dd><b>{value}</b>{'<br>'.join(notes)}</dd></div>"
        for name, value, notes in headlines
    )


def _typical_week(report: Report) -> str:
    """The mean count at each weekday and hour, as a table whose cells are shaded."""
    calibrated = report.total.calibrated
    groups = report.grouped(lambda start: (start.weekday(), start.hour))
    means = {
        at: tally.mean for at, row in groups.items() if (tally := row.people if calibrated else row.devices)
    }
    hours = sorted({hour for _, hour in groups})
    highest = max([1, *means.values()])

    def cell(day: int, hour: int) -> str:
        if (mean := means.get((day, hour))) is None:
            return "<td>-</td>" if (day, hour) in groups else '<td class="closed"></td>'
        shade = math.ceil(_SHADES * mean / highest) if round(mean) else 0
        return f'<td class="shade{shade}">{mean:.0f}</td>'

    rows = [
        f'<tr><th scope="row">{WEEKDAYS[day][:3]}</th>{"".join(cell(day, hour) for hour in hours)}</tr>\n'
        for day in sorted({day for day, _ in groups})
    ]
    caption = f"Mean {'people' if calibrated else 'devices'}, by weekday and hour"
    return _table(caption, "week", ["Hour", *(f"{hour:02}" for hour in hours)], rows, report.name)


def _row(cells: Sequence[str]) -> str:
    return f'<tr><th scope="row">{cells[0]}</th><td>{"</td><td>".join(cells[1:])}</td></tr>\n'


def _table(caption: str, style: str, header: Sequence[str], rows: Sequence[str], room: str) -> str:
    """On a phone it scrolls sideways, so the keyboard must be able to reach it."""
    names = "".join(f'<th scope="col">{name}</th>' for name in header)
    return (
        f'<div class="scrolls" tabindex="0" role="group" aria-label="{escape(room)}: {caption}">'
        f'<table class="{style}"><caption>{caption}</caption>\n<thead><tr>{names}</tr></thead>\n'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )
