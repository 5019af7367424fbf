"""Serves one room or many: starts the source's threads and every output."""

import logging
from collections.abc import Callable, Mapping
from functools import partial

from sniffd.cli.light_import import import_dbscan
from sniffd.core.allocator import free_large_blocks_at_once
from sniffd.core.errors import UserError
from sniffd.daemon.backup.control import answering_commands
from sniffd.daemon.chores import Chore, run_chores
from sniffd.daemon.notifying import notifying_chore
from sniffd.daemon.room.saving import history_chores
from sniffd.daemon.room_names import RoomNames
from sniffd.daemon.site import Site
from sniffd.daemon.sources import Source
from sniffd.daemon.supervisor import Worker, supervise
from sniffd.daemon.systemd import systemd_chores
from sniffd.outputs.metrics import StatusCollector
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.mqtt.buttons import Actions
from sniffd.outputs.mqtt.home_assistant import HomeAssistant
from sniffd.outputs.status import problems_of
from sniffd.web.public.routes import public_server
from sniffd.web.server import HttpServer
from sniffd.web.staff.health import Finding
from sniffd.web.staff.heavy_work import wait_for_turn
from sniffd.web.staff.joining import follow_restored_hub
from sniffd.web.staff.routes import MqttWarnings, staff_routes

log = logging.getLogger(__name__)


def serve(site: Site, make_source: Callable[[], Source]) -> None:
    """Runs until a signal arrives, or raises an error if a thread fails."""
    import_dbscan()
    free_large_blocks_at_once()
    with answering_commands(site):
        while _serve_until_restart(site, make_source()):
            log.info("starting again, with the changed settings")
            site.finish_restart()


def _serve_until_restart(site: Site, source: Source) -> bool:
    settings, mqtt = site.settings, site.settings.mqtt
    rooms = site.rooms = source.rooms
    readers = [room.status for room in rooms]
    collectors = [StatusCollector(readers), *source.collectors]
    workers: dict[str, Worker] = {}
    chores = [*source.chores, notifying_chore(site, wait_for_turn)]
    if stored := [room for room in rooms if room.store.path]:
        chores += history_chores(stored)

    site.broker, site.home_assistant = source.broker, None
    brokers = {"broker": source.broker} if source.broker else {}
    connection = settings.home_assistant if settings.home_assistant.host else mqtt
    mqtt_warnings: MqttWarnings = dict
    if connection.host and mqtt.home_assistant and rooms:
        if not (broker := source.broker if connection is mqtt else None):
            broker = brokers["Home Assistant's broker"] = Broker(connection)
        actions = [Actions(room.equipment.learn, room.equipment.undo) for room in rooms]
        site.home_assistant = HomeAssistant(broker, mqtt, readers, actions, site.folder, connection)
        chores.append(Chore(1, [site.home_assistant.publish]))
        mqtt_warnings = site.home_assistant.warnings
    workers |= {name: broker.serve for name, broker in brokers.items()}
    collectors += list(brokers.values())[:1]  # its metrics have no label that would tell two apart
    if settings.fusion.hub:
        chores.append(Chore(15, [partial(follow_restored_hub, site)]))

    routes = staff_routes(rooms, collectors, site, partial(_check_machine, site), mqtt_warnings)
    server = HttpServer(settings.http, routes, state_folder=site.folder)
    workers["http"] = server.serve_until
    names = RoomNames(site.folder, rooms)
    if public := _public_server(site, names.ids):
        chores.append(Chore(1, [names.note]))
        workers["public http"] = public.serve_until
        log.info("the visitors' page is at %s/, and a door display at %s/display", public.url, public.url)
    log.info("the status page is at %s/", server.url)
    log.info("metrics are at %s/metrics", server.url)
    if server.open_to_all:
        log.warning("anyone on the network can see when the room is empty; set http.token_file")

    def describe() -> str:
        # The count is left out, because every local user can read the status of a unit.
        problems = "; ".join(problems_of(room.status() for room in rooms))
        return problems or ("counting" if rooms else "no room yet; add one on the page")

    chores += systemd_chores(describe, source.heartbeats, site.restarting)
    workers |= {**source.workers, "chores": partial(run_chores, chores)}
    return supervise(workers, ["chores", *source.slow_to_stop], site.restarting)


def _check_machine(site: Site) -> list[Finding]:
    from sniffd.cli.doctor.on_page import check_machine  # it loads pyroute2, which not every daemon needs

    return [] if site.is_hub else check_machine(site.settings)


def _public_server(site: Site, ids: Mapping[str, str]) -> HttpServer | None:
    """A port that the page has chosen must not keep the daemon, and so that page, from starting."""
    site.public_problem = None
    try:
        return public_server(site.settings.public, [room.status for room in site.rooms], ids)
    except UserError as error:
        if "public.listen" in site.fixed() or site.folder is None:
            raise
        log.warning("the visitors' page is off: %s", error)
        site.public_problem = str(error).partition("; ")[0]
        return None
