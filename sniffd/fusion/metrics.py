"""The fuser's Prometheus metrics: a sniffer's own for each room, and the health of the room's sniffers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from sniffd.export.metrics import build_info, health_metrics, snapshot_metrics
from sniffd.fusion.messages import Refusal
from sniffd.fusion.registry import OTHERS
from sniffd.fusion.sniffer_state import PROBLEMS, SnifferHealth
from sniffd.tick import Status

# metric: (field of SnifferHealth, help)
_SNIFFER_METRICS = {
    "sniffd_sniffer_up": ("up", "1 while the sniffer's bursts are counted."),
    "sniffd_sniffer_clock_offset_seconds": ("clock_offset_seconds", "How far its clock leads the fuser's."),
    "sniffd_sniffer_delay_seconds": ("delay_seconds", "How much slower its last message was than usual."),
    "sniffd_sniffer_last_message_timestamp_seconds": ("last_message_time", "When one was last accepted."),
    "sniffd_sniffer_restarts_total": ("restarts", "Times that the sniffer has started anew."),
}


class Room(Protocol):
    def status(self) -> Status: ...
    def sniffers(self) -> Mapping[str, SnifferHealth]: ...


class RoomsCollector(Collector):
    def __init__(self, rooms: Mapping[str, Room]) -> None:
        self._rooms = rooms

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for name, room in self._rooms.items():
            for metric in _room_metrics(room):
                family = families.setdefault(
                    metric.name, Metric(metric.name, metric.documentation, metric.type)
                )
                for sample in metric.samples:
                    family.add_sample(sample.name, {"room": name, **sample.labels}, sample.value)
        return [*families.values(), build_info()]


def _room_metrics(room: Room) -> Iterator[Metric]:
    status, sniffers = room.status(), room.sniffers()
    if status.snapshot:
        yield from snapshot_metrics(status.snapshot)
    yield from health_metrics(status)
    yield from _message_metrics(sniffers)
    yield from _sniffer_metrics({name: health for name, health in sniffers.items() if name != OTHERS})


def _message_metrics(sniffers: Mapping[str, SnifferHealth]) -> Iterator[Metric]:
    messages = CounterMetricFamily("sniffd_sniffer_messages_total", "Messages received.", labels=["sniffer"])
    dropped = CounterMetricFamily(
        "sniffd_sniffer_messages_dropped_total", "Messages refused.", labels=["sniffer", "reason"]
    )
    for name, health in sniffers.items():
        messages.add_metric([name], health.messages)
        for reason in Refusal:
            dropped.add_metric([name, reason], health.dropped[reason])
    yield from (messages, dropped)


def _sniffer_metrics(sniffers: Mapping[str, SnifferHealth]) -> Iterator[Metric]:
    for metric, (field, meaning) in _SNIFFER_METRICS.items():
        kind = CounterMetricFamily if metric.endswith("_total") else GaugeMetricFamily
        family = kind(metric, meaning, labels=["sniffer"])
        for name, health in sniffers.items():
            if (value := getattr(health, field)) is not None:
                family.add_metric([name], value)
        yield family
    problems = GaugeMetricFamily(
        "sniffd_sniffer_problem", "1 for what is wrong with the sniffer now.", labels=["sniffer", "reason"]
    )
    for name, health in sniffers.items():
        for reason in PROBLEMS:
            problems.add_metric([name, reason], reason == health.problem)
    yield problems
