"""`sniffd run`: capture, estimation and the outputs, each on a thread of its own."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client.registry import Collector

from sniffd.counting.bursts import Burst
from sniffd.counting.tokens import Tokenizer
from sniffd.daemon.capture_loop import CaptureLoop
from sniffd.daemon.live_pipeline import LivePipeline
from sniffd.daemon.outputs import output_workers
from sniffd.daemon.schedule import tick_times
from sniffd.daemon.status_store import StatusStore
from sniffd.daemon.supervisor import Worker, supervise
from sniffd.daemon.systemd import Heartbeat, systemd_workers
from sniffd.mqtt.broker import Broker
from sniffd.pipeline import Pipeline
from sniffd.radio.base import Radio
from sniffd.radio.channel_allocation import ChannelAllocator
from sniffd.radio.health import RadioHealth
from sniffd.radio.privileges import require_privileges
from sniffd.radio.survey import Survey
from sniffd.settings import Settings
from sniffd.settings.capture import CaptureSettings

_SLOWEST_ESTIMATE_SECONDS = 30


@dataclass(frozen=True)
class Sharing:
    """What fusion adds to the daemon, on a sniffer that sends its bursts to a fuser."""

    tokenizer: Tokenizer | None = None
    on_bursts: Callable[[Sequence[Burst]], None] | None = None
    workers: Callable[[StatusStore], Mapping[str, Worker]] = lambda _: {}
    collectors: Sequence[Collector] = ()
    broker: Broker | None = None


def serve_live(settings: Settings, sharing: Sharing) -> None:
    capture, interval = settings.capture, settings.window.interval_seconds
    health = RadioHealth(len(capture.wanted), capture.frequencies_mhz if capture.manage else ())
    radios = _radios(capture, health)
    require_privileges(capture.manage)
    store = StatusStore(interval, lambda: health.problem)
    pipeline = LivePipeline(Pipeline(settings, store.totals, 1, sharing.tokenizer, sharing.on_bursts), store)
    loops = {
        f"capture {number + 1}": CaptureLoop(number, radio, pipeline, health, capture.data_frames)
        for number, radio in enumerate(radios)
    }
    estimating = Heartbeat(store.stale_after_seconds + _SLOWEST_ESTIMATE_SECONDS)

    def estimate(stop: threading.Event) -> None:
        for unix_time in tick_times(interval, stop):
            pipeline.estimate(unix_time, any(health.problems), estimating.beat)

    heartbeats = {name: loop.heartbeat for name, loop in loops.items()} | {"estimation": estimating}
    workers = {
        **output_workers(
            settings,
            store,
            [health, *sharing.collectors],
            broker=sharing.broker,
            history=settings.history.file,
            read_adapters=lambda: health.problems,
        ),
        **sharing.workers(store),
        **{name: loop.run for name, loop in loops.items()},
        "estimation": estimate,
        # The count is left out, because every local user can read the status of a unit.
        **systemd_workers(lambda: store.status().problem or "counting", heartbeats),
    }
    supervise(workers, cleaning_up=loops if capture.manage else ())


def _radios(capture: CaptureSettings, health: RadioHealth) -> Sequence[Radio]:
    if not capture.manage:
        return [Radio(name) for name in capture.unmanaged_interfaces()]

    from sniffd.radio.managed import ManagedRadio  # only this needs pyroute2

    allocator = ChannelAllocator()
    return [
        ManagedRadio(
            number,
            wanted,
            capture.frequencies_mhz,
            allocator,
            health,
            Survey() if capture.follow_access_points else None,
        )
        for number, wanted in enumerate(capture.wanted)
    ]
