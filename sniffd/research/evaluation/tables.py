"""An evaluation as text: a row for each method, or a row for each head count."""

import csv
import json
from datetime import datetime, tzinfo
from typing import TextIO

from sniffd.calibration.head_counts import describe_counts
from sniffd.research.evaluation.scores import Evaluation

Rows = list[dict[str, str | float | None]]

_DECIMALS = 4


def score_rows(result: Evaluation) -> Rows:
    return [
        {
            "method": method,
            **{name: value and round(value, _DECIMALS) for name, value in score._asdict().items()},
            "head_counts": len(result.counts),
        }
        for method, score in result.scores.items()
    ]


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


def write_aligned(rows: Rows, out: TextIO) -> None:
    lines = [
        list(rows[0]),
        *(
            [f"{value:.2f}" if isinstance(value, float) else str(value) for value in row.values()]
            for row in rows
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(*map(str.rjust, line, widths), sep="  ", file=out)


def write_scores(result: Evaluation, min_rssi_dbm: int, out: TextIO) -> None:
    print(f"Head counts    {describe_counts([count.people for count in result.counts])}", file=out)
    print(f"Signal limit   {min_rssi_dbm} dBm\n", file=out)
    print(f"{'Method':27}{'Mean error':>11}{'Relative':>10}{'Bias':>9}{'In range':>10}", file=out)
    for name, (error, relative, bias, coverage) in result.scores.items():
        print(
            f"{name:27}{error:11.2f}{_percent(relative):>10}{bias:+z9.2f}{_percent(coverage):>10}", file=out
        )


def write_known_device_scores(rows: Rows, out: TextIO) -> None:
    scores = f"{'Mean error':>11}{'Bias':>8}{'In range':>10}{'Width':>7}"
    print(f"{'Devices':9}{'Windows':>8}  {'Method':14}{scores}", file=out)
    for devices, method, windows, _, error, bias, coverage, width in map(dict.values, rows):
        scores = f"{error:11.1%}{bias:+z8.0%}{_percent(coverage):>10}{_percent(width):>7}"
        print(f"{devices:9}{windows:8}  {method:14}{scores}", file=out)


def _percent(share: str | float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
