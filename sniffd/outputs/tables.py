"""Ticks as text: a table to read, CSV and JSON lines to process."""

import csv
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TextIO

from sniffd.core.tick import SIGNAL_LIMITS_DBM, Tick


def write_table(ticks: Iterable[Tick], out: TextIO) -> None:
    row = "{:<19}  {:>7}  {:>11}  {:>6}  {:>5}  {:>9}  {:>12}  {}".format
    header = "time (UTC)", "devices", "range", "people", "fixed", "addresses", "probes_total"
    for number, tick in enumerate(ticks):
        joined = "" if tick.joined_devices is None else f"{tick.joined_devices:6.1f}  "
        if number == 0:
            print(row(*header, "joined  warnings" if joined else "warnings"), file=out)
        counts = (
            f"{tick.devices:.1f}",
            f"{tick.devices_low:.0f} to {tick.devices_high:.0f}",
            "-" if tick.people is None else f"{tick.people:.1f}",
        )
        line = row(
            f"{datetime.fromtimestamp(tick.time, UTC):%Y-%m-%d %H:%M:%S}",
            *(("-", "-", "-") if tick.lost else counts),
            f"{tick.fixed_devices:.0f}",
            tick.addresses,
            tick.probes_total,
            joined + " ".join(["degraded", *tick.warnings] if tick.degraded else tick.warnings),
        )
        out.write(line.rstrip() + "\n")


def write_csv(ticks: Iterable[Tick], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    for number, tick in enumerate(ticks):
        fields: dict[str, Any] = vars(tick) | {
            "degraded": int(tick.degraded),
            "warnings": " ".join(tick.warnings),
        }
        fields["occupied"] = None if tick.occupied is None else int(tick.occupied)
        series = {name: fields.pop(name) or {} for name in ("devices_above", "probing_above", "joined_above")}
        # These come last, so that no released column moves.
        later = {
            name: fields.pop(name)
            for name in ("joined_devices", "access_point_stations", "occupied", "warnings")
        }
        for name, counts in series.items():
            fields |= {f"{name}_{limit}": counts.get(limit) for limit in SIGNAL_LIMITS_DBM}
        fields |= later
        if number == 0:
            writer.writerow(fields)
        writer.writerow(fields.values())


def write_json_lines(ticks: Iterable[Tick], out: TextIO) -> None:
    for tick in ticks:
        out.write(json.dumps(vars(tick)) + "\n")
