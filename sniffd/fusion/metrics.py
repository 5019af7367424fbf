"""The fuser's Prometheus metrics: the usual ones, labelled by room, and the health of each sniffer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from prometheus_client import Metric
from prometheus_client.registry import Collector

from sniffd.export.metrics import build_info, health_metrics, labelled_metric, tick_metrics
from sniffd.fusion.messages import Refusal
from sniffd.fusion.registry import OTHER_NAMES
from sniffd.fusion.room import FusedRoom
from sniffd.fusion.sniffer_state import PROBLEMS, SnifferHealth

_BY_REASON = ("sniffer", "reason")
# metric: (field of SnifferHealth, help)
_SNIFFER_METRICS = {
    "sniffd_sniffer_up": ("up", "1 while the sniffer's bursts are counted."),
    "sniffd_sniffer_clock_offset_seconds": ("clock_offset_seconds", "How far its clock leads the fuser's."),
    "sniffd_sniffer_delay_seconds": ("delay_seconds", "How much slower its last message was than usual."),
    "sniffd_sniffer_last_message_timestamp_seconds": ("last_message_time", "When one was last accepted."),
    "sniffd_sniffer_restarts_total": ("restarts", "Times that the sniffer has started anew."),
}


class RoomsCollector(Collector):
    def __init__(
        self, rooms: Mapping[str, FusedRoom], others: Mapping[str, Sequence[Collector]] = {}
    ) -> None:
        """`others` has further collectors of each room."""
        self._rooms, self._others = rooms, others

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for name, room in self._rooms.items():
            others = [metric for other in self._others.get(name, ()) for metric in other.collect()]
            for metric in (*_room_metrics(room), *others):
                family = families.setdefault(
                    metric.name, Metric(metric.name, metric.documentation, metric.type)
                )
                for sample in metric.samples:
                    family.add_sample(sample.name, {"room": name, **sample.labels}, sample.value)
        return [*families.values(), build_info()]


def _room_metrics(room: FusedRoom) -> Iterator[Metric]:
    status, sniffers = room.status(), room.sniffers()
    if status.tick:
        yield from tick_metrics(status.tick)
    yield from health_metrics(status)
    yield from _message_metrics(sniffers)
    yield from _sniffer_metrics({name: health for name, health in sniffers.items() if name != OTHER_NAMES})


def _message_metrics(sniffers: Mapping[str, SnifferHealth]) -> Iterator[Metric]:
    received = {name: health.messages for name, health in sniffers.items()}
    yield labelled_metric("sniffd_sniffer_messages_total", "Messages received.", ["sniffer"], received)
    refused = {(name, reason): sniffers[name].dropped[reason] for name in sniffers for reason in Refusal}
    yield labelled_metric("sniffd_sniffer_messages_dropped_total", "Messages refused.", _BY_REASON, refused)


def _sniffer_metrics(sniffers: Mapping[str, SnifferHealth]) -> Iterator[Metric]:
    for metric, (field, meaning) in _SNIFFER_METRICS.items():
        known = {name: value for name in sniffers if (value := getattr(sniffers[name], field)) is not None}
        yield labelled_metric(metric, meaning, ["sniffer"], known)
    problems = {(name, reason): reason == sniffers[name].problem for name in sniffers for reason in PROBLEMS}
    meaning = "1 for what is wrong with the sniffer now."
    yield labelled_metric("sniffd_sniffer_problem", meaning, _BY_REASON, problems)
