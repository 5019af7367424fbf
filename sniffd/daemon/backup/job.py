"""A backup or restore that the page has asked for. A long history takes minutes, so the page polls."""

import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from sniffd.core.errors import UserError
from sniffd.daemon.backup.installation import BusyError

log = logging.getLogger(__name__)


class Job:
    """One at a time, on a thread that goes on while the daemon restarts."""

    def __init__(self) -> None:
        self.result: Mapping[str, object] = {}  # of the latest one
        self.download: Path | None = None  # the latest backup
        self._working = threading.Lock()

    @property
    def is_working(self) -> bool:
        return self._working.locked()

    def start(self, work: Callable[[], Mapping[str, object]]) -> None:
        if not self._working.acquire(blocking=False):
            raise BusyError
        self.result = {}
        threading.Thread(target=self._run, args=[work], name="backup", daemon=True).start()

    def _run(self, work: Callable[[], Mapping[str, object]]) -> None:
        try:
            self.result = work()
        except UserError as error:
            self.result = {"error": str(error)}
        except Exception:  # the count must go on
            log.exception("a backup or restore failed")
            self.result = {"error": "it failed; see the log"}
        finally:
            self._working.release()
