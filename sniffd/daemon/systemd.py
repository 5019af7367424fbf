"""Tells systemd that the daemon is ready, how it is doing, and that it still works. See sd_notify(3)."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping

from sniffd.daemon.chores import Chore

log = logging.getLogger(__name__)

_REPORT_SECONDS = 2.0
_RESTART_SECONDS = 600  # a restart inside the process may include restoring a backup


class Heartbeat:
    """A thread calls `beat` as it makes progress, and counts as stalled after a timeout without one."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self.beat()

    def beat(self) -> None:
        self._beaten_at = time.monotonic()

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._beaten_at <= self._timeout_seconds


def systemd_chores(
    describe: Callable[[], str], heartbeats: Mapping[str, Heartbeat], restarting: threading.Event
) -> list[Chore]:
    """Feeds the watchdog only while every heartbeat is alive. Outside systemd there is nothing to do."""
    watchdog_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    stalled: list[str] = []

    def report_ready() -> None:
        _notify("READY=1", f"STATUS={describe()}", *_watchdog(watchdog_seconds))

    def report() -> None:
        nonlocal stalled
        before, stalled = stalled, [name for name, heartbeat in heartbeats.items() if not heartbeat.alive]
        if not stalled:
            _notify("WATCHDOG=1", f"STATUS={describe()}")
        elif stalled != before:
            log.error(problem := f"no progress in {' and '.join(stalled)}; the watchdog is not fed")
            _notify(f"STATUS={problem}")

    def report_stop() -> None:
        if restarting.is_set():
            _notify("STATUS=capture is starting again", *_watchdog(watchdog_seconds and _RESTART_SECONDS))
        else:
            _notify("STOPPING=1")

    pause = min(_REPORT_SECONDS, watchdog_seconds / 4 or _REPORT_SECONDS)
    return [Chore(pause, [report], [report_ready], [report_stop])] if os.environ.get("NOTIFY_SOCKET") else []


def _watchdog(seconds: float) -> list[str]:
    return [f"WATCHDOG_USEC={round(seconds * 1e6)}"] if seconds else []


def _notify(*assignments: str) -> None:
    path = os.environ["NOTIFY_SOCKET"]
    message = "\n".join(assignment.replace("\n", " ") for assignment in assignments)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(1)
        try:
            channel.sendto(message.encode(), "\0" + path[1:] if path.startswith("@") else path)
        except OSError as error:
            log.debug("systemd did not take a notification: %s", error)
