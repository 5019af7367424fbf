"""Ticks as text: a table to read, CSV and JSON lines to process."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TextIO

from sniffd.tick import Tick


def write_table(ticks: Iterable[Tick], out: TextIO) -> None:
    row = "{:<19}  {:>7}  {:>11}  {:>6}  {:>5}  {:>9}  {:>12}  {}".format
    header = row("time (UTC)", "devices", "range", "people", "fixed", "addresses", "probes_total", "warnings")
    for number, tick in enumerate(ticks):
        if number == 0:
            print(header, file=out)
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
            " ".join(["degraded", *tick.warnings] if tick.degraded else tick.warnings),
        )
        out.write(line.rstrip() + "\n")


def write_csv(ticks: Iterable[Tick], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    for number, tick in enumerate(ticks):
        fields = asdict(tick) | {"degraded": int(tick.degraded)}
        del fields["devices_above"], fields["warnings"], fields["occupied"]
        fields |= {f"devices_above_{limit}": count for limit, count in tick.devices_above.items()}
        # These come last, so that no released column moves.
        fields["occupied"] = None if tick.occupied is None else int(tick.occupied)
        fields["warnings"] = " ".join(tick.warnings)
        if number == 0:
            writer.writerow(fields)
        writer.writerow(fields.values())


def write_json_lines(ticks: Iterable[Tick], out: TextIO) -> None:
    for tick in ticks:
        out.write(json.dumps(vars(tick)) + "\n")
