"""Runs the daemon's threads until a signal arrives or one of them fails."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Literal

from sniffd.core.errors import UserError

log = logging.getLogger(__name__)

STOP_SECONDS = 2.0
_SLOW_STOP_SECONDS = 20.0
_POLL_SECONDS = 0.25
_ANSWER_SECONDS = 0.3  # for the answer to the request that asked for a restart
_SWITCH_SECONDS = 0.001  # a scrape waits for the GIL many times, so the default of 5 ms makes it slow

# A worker runs until the event is set.
Worker = Callable[[threading.Event], None]
_Ending = UserError | Literal["signal", "restart"]


def supervise(
    workers: Mapping[str, Worker], slow_to_stop: Collection[str] = (), restart: threading.Event | None = None
) -> bool:
    """Runs each worker on a thread. If one fails or ends early, all are stopped and an error is raised.

    Returns whether they were stopped for `restart`, and not by a signal.
    """
    stop = threading.Event()
    # Unlike an event, this queue is safe to use from a signal handler.
    endings: SimpleQueue[_Ending] = SimpleQueue()

    def run(name: str, worker: Worker) -> None:
        try:
            worker(stop)
            if not stop.is_set():
                endings.put(UserError(f"the {name} thread ended unexpectedly"))
        except UserError as error:
            endings.put(error)
        except BaseException:
            log.exception("the %s thread failed", name)
            endings.put(UserError(f"stopping, because the {name} thread failed"))

    _on_stop_signals(lambda: endings.put("signal"))
    sys.setswitchinterval(_SWITCH_SECONDS)
    threads = [threading.Thread(target=run, args=item, name=item[0], daemon=True) for item in workers.items()]
    for thread in threads:
        thread.start()
    first: _Ending | None = None
    while first is None:
        with suppress(Empty):
            first = endings.get(timeout=_POLL_SECONDS)
        if first is None and restart and restart.is_set():
            time.sleep(_ANSWER_SECONDS)
            first = "restart"
    stop.set()
    stopped_at = time.monotonic()
    for thread in threads:
        patience = _SLOW_STOP_SECONDS if thread.name in slow_to_stop else STOP_SECONDS
        thread.join(max(0, stopped_at + patience - time.monotonic()))
    causes = [first, *(endings.get() for _ in range(endings.qsize()))]
    for cause in causes:
        if isinstance(cause, UserError):
            raise cause
    if "signal" not in causes:
        exit_quietly_on_signals()
        return True
    if any(thread.is_alive() for thread in threads):
        os._exit(0)  # the interpreter's own exit can abort in a thread that is still in native code
    return False


def exit_quietly_on_signals() -> None:
    """For the seconds before `supervise` takes over, while a Pi is still importing scipy."""
    _on_stop_signals(lambda: os._exit(0))


def _on_stop_signals(action: Callable[[], None]) -> None:
    """SIGHUP is included so that closing the terminal restores the adapter, unless nohup ignores it."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    for number in (signal.SIGTERM, signal.SIGINT, *hang_up):
        signal.signal(number, lambda *_: action())
