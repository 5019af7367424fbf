"""The standard streams. Logs go to standard error, at a rate that cannot fill a disk."""

import atexit
import logging
import os
import sys
import time
from pathlib import Path
from typing import NoReturn, TextIO

from sniffd.cli.background_writer import BackgroundWriter
from sniffd.daemon.supervisor import exit_quietly_on_signals
from sniffd.daemon.swap import keep_out_of_swap

MAX_LINES_PER_MINUTE = 60


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._minute = 0
        self._lines = 0
        self.background: BackgroundWriter | None = None

    def emit(self, record: logging.LogRecord) -> None:
        minute = int(time.monotonic() // 60)
        self._lines = self._lines + 1 if minute == self._minute else 1
        self._minute = minute
        if self._lines <= MAX_LINES_PER_MINUTE:
            level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
            self.write(level + self.format(record))
        elif self._lines == MAX_LINES_PER_MINUTE + 1:
            self.write("warning: too many messages; leaving out the rest of this minute's")

    def write(self, line: str) -> None:
        if self.background:
            self.background.write(line)
            return
        try:
            print(line, file=sys.stderr, flush=True)
        except OSError:
            return  # a full disk must not stop the counting

    def close(self) -> None:
        if self.background:
            self.background.close()
        super().close()


_HANDLER = _Handler()


def set_up_logging(level: int) -> None:
    """Libraries log only warnings, because their debug output could hold addresses or secrets."""
    _replace_closed_streams()
    logging.basicConfig(handlers=[_HANDLER], format="%(message)s", level=logging.WARNING)
    logging.getLogger("sniffd").setLevel(level)
    atexit.register(_drop_unwritable_logs)


def start_as_daemon() -> None:
    """From here on a signal ends it quietly, memory stays off the disk, and no thread waits for the log."""
    exit_quietly_on_signals()
    keep_out_of_swap()
    _HANDLER.background = BackgroundWriter()
    logging.captureWarnings(True)


def exit_with_error(message: str) -> NoReturn:
    """The message goes the way of the log, so that it comes last and cannot hang a daemon's exit."""
    _HANDLER.write(f"sniffd: {message}")
    sys.exit(1)


def _replace_closed_streams() -> None:
    """Python leaves a stream as None when it was started with that one closed."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115


def _drop_unwritable_logs() -> None:
    """Lines that a full disk left in the buffer would turn a clean exit into status 120."""
    try:
        sys.stderr.flush()
    except OSError:
        _discard(sys.stderr)


def discard_output() -> None:
    """Call after a failed write. Python flushes standard output at exit, which would fail again."""
    _discard(sys.stdout)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
