"""`sniffd run`: capture, estimation and the outputs, each on a thread of its own."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client.registry import Collector

from sniffd.counting.bursts import Burst
from sniffd.counting.tokens import Pseudonyms
from sniffd.daemon.capture_loop import Listener
from sniffd.daemon.live_pipeline import Sensor, tick_labels
from sniffd.daemon.outputs import output_workers
from sniffd.daemon.status_store import Board
from sniffd.daemon.supervisor import Worker, supervise
from sniffd.daemon.systemd import Pulse, status_line, systemd_workers
from sniffd.mqtt.broker import Broker
from sniffd.pipeline import Pipeline
from sniffd.radio.channel_allocation import Shares
from sniffd.radio.health import RadioHealth
from sniffd.radio.privileges import require_privileges
from sniffd.radio.protocol import Radio
from sniffd.radio.unmanaged import UnmanagedRadio
from sniffd.settings import Settings
from sniffd.settings.capture import CaptureSettings

_SLOWEST_ESTIMATE_SECONDS = 30


@dataclass(frozen=True)
class Sharing:
    """What a sniffer adds to the daemon when it shares its bursts with others."""

    pseudonyms: Pseudonyms | None = None
    on_bursts: Callable[[Sequence[Burst]], None] | None = None
    workers: Callable[[Board], Mapping[str, Worker]] = lambda _: {}
    collectors: Sequence[Collector] = ()
    broker: Broker | None = None


def serve_live(settings: Settings, sharing: Sharing) -> None:
    capture, interval = settings.capture, settings.window.interval_seconds
    health = RadioHealth(len(capture.wanted), capture.frequencies_mhz if capture.manage else ())
    radios = _radios(capture, health)
    require_privileges(capture.manage)
    board = Board(interval)
    sensor = Sensor(Pipeline(settings, board.tally, 1, sharing.pseudonyms, sharing.on_bursts), board)
    listeners = {
        f"capture {number + 1}": Listener(number, radio, sensor, health)
        for number, radio in enumerate(radios)
    }
    estimating = Pulse(board.stale_after_seconds + _SLOWEST_ESTIMATE_SECONDS)

    def estimate(stop: threading.Event) -> None:
        for label in tick_labels(interval, stop):
            sensor.estimate(label, estimating.beat)

    pulses = {name: listener.pulse for name, listener in listeners.items()} | {"estimation": estimating}
    workers = {
        **output_workers(settings, board, [health, *sharing.collectors], broker=sharing.broker),
        **sharing.workers(board),
        **{name: listener.run for name, listener in listeners.items()},
        "estimation": estimate,
        **systemd_workers(lambda: status_line(board.status()), pulses),
    }
    supervise(workers, cleaning_up=listeners if capture.manage else ())


def _radios(capture: CaptureSettings, health: RadioHealth) -> Sequence[Radio]:
    if not capture.manage:
        return [UnmanagedRadio(name) for name in capture.unmanaged_interfaces()]

    from sniffd.radio.managed import ManagedRadio  # only this needs pyroute2

    shares = Shares()
    return [
        ManagedRadio(number, wanted, capture.frequencies_mhz, shares, health)
        for number, wanted in enumerate(capture.wanted)
    ]
