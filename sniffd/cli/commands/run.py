from sniffd.cli.logs import start_as_daemon
from sniffd.cli.options import Config, Interface, Listen


def run(config: Config = None, interface: Interface = None, listen: Listen = None) -> None:
    """Listen on a Wi-Fi adapter and serve the count."""
    start_as_daemon()

    from sniffd.cli.serve import serve
    from sniffd.daemon.site import Site
    from sniffd.daemon.sources.radio import radio_source

    site = Site.load(config, {"capture.interface": interface, "http.listen": listen})
    serve(site, lambda: radio_source(site.settings))
