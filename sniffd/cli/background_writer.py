"""Writes to standard error on a thread of its own, so that a pipe that nobody reads holds up nothing."""

import os
import sys
import threading
from contextlib import suppress
from queue import Full, Queue

THREAD_NAME = "log"
MAX_WAITING_LINES = 1000
_EXIT_SECONDS = 1.0


class BackgroundWriter:
    def __init__(self) -> None:
        self._lines: Queue[str | None] = Queue(MAX_WAITING_LINES)
        self._left_out = 0
        self._thread = threading.Thread(target=self._serve, name=THREAD_NAME, daemon=True)
        self._thread.start()

    def write(self, line: str) -> None:
        if self._left_out:
            line = f"warning: {self._left_out} messages were left out, as nobody read the log\n{line}"
        try:
            self._lines.put_nowait(line)
            self._left_out = 0
        except Full:
            self._left_out += 1

    def close(self) -> None:
        """Gives the waiting lines a moment to go out."""
        with suppress(Full):
            self._lines.put(None, timeout=_EXIT_SECONDS)
            self._thread.join(_EXIT_SECONDS)

    def _serve(self) -> None:
        while (line := self._lines.get()) is not None:
            # Not through sys.stderr: a write that hangs there would hold its lock when Python exits.
            with suppress(OSError):  # a full disk must not stop the counting
                os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))
