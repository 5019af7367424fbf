"""Ticks as OpenMetrics with timestamps, which promtool turns into blocks for Prometheus."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from prometheus_client import Metric

from sniffd.core.errors import UserError
from sniffd.core.reasons import Reason
from sniffd.core.tick import LIMIT_LABEL, Tick
from sniffd.outputs.metrics import capture_up_metric, probes_metric, tick_metrics, warnings_metric

# A scrape would add these, and the dashboard finds its sensors by them.
_TARGET_LABELS = {"job": "sniffd", "instance": "replay"}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def parse_labels(arguments: Iterable[str]) -> dict[str, str]:
    labels = dict(_TARGET_LABELS)
    for argument in arguments:
        name, _, value = argument.partition("=")
        if not (re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]*", name) and value):
            raise UserError(
                f"--label {argument!r}: write it as NAME=VALUE, for example instance=pi:9802; "
                "NAME starts with a letter, and has only letters, digits and _"
            )
        if name == LIMIT_LABEL:
            raise UserError(f"--label {name}: the metrics use this label themselves; choose another name")
        labels[name] = value
    return labels


def write_openmetrics(ticks: Iterable[Tick], out: TextIO, labels: Mapping[str, str]) -> None:
    """The format wants each series whole and in order of time, so nothing is written until the end."""
    families: dict[str, dict[str, array[float]]] = defaultdict(dict)
    row_at: dict[int, int] = {}  # where a capture's clock steps back over the same ticks, the later wins
    for row, tick in enumerate(ticks):
        row_at[tick.time] = row
        for metric in _metrics(tick):
            family = families[_heading(metric)]
            for sample in metric.samples:
                values = family.setdefault(_series(sample.name, {**labels, **sample.labels}), array("d"))
                values.extend([math.nan] * (row - len(values)))  # it was absent meanwhile
                values.append(sample.value)
    rows = sorted(row_at.items())
    for heading, family in families.items():
        out.write(heading)
        for series, values in family.items():
            samples = ((values[row], time) for time, row in rows if row < len(values))
            out.write(
                "".join(f"{series} {value} {time}\n" for value, time in samples if not math.isnan(value))
            )
    out.write("# EOF\n")


def _metrics(tick: Tick) -> Iterator[Metric]:
    if not tick.lost:
        yield from tick_metrics(tick)
    yield capture_up_metric(Reason.NOT_LISTENING not in tick.warnings)
    yield warnings_metric(tick.warnings)
    yield probes_metric(tick.probes_total)


def _heading(metric: Metric) -> str:
    meaning = metric.documentation.translate(_ESCAPES)
    return f"# HELP {metric.name} {meaning}\n# TYPE {metric.name} {metric.type}\n"


def _series(name: str, labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{label}="{value.translate(_ESCAPES)}"' for label, value in labels.items())
    return f"{name}{{{pairs}}}"
