"""The hub's Prometheus metrics of each sensor."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.registry import Collector

from sniffd.core.metrics import labelled_metric
from sniffd.hub.messages import Refusal
from sniffd.hub.registry import OTHER_NAMES
from sniffd.hub.sensor_state import PROBLEMS, SensorHealth
from sniffd.outputs.metrics import by_room

_BY_REASON = ("sniffer", "reason")
# metric: (field of SensorHealth, help)
_SENSOR_METRICS = {
    "sniffd_sniffer_up": ("up", "1 while the sensor's bursts are counted."),
    "sniffd_sniffer_clock_offset_seconds": ("clock_offset_seconds", "How far its clock leads the hub's."),
    "sniffd_sniffer_delay_seconds": ("delay_seconds", "How much slower its last message was than usual."),
    "sniffd_sniffer_last_message_timestamp_seconds": ("last_message_time", "When one was last accepted."),
    "sniffd_sniffer_restarts_total": ("restarts", "Times that the sensor has started anew."),
}


class SensorsCollector(Collector):
    def __init__(self, rooms: Mapping[str, Callable[[], Mapping[str, SensorHealth]]]) -> None:
        self._rooms = rooms

    def collect(self) -> list[Metric]:
        return by_room({name: _metrics(read_sensors()) for name, read_sensors in self._rooms.items()})


def _metrics(sensors: Mapping[str, SensorHealth]) -> Iterator[Metric]:
    received = {name: health.messages for name, health in sensors.items()}
    yield labelled_metric("sniffd_sniffer_messages_total", "Messages received.", ["sniffer"], received)
    refused = {(name, reason): sensors[name].dropped[reason] for name in sensors for reason in Refusal}
    yield labelled_metric("sniffd_sniffer_messages_dropped_total", "Messages refused.", _BY_REASON, refused)
    sensors = {name: health for name, health in sensors.items() if name != OTHER_NAMES}
    for metric, (field, meaning) in _SENSOR_METRICS.items():
        known = {name: value for name in sensors if (value := getattr(sensors[name], field)) is not None}
        yield labelled_metric(metric, meaning, ["sniffer"], known)
    versions = {(name, health.version): 1 for name, health in sensors.items() if health.version}
    meaning = "1 for each sensor that the hub expects, with its version of sniffd."
    yield labelled_metric("sniffd_sniffer_info", meaning, ("sniffer", "version"), versions)
    problems = {(name, reason): reason == sensors[name].problem for name in sensors for reason in PROBLEMS}
    meaning = "1 for what is wrong with the sensor now."
    yield labelled_metric("sniffd_sniffer_problem", meaning, _BY_REASON, problems)
