"""`sniffd fuse`: the broker, estimation and the outputs, each on a thread of its own, for many rooms."""

import threading
import time
from collections.abc import Collection, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path

from sniffd.daemon.outputs import http_workers, mqtt_workers
from sniffd.daemon.schedule import tick_times
from sniffd.daemon.supervisor import supervise
from sniffd.daemon.systemd import Heartbeat, systemd_workers
from sniffd.errors import UserError
from sniffd.fusion.keys import read_site_secret
from sniffd.fusion.messages import bursts_topic
from sniffd.fusion.metrics import RoomsCollector
from sniffd.fusion.room import SETTLE_SECONDS, FusedRoom
from sniffd.fusion.sniffer_state import ClockReading
from sniffd.mqtt.broker import Broker
from sniffd.mqtt.home_assistant import CountSource
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.web.routes import Response, Route, health_route, index_route, metrics_route, room_routes

_STALLED_SECONDS = 120


def serve_fused(settings: Settings) -> None:
    if not (room_files := settings.fusion.room_files()):
        raise UserError("no room is named; pass --rooms, or set fusion.rooms")
    secret = read_site_secret(settings.fusion)
    rooms = {
        name: FusedRoom(name, room_settings(settings, path), secret, lambda: broker.connected, _now)
        for name, path in room_files.items()
    }
    broker: Broker = Broker(
        settings.mqtt, {bursts_topic(name, "+"): room.receive for name, room in rooms.items()}
    )
    sources = [
        CountSource("room", name, room.settings.calibration is not None, room.status)
        for name, room in rooms.items()
    ]
    interval = settings.window.interval_seconds
    heartbeat = Heartbeat(interval + _STALLED_SECONDS)
    supervise(
        {
            **http_workers(settings, _routes(rooms, broker)),
            **mqtt_workers(settings, broker, sources),
            **systemd_workers(
                lambda: "; ".join(_problems(rooms.values())) or "counting", {"estimation": heartbeat}
            ),
            "estimation": partial(_estimate, rooms.values(), interval, heartbeat),
        }
    )


def room_settings(settings: Settings, path: Path | None) -> Settings:
    """The fuser's settings, with what the room's own file says about counting."""
    if path is None:
        return settings
    own = load_settings(path)
    length = own.window.model_dump(include={"length_seconds"}, exclude_unset=True)
    return settings.model_copy(
        update={
            "window": settings.window.model_copy(update=length),
            "filter": settings.filter.model_copy(update=own.filter.model_dump(exclude_unset=True)),
            "calibration": own.calibration or settings.calibration,
        }
    )


def _now() -> ClockReading:
    return ClockReading(time.monotonic(), time.time())


def _estimate(
    rooms: Collection[FusedRoom], interval_seconds: int, heartbeat: Heartbeat, stop: threading.Event
) -> None:
    for unix_time in tick_times(interval_seconds, stop, SETTLE_SECONDS):
        end = time.monotonic() - SETTLE_SECONDS
        # Every window is copied before any is counted, so that all end at the same moment.
        for room, count in [(room, room.prepare_tick(end, unix_time)) for room in rooms]:
            if count and not stop.is_set():
                room.store.publish(count)
            heartbeat.beat()


def _routes(rooms: Mapping[str, FusedRoom], broker: Broker) -> dict[str, Route]:
    routes: dict[str, Route] = {
        "/": index_route(rooms),
        "/metrics": metrics_route([RoomsCollector(rooms), broker]),
        "/healthz": health_route(lambda: "\n".join(_problems(rooms.values()))),
    }
    for name, room in rooms.items():
        own = room_routes(
            room.settings,
            room.status,
            room.store.recent_ticks,
            name=name,
            read_sniffers=room.sniffer_problems,
        )
        routes |= {f"/rooms/{name}{path}": route for path, route in own.items()}
        routes[f"/rooms/{name}"] = partial(
            Response, b"", status=HTTPStatus.MOVED_PERMANENTLY, headers=(("Location", f"{name}/"),)
        )
    return routes


def _problems(rooms: Collection[FusedRoom]) -> list[str]:
    return [f"{room.name}: {problem}" for room in rooms if (problem := room.status().problem)]
