import logging
import socket
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from sniffd.cli.logs import start_as_daemon
from sniffd.cli.options import Config, Listen
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings

if TYPE_CHECKING:
    from sniffd.daemon.sources import Source

log = logging.getLogger(__name__)

_SPEED = 30
_HOURS_BEHIND = 12
_JOINED = 0.6  # of the phones, where data frames are read
_BUILDING_SPEED = 1000  # it only has a window to fill
_PUBLIC_PORT = 9804


def demo(
    config: Config = None,
    listen: Listen = None,
    building: Annotated[
        bool, typer.Option("--building", help="Twelve rooms on three floors, with a term behind them.")
    ] = False,
) -> None:
    """Run the daemon on a simulated room or building; no adapter needed."""
    start_as_daemon()
    settings = load_settings(config, {"http.listen": listen})
    if building and not settings.public.listen:
        settings = settings.changed(public={"listen": _public_address()})

    from sniffd.cli.serve import serve
    from sniffd.daemon.site import Site

    # Simulated counts never go into history.file.
    with TemporaryDirectory(prefix="sniffd-demo-") as folder:
        source = partial(_building if building else _room, settings, Path(folder, "simulated.db"))
        serve(Site.unchangeable(settings, is_hub=building), source)


def _public_address() -> str:
    """On this machine only. If the usual port is taken, as by a second demo, any other will do."""
    try:
        probe = socket.create_server(("127.0.0.1", _PUBLIC_PORT))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return "{}:{}".format(*probe.getsockname())


def _room(settings: Settings, path: Path) -> "Source":
    from sniffd.calibration.setup import Setup
    from sniffd.daemon.sources.recording import recording_source
    from sniffd.history.file import open_history
    from sniffd.research.simulation.demo_room import filling_room
    from sniffd.research.simulation.demo_weeks import simulated_weeks

    # A hub counts in real time, so a room that feeds one starts now.
    hours_behind, speed = (0, 1) if settings.fusion.room else (_HOURS_BEHIND, _SPEED)
    pace = f"starts {hours_behind} hours ago, and runs at {speed} times real time until it has caught up"
    log.info("This room is simulated. It %s; Ctrl-C stops.", pace if hours_behind else "runs in real time")
    start = int(time.time()) - 3600 * hours_behind
    with open_history(path, write=True) as history:
        history.head_counts.note_setup(Setup.of(settings), [0])
        history.add(simulated_weeks(start, settings.room))
    frames = filling_room(start, _JOINED * settings.capture.data_frames)
    return recording_source(settings, "simulation", lambda: [[frames]], speed, path)


def _building(shared: Settings, path: Path) -> "Source":
    from sniffd.calibration.setup import Setup
    from sniffd.daemon.room import Room
    from sniffd.daemon.sources import Source
    from sniffd.daemon.sources.recording import recording_source
    from sniffd.history.file import open_history
    from sniffd.outputs.status import Reception
    from sniffd.research.simulation import demo_building

    log.info("This building is simulated. Its past term takes a moment to write; Ctrl-C stops.")
    start = int(time.time()) - 2 * shared.window.length_seconds

    def source(name: str, settings: Settings) -> Source:
        is_dead = name == demo_building.DEAD_ROOM
        end = start - is_dead * demo_building.DEAD_SECONDS
        with open_history(path, name, write=True) as history:
            history.describe_room(settings.room)
            history.head_counts.note_setup(Setup.of(settings), [0])
            term = demo_building.simulated_term(name, settings.room, start)
            history.add(tick for tick in term if tick.time < end)
            history.pack_days()
        if is_dead:
            silence = Reception("its sensor has fallen silent; check its power and its network")
            return Source([Room(settings, "simulation", lambda: silence, path, name)], {})
        frames = demo_building.visiting_phones(name, settings.room, start)
        return recording_source(settings, "simulation", lambda: [[frames]], _BUILDING_SPEED, path, name=name)

    sources = {
        name: source(name, own) for name, own in demo_building.building_settings(shared, start).items()
    }
    return Source(
        [room for each in sources.values() for room in each.rooms],
        {
            f"{job} of {name}": worker
            for name, each in sources.items()
            for job, worker in each.workers.items()
        },
    )
