from typing import Annotated

import typer

from sniffd.cli.logs import start_as_daemon
from sniffd.cli.options import Config, Listen


def fuse(
    config: Config = None,
    rooms: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=FILE],...", help="The rooms to count; FILE has a room's own settings."),
    ] = None,
    listen: Listen = None,
) -> None:
    """Be a building's hub: count each room from its sensors, and sum the rooms up."""
    start_as_daemon()

    from sniffd.cli.serve import serve
    from sniffd.daemon.site import Site
    from sniffd.daemon.sources.broker import Hub

    site = Site.load(config, {"fusion.rooms": rooms or None, "http.listen": listen}, is_hub=True)
    serve(site, Hub(site).source)
