"""Where frames come from: a radio, a recording or a broker. Each feeds rooms, and gives them their clock."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from prometheus_client.registry import Collector

from sniffd.daemon.chores import Chore
from sniffd.daemon.room import Room
from sniffd.daemon.supervisor import Worker
from sniffd.daemon.systemd import Heartbeat
from sniffd.outputs.mqtt.broker import Broker


@dataclass(frozen=True)
class Source:
    """What `serve` needs of a source. Nothing runs until then."""

    rooms: Sequence[Room]
    workers: Mapping[str, Worker]
    heartbeats: Mapping[str, Heartbeat] = field(default_factory=dict)
    chores: Sequence[Chore] = ()
    collectors: Sequence[Collector] = ()
    broker: Broker | None = None  # the outputs share its connection
    slow_to_stop: Collection[str] = ()  # the names of workers
