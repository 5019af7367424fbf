from typing import Annotated

import typer

from sniffd.cli.logs import log_in_background
from sniffd.cli.options import Config, Listen
from sniffd.daemon.supervisor import exit_quietly_on_signals
from sniffd.settings.loading import load_settings


def fuse(
    config: Config = None,
    rooms: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=FILE],...", help="The rooms to count; FILE has a room's own settings."),
    ] = None,
    listen: Listen = None,
) -> None:
    """Give one count for each room that has several sniffers."""
    exit_quietly_on_signals()
    log_in_background()
    settings = load_settings(config, {"fusion.rooms": rooms or None, "http.listen": listen})

    from sniffd.fusion.fuser import serve_fused

    serve_fused(settings)
