"""The Prometheus metrics of one room."""

import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd import __version__
from sniffd.reasons import Reason
from sniffd.settings.room import RoomSettings
from sniffd.tick import LIMIT_LABEL, Status, Tick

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


class StatusCollector(Collector):
    def __init__(self, read_status: Callable[[], Status]) -> None:
        self._read_status = read_status

    def collect(self) -> Iterator[Metric]:
        status = self._read_status()
        if status.tick:
            yield from tick_metrics(status.tick)
        yield from health_metrics(status)
        yield build_info()


class RoomSettingsCollector(Collector):
    """Each is absent unless its setting is given."""

    def __init__(self, room: RoomSettings) -> None:
        self._room = room

    def collect(self) -> Iterator[Metric]:
        if name := self._room.name:
            yield labelled_metric("sniffd_room_info", "Always 1.", ["name"], {name: 1})
        if capacity := self._room.capacity:
            yield GaugeMetricFamily("sniffd_room_capacity_people", "The room's capacity.", capacity)
        if (is_open := self._room.is_open(time.time())) is not None:
            yield GaugeMetricFamily("sniffd_room_open", "1 within the room's opening hours.", is_open)


def labelled_metric(name: str, meaning: str, labels: Sequence[str], values: Mapping[Any, float]) -> Metric:
    """A counter if the name ends in _total, or else a gauge. With several labels, each key is a tuple."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = kind(name, meaning, labels=labels)
    for key, value in values.items():
        metric.add_metric([str(part) for part in (key if len(labels) > 1 else [key])], value)
    return metric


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


def health_metrics(status: Status) -> Iterator[Metric]:
    yield capture_up_metric(status.capture_up)
    yield warnings_metric(status.warnings)
    yield probes_metric(status.totals.probes)
    dropped = status.totals.dropped
    yield labelled_metric("sniffd_frames_dropped_total", "Frames lost or refused.", ["reason"], dropped)
    for name, meaning, total in (
        ("probe_requests_ignored", "Probe requests from addresses in filter.ignore.", status.totals.ignored),
        ("data_frames", "Data frames from stations, before any filter.", status.totals.data_frames),
        (
            "data_frames_dropped",
            "Data frames and beacons that the kernel dropped.",
            status.totals.data_frames_lost,
        ),
        ("estimates", "Estimates attempted.", status.estimates),
        ("estimate_failures", "Estimates that failed.", status.estimate_failures),
        ("estimate_seconds", "Time spent estimating.", status.estimate_seconds),
    ):
        yield CounterMetricFamily(f"sniffd_{name}", meaning, total)
    for name, meaning, moment in (
        ("frame", "When the last probe request arrived, or 0.", status.last_frame_time),
        ("estimate", "When the last estimate succeeded, or 0.", status.last_estimate_time),
    ):
        yield GaugeMetricFamily(f"sniffd_last_{name}_timestamp_seconds", meaning, moment or 0)


def capture_up_metric(up: bool) -> Metric:
    return GaugeMetricFamily("sniffd_capture_up", "1 while capture is open and not deaf.", int(up))


def warnings_metric(warnings: Sequence[str]) -> Metric:
    meaning, applies = "1 for each reason to doubt the count.", {each: each in warnings for each in Reason}
    return labelled_metric("sniffd_estimate_warning", meaning, ["reason"], applies)


def probes_metric(probes: int) -> Metric:
    return CounterMetricFamily("sniffd_probe_requests", "Probe requests decoded, before any filter.", probes)


def build_info() -> Metric:
    versions = __version__, platform.python_version()
    return labelled_metric("sniffd_build_info", "Always 1.", ["version", "python_version"], {versions: 1})
