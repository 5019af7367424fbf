"""`sniffd fuse`: the broker, estimation and the outputs, each on a thread of its own, for many rooms."""

import threading
import time
from collections.abc import Collection, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path

from sniffd.daemon.outputs import http_workers, mqtt_workers
from sniffd.daemon.supervisor import supervise
from sniffd.daemon.systemd import Pulse, systemd_workers
from sniffd.errors import UserError
from sniffd.fusion.keys import read_site_secret
from sniffd.fusion.messages import bursts_topic
from sniffd.fusion.metrics import RoomsCollector
from sniffd.fusion.room import SETTLE_SECONDS, FusedRoom
from sniffd.fusion.sniffer_state import Moment
from sniffd.mqtt.broker import Broker
from sniffd.mqtt.home_assistant import Counter
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.web.routes import Response, Route, index_route, metrics_route, room_routes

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
    counters = [
        Counter("room", name, room.settings.calibration is not None, room.status)
        for name, room in rooms.items()
    ]
    interval = settings.window.interval_seconds
    pulse = Pulse(interval + _STALLED_SECONDS)
    supervise(
        {
            **http_workers(settings, _routes(rooms, broker)),
            **mqtt_workers(settings, broker, counters),
            **systemd_workers(
                lambda: "; ".join(_problems(rooms.values())) or "counting", {"estimation": pulse}
            ),
            "estimation": partial(_estimate, rooms.values(), interval, pulse),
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


def _now() -> Moment:
    return Moment(time.monotonic(), time.time())


def _estimate(
    rooms: Collection[FusedRoom], interval_seconds: int, pulse: Pulse, stop: threading.Event
) -> None:
    # The margin keeps a wait that ends a hair early from giving the same tick twice.
    while not stop.wait((SETTLE_SECONDS - time.time() - 0.01) % interval_seconds + 0.01):
        now = _now()
        label = round((now.unix - SETTLE_SECONDS) / interval_seconds) * interval_seconds
        # Every window is copied before any is counted, so that all end at the same moment.
        for room, count in [(room, room.tick(now.monotonic - SETTLE_SECONDS, label)) for room in rooms]:
            if count and not stop.is_set():
                room.board.publish(count)
            pulse.beat()


def _routes(rooms: Mapping[str, FusedRoom], broker: Broker) -> dict[str, Route]:
    routes: dict[str, Route] = {
        "/": index_route(rooms),
        "/metrics": metrics_route([RoomsCollector(rooms), broker]),
        "/healthz": partial(_health, rooms.values()),
    }
    for name, room in rooms.items():
        own = room_routes(
            room.settings, room.status, room.board.history, name=name, read_sniffers=room.sniffer_problems
        )
        routes |= {f"/rooms/{name}{path}": route for path, route in own.items()}
        routes[f"/rooms/{name}"] = partial(
            Response, b"", status=HTTPStatus.MOVED_PERMANENTLY, headers=(("Location", f"{name}/"),)
        )
    return routes


def _problems(rooms: Collection[FusedRoom]) -> list[str]:
    return [f"{room.name}: {problem}" for room in rooms if (problem := room.status().problem)]


def _health(rooms: Collection[FusedRoom]) -> Response:
    lines = "".join(f"{problem}\n" for problem in _problems(rooms))
    return Response(lines.encode(), status=HTTPStatus.SERVICE_UNAVAILABLE) if lines else Response(b"ok\n")
