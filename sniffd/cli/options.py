"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from sniffd.core.user_files import expand_home
from sniffd.counting.replay.workers import MAX_WORKERS
from sniffd.outputs.plots import check_plot_path
from sniffd.settings.loading import CONFIG_VARIABLE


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
Phones = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR", help="Phones recorded alone, laid out as PHONE.pcap or PHONE/*.pcap. May be repeated."
    ),
]
Counts = Annotated[
    list[Path] | None,
    typer.Option(metavar="CSV", help="Head counts, in columns named time and people. May be repeated."),
]
CountsColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of --counts that holds the people.")
]
Listen = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Where to serve HTTP.")]
Captures = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE...",
        help="One sensor's pcap or pcapng, compressed or not, or Kismet logs; - is standard input.",
    ),
]
Sensors = Annotated[
    list[str] | None,
    typer.Option("--sniffer", metavar="NAME=FILE", help="A capture by one of several sensors in a room."),
]
TimeOffsets = Annotated[
    list[str] | None,
    typer.Option(
        "--time-offset",
        metavar="[NAME=]OFFSET",
        help="Add this to the times of a capture whose clock was wrong, as in 90, -2h or door=1h30m.",
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option(
        min=1, max=MAX_WORKERS, metavar="N", help="Processes to count in.  [default: one a core, up to 3]"
    ),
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
