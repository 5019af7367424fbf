"""Gathers the commands, and turns their errors into one-line messages."""

import errno
import logging
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sniffd.cli.commands.backup import backup, restore
from sniffd.cli.commands.benchmark import benchmark
from sniffd.cli.commands.calibrate import calibrate
from sniffd.cli.commands.code import code
from sniffd.cli.commands.demo import demo
from sniffd.cli.commands.doctor import doctor
from sniffd.cli.commands.evaluate import evaluate
from sniffd.cli.commands.forecast import forecast
from sniffd.cli.commands.fuse import fuse
from sniffd.cli.commands.replay import replay
from sniffd.cli.commands.report import report
from sniffd.cli.commands.run import run
from sniffd.cli.commands.settings import settings
from sniffd.cli.commands.simulate import simulate
from sniffd.cli.commands.study import study
from sniffd.cli.commands.train import train
from sniffd.cli.logs import discard_output, exit_with_error, set_up_logging
from sniffd.core.errors import UserError
from sniffd.core.version import __version__

log = logging.getLogger(__name__)

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The last value of an option wins, as is usual, but not silently."""
        given = Counter(argument.partition("=")[0] for argument in args)
        for option in self.params:
            if not option.multiple and given[flag := option.opts[0]] > 1 and flag.startswith("--"):
                log.warning("%s is given %d times, and only the last is used", flag, given[flag])
        return super().parse_args(ctx, args)


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
_EVERYDAY = (demo, run, code, doctor, backup, restore, settings, report, forecast, replay, fuse, calibrate)
for command in (*_EVERYDAY, evaluate, train, simulate, study, benchmark):
    app.command(cls=_Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sniffd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log at debug level.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Count the devices and people in a room from the Wi-Fi probe requests in the air."""
    set_up_logging(logging.DEBUG if verbose else logging.INFO)


def run_command_line() -> None:
    try:
        app(prog_name="sniffd")
    except UserError as error:
        exit_with_error(str(error))
    except OSError as error:
        discard_output()
        # Every file that sniffd opens names itself in a failed write, which leaves standard output.
        name = error.filename or ("standard output" if error.errno in _NO_SPACE else None)
        exit_with_error(f"{name}: {error.strerror}" if name else str(error.strerror or error))
