"""Feeds a running daemon, and arranges its faults."""

import sys
import textwrap

from tests.support.frames import probe_frame
from tests.support.program import eventually


def probes(count, first=1):
    """Each from an address of its own."""
    return [probe_frame(address=number).data for number in range(first, first + count)]


def await_metric(daemon, series, value):
    eventually(lambda: daemon.metrics().get(f"sniffd_{series}") == value)


def patched(code):
    """A prefix that runs `code` inside the daemon's process, before its `python -m sniffd` starts."""
    start = "import sys, sniffd.__main__; del sys.argv[1:4]; sniffd.__main__.main()"
    return [sys.executable, "-c", f"{textwrap.dedent(code)}\n{start}"]
