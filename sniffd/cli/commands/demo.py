import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sniffd.cli.logs import start_as_daemon
from sniffd.cli.options import Config, Listen
from sniffd.settings.loading import load_settings

log = logging.getLogger(__name__)

_SPEED = 30
_HOURS_BEHIND = 12
_JOINED = 0.6  # of the phones, where data frames are read


def demo(config: Config = None, listen: Listen = None) -> None:
    """Run the daemon on a simulated room; no adapter needed."""
    start_as_daemon()
    settings = load_settings(config, {"http.listen": listen})

    from sniffd.history.file import open_history
    from sniffd.serve import serve
    from sniffd.simulation.demo_room import filling_room
    from sniffd.simulation.demo_weeks import simulated_weeks
    from sniffd.sources.recording import recording_source

    log.info(
        "This room is simulated. It starts %d hours ago, and runs at %d times real time until it has caught "
        "up; Ctrl-C stops.",
        _HOURS_BEHIND,
        _SPEED,
    )
    start = int(time.time()) - 3600 * _HOURS_BEHIND
    # Simulated counts never go into history.file.
    with TemporaryDirectory(prefix="sniffd-demo-") as folder:
        with open_history(path := Path(folder, "simulated.db"), write=True) as history:
            history.add(simulated_weeks(start, settings.room))
        frames = filling_room(start, _JOINED * settings.capture.data_frames)
        serve(settings, recording_source(settings, "simulation", lambda: [[frames]], _SPEED, path))
