"""Starts every output of a room, for live capture, paced replay and the demo alike."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from prometheus_client.registry import Collector

from sniffd.daemon.status_store import StatusStore
from sniffd.daemon.supervisor import Worker
from sniffd.export.metrics import StatusCollector
from sniffd.mqtt.broker import Broker
from sniffd.mqtt.home_assistant import CountSource, HomeAssistant
from sniffd.settings import Settings
from sniffd.web.routes import Route, metrics_route, room_routes
from sniffd.web.server import HttpServer

log = logging.getLogger(__name__)


def output_workers(
    settings: Settings,
    store: StatusStore,
    collectors: Iterable[Collector] = (),
    *,
    broker: Broker | None = None,
    simulated: bool = False,
) -> dict[str, Worker]:
    """A caller that needs the broker itself passes it in, so that there is only one connection."""
    workers = {}
    if broker is None and settings.mqtt.host and settings.mqtt.home_assistant:
        broker = Broker(settings.mqtt)
    if broker:
        # Simulated counts stay out of the history of the real sniffer.
        name = settings.mqtt.name + ("-simulated" if simulated else "")
        source = CountSource("sniffer", name, settings.calibration is not None, store.status)
        workers = mqtt_workers(settings, broker, [source])
        collectors = [*collectors, broker]
    routes = {
        "/metrics": metrics_route([StatusCollector(store.status), *collectors]),
        **room_routes(settings, store.status, store.recent_ticks, simulated=simulated),
    }
    return {**http_workers(settings, routes), **workers}


def http_workers(settings: Settings, routes: Mapping[str, Route]) -> dict[str, Worker]:
    """Binds the port at once, so that a failure is reported before anything else starts."""
    server = HttpServer(settings.http, routes)
    log.info("the status page is at %s/", server.url)
    log.info("metrics are at %s/metrics", server.url)
    return {"http": server.serve}


def mqtt_workers(settings: Settings, broker: Broker, sources: Sequence[CountSource]) -> dict[str, Worker]:
    workers: dict[str, Worker] = {"broker": broker.serve}
    if settings.mqtt.home_assistant:
        workers["Home Assistant"] = HomeAssistant(broker, settings.mqtt.discovery_prefix, sources).serve
    return workers
