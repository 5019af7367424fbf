"""The Prometheus metrics of one room."""

import platform
from collections.abc import Callable, Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd import __version__
from sniffd.tick import Snapshot, Status

# metric: (field of Snapshot, help)
_SNAPSHOT_GAUGES = {
    "devices": ("devices", "Estimated devices in range, less fixed equipment."),
    "devices_low": ("devices_low", "Low end of the range meant to hold the true devices 80% of the time."),
    "devices_high": ("devices_high", "High end of the range meant to hold the true devices 80% of the time."),
    "people": ("people", "Estimated people, by the site's calibration."),
    "people_low": ("people_low", "Low end of the likely range of people."),
    "people_high": ("people_high", "High end of the likely range of people."),
    "fixed_devices": ("fixed_devices", "Devices in range that never leave."),
    "window_addresses": ("addresses", "Distinct addresses in the window: what a naive counter reports."),
    "window_signatures": ("signatures", "Distinct signatures in the window."),
    "window_bursts": ("bursts", "Bursts in the window."),
    "window_frames": ("frames", "Probe requests in the window."),
    "window_listened_seconds": ("listened_seconds", "Time listened within the window."),
    "estimate_degraded": (
        "degraded",
        "1 if a limit was passed and the estimate rests on less than was heard.",
    ),
}


class StatusCollector(Collector):
    def __init__(self, read_status: Callable[[], Status]) -> None:
        self._read_status = read_status

    def collect(self) -> Iterator[Metric]:
        status = self._read_status()
        if status.snapshot:
            yield from snapshot_metrics(status.snapshot)
        yield from health_metrics(status)
        yield build_info()


def snapshot_metrics(snapshot: Snapshot) -> Iterator[Metric]:
    for name, (field, meaning) in _SNAPSHOT_GAUGES.items():
        if (value := getattr(snapshot, field)) is not None:
            yield GaugeMetricFamily(f"sniffd_{name}", meaning, float(value))
    above = GaugeMetricFamily(
        "sniffd_devices_above", "What sniffd_devices would be at this signal limit.", labels=["min_rssi_dbm"]
    )
    for limit, devices in snapshot.devices_above.items():
        above.add_metric([str(limit)], devices)
    yield above


def health_metrics(status: Status) -> Iterator[Metric]:
    yield capture_up_metric(status.capture_up)
    yield probes_metric(status.tally.probes)
    dropped = CounterMetricFamily("sniffd_frames_dropped", "Frames lost or refused.", labels=["reason"])
    for reason, frames in status.tally.dropped.items():
        dropped.add_metric([reason], frames)
    yield dropped
    for name, meaning, total in (
        ("probe_requests_ignored", "Probe requests from addresses in filter.ignore.", status.tally.ignored),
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


def probes_metric(probes: int) -> Metric:
    return CounterMetricFamily("sniffd_probe_requests", "Probe requests decoded, before any filter.", probes)


def build_info() -> Metric:
    info = GaugeMetricFamily("sniffd_build_info", "Always 1.", labels=["version", "python_version"])
    info.add_metric([__version__, platform.python_version()], 1)
    return info
