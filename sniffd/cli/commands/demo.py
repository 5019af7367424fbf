import logging
import time

from sniffd.cli.logs import log_in_background
from sniffd.cli.options import Config, Listen
from sniffd.daemon.supervisor import exit_quietly_on_signals
from sniffd.settings.loading import load_settings

log = logging.getLogger(__name__)

_SPEED = 30


def demo(config: Config = None, listen: Listen = None) -> None:
    """Run the daemon on a simulated room; no adapter needed."""
    exit_quietly_on_signals()
    log_in_background()
    settings = load_settings(config, {"http.listen": listen})

    from sniffd.daemon.paced import serve_paced
    from sniffd.simulation.demo_room import filling_room

    log.info("This room is simulated. It fills and empties at %d times real time; Ctrl-C stops.", _SPEED)
    serve_paced(lambda: [[filling_room(time.time())]], settings, _SPEED, simulated=True)
