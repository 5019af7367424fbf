"""Starts sniffd as a fork of a process that has imported it already, which saves a second at each start.

The fork is a process of its own, with the caller's variables, folder and network. A test of what happens
before `main`, or of pipes, starts the program anew.
"""

import atexit
import ctypes
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        "pytest",  # a fork imports the program that started it
        "sniffd.cli.app",
        "sniffd.cli.serve",
        "sniffd.counting.replay.ticks",
        "sniffd.daemon.sources.broker",
        "sniffd.daemon.sources.radio",
        "sklearn.cluster",
    ]
)


class Fork:
    """As much of subprocess.Popen as the tests use. `stdout` and `stderr` are paths, and may be the same."""

    def __init__(self, arguments, stdout, stderr, cwd=None, patch=None):
        """The fork calls `patch` first, which must be something that can be pickled."""
        for path in stdout, stderr:
            path.write_bytes(b"")
        self.args = ["sniffd", *map(str, arguments)]
        network = f"/proc/{os.getpid()}/task/{threading.get_native_id()}/ns/net"
        place = dict(os.environ), Path(cwd or ".").absolute(), network
        self._process = _CONTEXT.Process(target=_run, args=[self.args, stdout, stderr, patch, *place])
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run(arguments, stdout, stderr, patch, variables, cwd, network):
    from sniffd.__main__ import main

    if not Path(network).samefile("/proc/self/ns/net"):
        with Path(network).open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
    for number, path in (1, stdout), (2, stderr):
        with path.open("a") as file:
            os.dup2(file.fileno(), number)
    sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", 1, errors="backslashreplace")
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    os.chdir(cwd)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = arguments
    if patch:
        patch()
    try:
        main()
    finally:  # a fork ends without these
        atexit._run_exitfuncs()
        logging.shutdown()
