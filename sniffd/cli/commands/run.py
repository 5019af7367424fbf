from sniffd.cli.logs import start_as_daemon
from sniffd.cli.options import Config, Interface, Listen
from sniffd.settings.loading import load_settings


def run(config: Config = None, interface: Interface = None, listen: Listen = None) -> None:
    """Listen on a Wi-Fi adapter and serve the count."""
    start_as_daemon()
    settings = load_settings(config, {"capture.interface": interface, "http.listen": listen})

    from sniffd.serve import serve
    from sniffd.sources.radio import radio_source

    serve(settings, radio_source(settings))
