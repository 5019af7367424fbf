from sniffd.cli.logs import log_in_background
from sniffd.cli.options import Config, Interface, Listen
from sniffd.daemon.supervisor import exit_quietly_on_signals
from sniffd.settings.loading import load_settings


def run(config: Config = None, interface: Interface = None, listen: Listen = None) -> None:
    """Listen on a Wi-Fi adapter and serve the count."""
    exit_quietly_on_signals()
    log_in_background()
    settings = load_settings(config, {"capture.interface": interface, "http.listen": listen})

    from sniffd.daemon.live import Sharing, serve_live

    if settings.fusion.room:
        from sniffd.fusion.sender import serve_shared  # its cryptography takes 6 MiB

        serve_shared(settings, settings.fusion.room)
    else:
        serve_live(settings, Sharing())
