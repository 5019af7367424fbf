"""Starts every output of a room, for live capture, paced replay and the demo alike."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from prometheus_client.registry import Collector

from sniffd.daemon.status_store import StatusStore
from sniffd.daemon.supervisor import Worker
from sniffd.export.metrics import RoomSettingsCollector, StatusCollector
from sniffd.mqtt.broker import Broker
from sniffd.mqtt.home_assistant import CountSource, HomeAssistant
from sniffd.settings import Settings
from sniffd.web.messages import Route
from sniffd.web.room import Room, Source
from sniffd.web.routes import metrics_route, room_routes
from sniffd.web.server import HttpServer

log = logging.getLogger(__name__)


def output_workers(
    settings: Settings,
    store: StatusStore,
    collectors: Iterable[Collector] = (),
    *,
    broker: Broker | None = None,
    source: Source = "radio",
    history: Path | None = None,
    read_adapters: Callable[[], Sequence[str | None]] = list,
) -> dict[str, Worker]:
    """A caller that needs the broker itself passes it in, so that there is only one connection."""
    room = Room(settings, store.status, store.recent_ticks, source, read_adapters=read_adapters)
    room, workers = with_history(room, store, history)
    if broker is None and settings.mqtt.host and settings.mqtt.home_assistant:
        broker = Broker(settings.mqtt)
    if broker:
        # Simulated counts stay out of the history of the real sniffer.
        name = settings.mqtt.name + ("-simulated" if source == "simulation" else "")
        workers |= mqtt_workers(settings, broker, [count_source("sniffer", name, room)])
        collectors = [*collectors, broker]
    metrics = metrics_route([StatusCollector(store.status), *room_collectors(room), *collectors])
    return {**http_workers(settings, {"/metrics": metrics, **room_routes(room)}), **workers}


def with_history(room: Room, store: StatusStore, path: Path | None) -> tuple[Room, dict[str, Worker]]:
    """The room with its history, if it has one, and the worker that saves it."""
    if path is None:
        return room, {}

    from sniffd.daemon.history import RoomHistory  # only this needs the fit, and scipy's optimizer

    history = RoomHistory(path, room.settings, store, live=room.source in ("radio", "sniffers"))
    room = replace(room, recorder=history.recorder, head_counts=history.head_counts)
    return room, {f"history {room.fused_name}".strip(): history.serve}


def room_collectors(room: Room) -> list[Collector]:
    return [RoomSettingsCollector(room.settings.room), *filter(None, (room.recorder, room.head_counts))]


def count_source(kind: Literal["sniffer", "room"], name: str, room: Room) -> CountSource:
    def is_calibrated() -> bool:
        fitted = room.head_counts is not None and room.head_counts.verdict.mean_error is not None
        return fitted or room.settings.calibration is not None

    return CountSource(kind, name, is_calibrated, room.read_status)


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
