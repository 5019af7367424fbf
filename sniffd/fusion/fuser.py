"""`sniffd fuse`: the broker, estimation and the outputs, each on a thread of its own, for many rooms."""

import threading
import time
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from sniffd.daemon.outputs import count_source, http_workers, mqtt_workers, room_collectors, with_history
from sniffd.daemon.schedule import tick_times
from sniffd.daemon.supervisor import Worker, supervise
from sniffd.daemon.systemd import Heartbeat, systemd_workers
from sniffd.errors import UserError
from sniffd.fusion.keys import read_site_secret
from sniffd.fusion.messages import bursts_topic
from sniffd.fusion.metrics import RoomsCollector
from sniffd.fusion.room import SETTLE_SECONDS, FusedRoom
from sniffd.fusion.roster import roster_topic
from sniffd.fusion.sniffer_state import ClockReading
from sniffd.mqtt.broker import Broker
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings
from sniffd.web.messages import Route
from sniffd.web.room import Room
from sniffd.web.routes import health_route, metrics_route, overview_routes

_STALLED_SECONDS = 120


def serve_fused(settings: Settings) -> None:
    if not (room_files := settings.fusion.room_files()):
        raise UserError("no room is named; pass --rooms, or set fusion.rooms")
    if len(room_files) > 1:  # the rooms share the fuser's settings, but cannot share a name
        settings = settings.model_copy(update={"room": settings.room.model_copy(update={"name": None})})
    secret = read_site_secret(settings.fusion)
    rooms = {
        name: FusedRoom(name, room_settings(settings, path), secret, lambda: broker.connected, _now)
        for name, path in room_files.items()
    }
    broker: Broker = Broker(
        settings.mqtt,
        {bursts_topic(name, "+"): room.receive for name, room in rooms.items()}
        | {roster_topic(name, "+"): room.receive_roster for name, room in rooms.items()},
    )
    shown, history_workers = _shown_rooms(rooms, settings.history.file)
    sources = [count_source("room", name, room) for name, room in shown.items()]
    interval = settings.window.interval_seconds
    heartbeat = Heartbeat(interval + _STALLED_SECONDS)
    supervise(
        {
            **http_workers(settings, _routes(rooms, shown, broker)),
            **history_workers,
            **mqtt_workers(settings, broker, sources),
            **systemd_workers(
                lambda: "; ".join(_problems(rooms.values())) or "counting", {"estimation": heartbeat}
            ),
            "estimation": partial(_estimate, rooms.values(), interval, heartbeat),
        }
    )


def room_settings(settings: Settings, path: Path | None) -> Settings:
    """The fuser's settings, with what the room's own file says about counting and the room."""
    if path is None:
        return settings
    own = load_settings(path)
    length = own.window.model_dump(include={"length_seconds"}, exclude_unset=True)
    return settings.model_copy(
        update={
            "window": settings.window.model_copy(update=length),
            "filter": settings.filter.model_copy(update=own.filter.model_dump(exclude_unset=True)),
            "room": settings.room.model_copy(update=own.room.model_dump(exclude_unset=True)),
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


def _shown_rooms(
    rooms: Mapping[str, FusedRoom], history: Path | None
) -> tuple[dict[str, Room], dict[str, Worker]]:
    """Each room has a history of its own: history.db becomes history-lab.db."""
    shown: dict[str, Room] = {}
    workers: dict[str, Worker] = {}
    for name, room in rooms.items():
        view = Room(
            room.settings, room.status, room.store.recent_ticks, "sniffers", name, room.sniffer_problems
        )
        path = history and history.parent / f"{history.stem}-{name}{history.suffix}"
        shown[name], worker = with_history(view, room.store, path)
        workers |= worker
    return shown, workers


def _routes(rooms: Mapping[str, FusedRoom], shown: Mapping[str, Room], broker: Broker) -> dict[str, Route]:
    others = {name: room_collectors(room) for name, room in shown.items()}
    return {
        **overview_routes(shown),
        "/metrics": metrics_route([RoomsCollector(rooms, others), broker]),
        "/healthz": health_route(lambda: "\n".join(_problems(rooms.values()))),
    }


def _problems(rooms: Collection[FusedRoom]) -> list[str]:
    return [f"{room.name}: {problem}" for room in rooms if (problem := room.status().problem)]
