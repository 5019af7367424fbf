"""An evaluation as text: a row for each method, for each day, or for each head count."""

import csv
import json
from datetime import datetime, tzinfo
from typing import TextIO

from sniffd.calibration.head_counts import describe_counts
from sniffd.research.evaluation.days import DECIMALS, Row, day_of, day_rows, intervals
from sniffd.research.evaluation.scores import Evaluation

Rows = list[Row]

_INTERVALS = f"{'95% interval':>18}{'Beyond the first':>20}"


def score_rows(result: Evaluation, zone: tzinfo) -> Rows:
    ends = intervals([day_of(count.time, zone) for count in result.counts], result.errors)
    return [
        {
            "method": method,
            **{name: value and round(value, DECIMALS) for name, value in score._asdict().items()},
            "head_counts": len(result.counts),
            **ends[method],
        }
        for method, score in result.scores.items()
    ]


def rows_by_day(result: Evaluation, zone: tzinfo) -> Rows:
    return day_rows([day_of(count.time, zone) for count in result.counts], result.errors)


def count_rows(result: Evaluation, zone: tzinfo) -> Rows:
    columns = {"people": [count.people for count in result.counts]}
    for method, (values, band) in result.estimates.items():
        columns[method] = list(values)
        if band:
            columns[f"{method} low"], columns[f"{method} high"] = map(list, band)
    return [
        {
            "time": datetime.fromtimestamp(count.time, zone).isoformat(),
            **dict(zip(columns, values, strict=True)),
        }
        for count, *values in zip(result.counts, *columns.values(), strict=True)
    ]


def write_csv(rows: Rows, out: TextIO) -> None:
    writer = csv.DictWriter(out, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def write_json(rows: Rows, out: TextIO) -> None:
    print(json.dumps(rows, indent=2), file=out)


def write_aligned(rows: Rows, out: TextIO, style: str = ".2f") -> None:
    lines = [
        list(rows[0]),
        *(
            [format(value, style) if isinstance(value, float) else str(value) for value in row.values()]
            for row in rows
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(*map(str.rjust, line, widths), sep="  ", file=out)


def write_scores(result: Evaluation, min_rssi_dbm: int, zone: tzinfo, out: TextIO) -> None:
    rows = score_rows(result, zone)
    print(f"Head counts    {describe_counts([count.people for count in result.counts])}", file=out)
    print(f"Signal limit   {min_rssi_dbm} dBm\n", file=out)
    print(
        f"{'Method':27}{'Mean error':>11}{'Relative':>10}{'Bias':>9}{'In range':>10}{_heading(rows)}",
        file=out,
    )
    for (name, (error, relative, bias, coverage)), row in zip(result.scores.items(), rows, strict=True):
        scores = f"{error:11.2f}{_percent(relative):>10}{bias:+z9.2f}{_percent(coverage):>10}"
        print(f"{name:27}{scores}{_intervals(row, '.2f')}", file=out)
    write_days(rows_by_day(result, zone), out, ".2f")


def write_known_device_scores(rows: Rows, out: TextIO) -> None:
    scores = f"{'Mean error':>11}{'Bias':>8}{'In range':>10}{'Width':>7}"
    print(f"{'Devices':9}{'Windows':>8}  {'Method':14}{scores}{_heading(rows)}", file=out)
    for row in rows:
        devices, method, windows, _, error, bias, coverage, width, *_ = row.values()
        scores = f"{error:11.1%}{bias:+z8.0%}{_percent(coverage):>10}{_percent(width):>7}"
        print(f"{devices:9}{windows:8}  {method:14}{scores}{_intervals(row, '.1%')}", file=out)


def write_days(rows: Rows, out: TextIO, style: str) -> None:
    if len(rows) > 1:
        print(
            "\nThe intervals are over days. A difference whose interval holds 0 may be noise.",
            file=out,
        )
        print("\nThe mean error on each day", file=out)
        write_aligned(rows, out, style)


def _heading(rows: Rows) -> str:
    return "" if rows[-1]["error_low"] is None else _INTERVALS


def _intervals(row: Row, style: str) -> str:
    if row["error_low"] is None:
        return ""
    error = f"{row['error_low']:{style}} to {row['error_high']:{style}}"
    excess = (
        f"{row['excess_low']:+z{style}} to {row['excess_high']:+z{style}}"
        if row["excess_low"] or row["excess_high"]
        else "-"
    )
    return f"{error:>18}{excess:>20}"


def _percent(share: str | float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
