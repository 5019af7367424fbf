"""The Prometheus metrics of rooms."""

import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.core.metrics import labelled_metric
from sniffd.core.reasons import Reason
from sniffd.core.tick import LIMIT_LABEL, Tick
from sniffd.core.version import __version__
from sniffd.outputs.status import Status
from sniffd.outputs.totals import Total, floor_totals

_DEGRADED = "1 if a limit was passed and the estimate rests on less than was heard."
# metric: (field of Tick, help)
_TICK_GAUGES = {
    "devices": ("devices", "Estimated devices in range, less fixed equipment."),
    "devices_low": ("devices_low", "Low end of the range meant to hold the true devices 80% of the time."),
    "devices_high": ("devices_high", "High end of the range meant to hold the true devices 80% of the time."),
    "people": ("people", "Estimated people, by the site's calibration."),
    "people_low": ("people_low", "Low end of the likely range of people."),
    "people_high": ("people_high", "High end of the likely range of people."),
    "occupied": ("occupied", "1 while the room is in use."),
    "joined_devices": ("joined_devices", "Devices in range that sent data to an access point."),
    "access_point_stations": ("access_point_stations", "Stations that the access points in range claim."),
    "fixed_devices": ("fixed_devices", "Devices in range that never leave."),
    "window_addresses": ("addresses", "Distinct addresses in the window: what a naive counter reports."),
    "window_signatures": ("signatures", "Distinct signatures in the window."),
    "window_bursts": ("bursts", "Bursts in the window."),
    "window_frames": ("frames", "Probe requests in the window."),
    "window_listened_seconds": ("listened_seconds", "Time listened within the window."),
    "estimate_degraded": ("degraded", _DEGRADED),
}
# metric: (its value in a Status, or None to leave it out; help)
_STATUS_METRICS: dict[str, tuple[Callable[[Status], float | None], str]] = {
    "probe_requests_ignored_total": (
        lambda s: s.totals.ignored,
        "Probe requests from addresses in filter.ignore.",
    ),
    "data_frames_total": (lambda s: s.totals.data_frames, "Data frames from stations, before any filter."),
    "data_frames_dropped_total": (
        lambda s: s.totals.data_frames_lost,
        "Data frames and beacons that the kernel dropped.",
    ),
    "estimates_total": (lambda s: s.estimates.attempted, "Estimates attempted."),
    "estimate_failures_total": (lambda s: s.estimates.failed, "Estimates that failed."),
    "estimate_seconds_total": (lambda s: s.estimates.seconds, "Time spent estimating."),
    "last_frame_timestamp_seconds": (
        lambda s: s.last_frame_time or 0,
        "When the last probe request arrived, or 0.",
    ),
    "last_estimate_timestamp_seconds": (
        lambda s: s.estimates.last_time or 0,
        "When the last estimate succeeded, or 0.",
    ),
    "room_capacity_people": (lambda s: s.settings.room.capacity, "The room's capacity."),
    "room_open": (lambda s: s.settings.room.is_open(time.time()), "1 within the room's opening hours."),
    "history_up": (lambda s: s.history and not s.history.problem, "1 while the history can be saved."),
    "history_ticks_dropped_total": (
        lambda s: s.history and s.history.ticks_dropped,
        "Ticks not saved: too many were waiting, or the clock was wrong.",
    ),
    "head_counts": (lambda s: s.history and s.history.head_counts, "Head counts entered on the page."),
    "last_head_count_timestamp_seconds": (
        lambda s: s.last_head_count_time,
        "When the room was last counted.",
    ),
    "calibration_error_people": (
        lambda s: s.head_count_record and s.head_count_record.mean_error,
        "The mean error on the last ten head counts, each compared before it was fitted.",
    ),
    "calibration_drifted": (
        lambda s: s.head_count_record and s.head_count_record.drifted,
        "1 if five or more head counts were compared, and most of the last ten were out of range.",
    ),
}

# metric, for a floor and for the building: (its value in a Total, or None to leave it out; help)
_TOTAL_GAUGES: dict[str, tuple[Callable[[Total], float | None], str]] = {
    "devices": (lambda total: total.devices, "Estimated devices in the rooms that have a count."),
    "people": (lambda total: total.people, "Estimated people in those rooms, if all are calibrated."),
    "capacity_people": (lambda total: total.capacity, "The capacity of those rooms, if all have one."),
    "rooms_missing": (lambda total: len(total.missing), "Rooms that have no count, and are left out."),
}


class StatusCollector(Collector):
    def __init__(self, rooms: Sequence[Callable[[], Status]]) -> None:
        self._rooms = rooms

    def collect(self) -> list[Metric]:
        statuses = [read_status() for read_status in self._rooms]
        versions = {(__version__, platform.python_version()): 1}
        build = labelled_metric("sniffd_build_info", "Always 1.", ["version", "python_version"], versions)
        totals = _total_metrics(statuses) if any(status.name for status in statuses) else ()
        return [*by_room({status.name: _room_metrics(status) for status in statuses}), *totals, build]


def by_room(metrics: Mapping[str, Iterable[Metric]]) -> list[Metric]:
    """Labels each room's metrics with its name. A daemon's only room has no name, and gets no label."""
    if "" in metrics:
        return list(metrics[""])
    families: dict[str, Metric] = {}
    for room in metrics:
        for metric in metrics[room]:
            family = families.setdefault(metric.name, Metric(metric.name, metric.documentation, metric.type))
            for sample in metric.samples:
                family.add_sample(sample.name, {"room": room, **sample.labels}, sample.value)
    return list(families.values())


def tick_metrics(tick: Tick) -> Iterator[Metric]:
    for name, (field, meaning) in _TICK_GAUGES.items():
        if (value := getattr(tick, field)) is not None:
            yield GaugeMetricFamily(f"sniffd_{name}", meaning, float(value))
    meaning = "What sniffd_devices would be at this signal limit."
    yield labelled_metric("sniffd_devices_above", meaning, [LIMIT_LABEL], tick.devices_above)
    for kind, counts in (("probing", tick.probing_above), ("joined", tick.joined_above)):
        if counts:
            meaning = (
                f"The {kind} devices at this signal limit, with fixed equipment: what a calibration maps."
            )
            yield labelled_metric(f"sniffd_{kind}_devices_above", meaning, [LIMIT_LABEL], counts)


def _room_metrics(status: Status) -> Iterator[Metric]:
    if status.tick:
        yield from tick_metrics(status.tick)
    yield from _forecast_metrics(status)
    yield capture_up_metric(status.capture_up)
    yield warnings_metric(status.warnings)
    yield probes_metric(status.totals.probes)
    meaning = "Frames lost from a full buffer or window, or refused as damaged."
    yield labelled_metric("sniffd_frames_dropped_total", meaning, ["reason"], status.totals.dropped)
    if name := status.settings.room.name:
        yield labelled_metric("sniffd_room_info", "Always 1. It gives the room's name.", ["name"], {name: 1})
    for name, (read, meaning) in _STATUS_METRICS.items():
        if (value := read(status)) is not None:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield kind(f"sniffd_{name}", meaning, value)


def _total_metrics(statuses: Sequence[Status]) -> Iterator[Metric]:
    floors = floor_totals(statuses)
    for name, (read, meaning) in _TOTAL_GAUGES.items():
        if (of_building := read(Total(statuses))) is not None:
            yield GaugeMetricFamily(f"sniffd_building_{name}", meaning, of_building)
        if values := {floor: value for floor in floors if (value := read(floors[floor])) is not None}:
            yield labelled_metric(f"sniffd_floor_{name}", meaning, ["floor"], values)


def _forecast_metrics(status: Status) -> Iterator[Metric]:
    if status.forecast and (count := status.in_an_hour):
        unit = status.forecast.unit
        yield GaugeMetricFamily(f"sniffd_forecast_{unit}", f"Expected {unit} in an hour.", count.expected)
        for end, value in ("low", count.low), ("high", count.high):
            meaning = f"The {end} end of the 80% range of {unit} in an hour."
            yield GaugeMetricFamily(f"sniffd_forecast_{unit}_{end}", meaning, value)


def capture_up_metric(up: bool) -> Metric:
    return GaugeMetricFamily("sniffd_capture_up", "1 while capture is open and not deaf.", int(up))


def warnings_metric(warnings: Sequence[str]) -> Metric:
    meaning, applies = "1 for each reason to doubt the count.", {each: each in warnings for each in Reason}
    return labelled_metric("sniffd_estimate_warning", meaning, ["reason"], applies)


def probes_metric(probes: int) -> Metric:
    return CounterMetricFamily("sniffd_probe_requests", "Probe requests decoded, before any filter.", probes)
