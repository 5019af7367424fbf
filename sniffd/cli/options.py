"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from sniffd.export.plots import check_plot_path
from sniffd.settings.loading import CONFIG_VARIABLE
from sniffd.user_files import expand_home


def _checked_plot(path: Path | None) -> Path | None:
    if path is not None:
        check_plot_path(path := expand_home(path))
    return path


Config = Annotated[
    Path | None,
    typer.Option(
        envvar=CONFIG_VARIABLE, metavar="FILE", help="Settings; `sniffd settings` prints an example."
    ),
]
Interface = Annotated[str | None, typer.Option(metavar="IF", help="The Wi-Fi interface.")]
Counts = Annotated[
    list[Path],
    typer.Option(metavar="CSV", help="Head counts, in columns named time and people. May be repeated."),
]
Listen = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Where to serve HTTP.")]
Captures = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE...", help="pcap or pcapng, gzipped or not, of one sniffer; - is standard input."
    ),
]
Sniffers = Annotated[
    list[str] | None,
    typer.Option("--sniffer", metavar="NAME=FILE", help="A capture by one of several sniffers in a room."),
]
Plot = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        callback=_checked_plot,
        help="Also draw the estimate over time, as .png, .svg or .pdf.",
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE", help="Like Europe/Prague: for plots, and for head counts that name no zone."
    ),
]
