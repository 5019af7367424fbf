"""Reads the daemon's past counts from Prometheus, so that a site need not record frames."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from sniffd.calibration.device_counts import DeviceCounts, tick_of, time_span
from sniffd.calibration.head_counts import HeadCount, Sheet
from sniffd.calibration.prometheus_server import PrometheusServer
from sniffd.calibration.setup import Setup
from sniffd.calibration.sheet_fit import Evidence, observations_in
from sniffd.calibration.zone_check import MAX_SHIFT_SECONDS
from sniffd.core.errors import UserError
from sniffd.core.tick import LIMIT_LABEL
from sniffd.settings import Settings

_TOTAL, _PROBING, _JOINED = (
    "sniffd_devices_above",
    "sniffd_probing_devices_above",
    "sniffd_joined_devices_above",
)
_WARNING = "sniffd_estimate_warning"
_STEP_SECONDS = 30
_QUERY_SECONDS = 86_400  # Prometheus refuses more than 11,000 steps in one query
_MAX_CHOICES_SHOWN = 5


class _Series(NamedTuple):
    sensor: frozenset[tuple[str, str]]  # its labels, less the one below
    label: str  # the signal limit, or the reason of a warning
    samples: list[tuple[int, float]]


def evidence_from_prometheus(
    url: str, labels: Sequence[str], sheet: Sheet, settings: Settings, are_the_sites: bool
) -> Evidence:
    """`labels` are NAME=VALUE, and must leave the series of one sensor."""
    margin = MAX_SHIFT_SECONDS if sheet.without_zone else 0
    counted = read_device_counts(url, labels, sheet.counts, margin)
    setup = Setup.of(settings)
    setup = setup if are_the_sites else Setup(estimator=setup.estimator)
    return Evidence(
        observations_in(sheet, counted, _STEP_SECONDS), counted, setup, settings.filter.min_rssi_dbm
    )


def read_device_counts(
    url: str, labels: Sequence[str], counts: Sequence[HeadCount], margin: int = 0
) -> dict[int, DeviceCounts]:
    """From `margin` seconds before each day's head counts to as long after."""
    server, selector = PrometheusServer(url), _selector(_TOTAL, labels)
    spans = [(start - margin, end + margin) for start, end in _spans(counts)]

    def query(metric: str, condition: str = "", by: str = LIMIT_LABEL) -> list[_Series]:
        wanted = _selector(metric, labels) + condition
        return [series for span in spans for series in _query_range(server, wanted, *span, by)]

    found = query(_TOTAL)
    if not found:
        raise UserError(
            f"{server.url} holds no {selector} {time_span([count.time for count in counts])};\n"
            "check --label, and that Prometheus scrapes sniffd and keeps data for that long"
        )
    if len(sensors := {series.sensor for series in found}) > 1:
        choices = _choices([dict(sensor) for sensor in sensors])
        raise UserError(f"{server.url} holds {len(sensors)} sensors; choose one with --label:\n{choices}")
    probing, joined, warnings = _by_time(query(_PROBING)), _by_time(query(_JOINED)), defaultdict(set)
    for series in query(_WARNING, " == 1", by="reason"):
        for time, _ in series.samples:
            warnings[time].add(series.label)
    # Version 0.1.0 served only the total, which was then the count from probe requests.
    return {
        time: DeviceCounts(total, probing.get(time, total), joined.get(time), sorted(warnings[time]))
        for time, total in _by_time(found).items()
    }


def _by_time(found: Sequence[_Series]) -> dict[int, dict[int, float]]:
    devices_above: dict[int, dict[int, float]] = defaultdict(dict)
    for series in found:
        for time, devices in series.samples:
            if 0 <= devices < math.inf:
                devices_above[time][int(series.label)] = devices
    return dict(sorted(devices_above.items()))


def _selector(metric: str, labels: Sequence[str]) -> str:
    matchers = []
    for label in labels:
        name, equals, value = label.partition("=")
        if not (equals and re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", name)):
            raise UserError(f"--label {label}: write it as NAME=VALUE, for example instance=pi:9802")
        # PromQL reads every escape that JSON writes here.
        matchers.append(f"{name}={json.dumps(value, ensure_ascii=False)}")
    return f"{metric}{{{','.join(matchers)}}}" if matchers else metric


def _spans(counts: Sequence[HeadCount]) -> Iterator[tuple[int, int]]:
    """From the first to the last head count of each day."""
    ticks = (tick_of(count, _STEP_SECONDS) for count in counts)
    for _, group in groupby(ticks, lambda tick: tick // _QUERY_SECONDS):
        day = list(group)
        yield day[0], day[-1]


def _choices(sensors: Sequence[Mapping[str, str]]) -> str:
    """The labels that tell the sensors apart."""
    names = sorted({name for sensor in sensors for name in sensor})
    differing = [name for name in names if len({sensor.get(name) for sensor in sensors}) > 1]
    choices = sorted(" ".join(repr(f"{name}={one.get(name, '')}") for name in differing) for one in sensors)
    return ", or ".join(choices[:_MAX_CHOICES_SHOWN]) + (", ..." if choices[_MAX_CHOICES_SHOWN:] else "")


def _query_range(server: PrometheusServer, selector: str, start: int, end: int, by: str) -> list[_Series]:
    data = server.ask("query_range", query=selector, start=start, end=end, step=_STEP_SECONDS)
    try:
        return [
            _Series(
                frozenset(label for label in series["metric"].items() if label[0] != by),
                series["metric"][by],
                [(round(time), float(value)) for time, value in series["values"]],
            )
            for series in data["result"]
        ]
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{server.url} does not answer as Prometheus does; check its address") from None
