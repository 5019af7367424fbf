"""The history's file of a running daemon, which all its rooms share. Nothing is written to a damaged one."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sniffd.core.errors import DamageError, HistoryError
from sniffd.core.user_files import expand_home
from sniffd.history.database import Database, open_database
from sniffd.history.file import explained, open_to_write
from sniffd.history.room_copy import copy_readable
from sniffd.history.rows import DAY_SECONDS
from sniffd.history.waiting import Waiting

# A file up to this size is checked before it is written to. A larger one is checked beside the writing.
QUICKLY_CHECKED_BYTES = 32 << 20
_PATIENCE_SECONDS = 8  # less than the page waits for an answer

_Stamp = tuple[int, int, int] | None


class WatchedFile:
    """While it is damaged, a rescue file beside it serves, and takes its place once it is moved away."""

    def __init__(self, path: Path) -> None:
        self.path, self.rescued, self.waiting = path, path.with_name(f"{path.name}.rescued"), Waiting()
        self._writing = threading.RLock()
        self._left: _Stamp = None  # as sniffd left it
        self._damaged: _Stamp = None  # as it was when damage was found
        self._check_at = -math.inf
        self._checking: Database | None = None

    @property
    def damage(self) -> str | None:
        if self._damaged is None:
            return None
        return (
            f"{self.path} is damaged, and is left as it is. What can be read of it, and new counts, go into "
            f"{self.rescued.name}. Move the damaged file away, or put a backup in its place, "
            "and that file's counts move there"
        )

    @contextmanager
    def reading(self) -> Iterator[Database]:
        path = self.rescued if self._damaged and self.rescued.exists() else self.path
        with self._noting_damage(), open_database(path) as database:
            yield database

    @contextmanager
    def writing(self, rescue: bool) -> Iterator[Database]:
        """For one thread at a time. Without `rescue`, a damaged file raises an error."""
        if not self._writing.acquire(timeout=_PATIENCE_SECONDS):
            raise HistoryError(f"{self.path} is being migrated or rescued; try again in some minutes")
        try:
            with explained(self.path):
                self._look_again(rescue)
                path = self.rescued if self._damaged else self.path
                with self._noting_damage(), open_to_write(path) as database:
                    yield database
        finally:
            self._left = self._stamp()
            self._writing.release()

    def check_if_due(self) -> None:
        """Reads it all at the start, once a day, and after another program has changed it."""
        if time.monotonic() > self._check_at and self._left and not self._damaged:
            self._check_at = time.monotonic() + DAY_SECONDS
            with suppress(HistoryError), self.reading() as self._checking:  # the next save says what is wrong
                self._checking.check()

    def stop_checking(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # it has ended
            if self._checking:
                self._checking.interrupt()

    def _look_again(self, rescue: bool) -> None:
        if self._stamp() is None and self.rescued.exists():
            self.rescued.rename(self.path)
        if (stamp := self._stamp()) != (self._damaged or self._left):  # another program has changed it
            self._damaged, self._check_at = None, -math.inf
            if stamp and stamp[1]:
                with suppress(DamageError), self.reading() as database:
                    if stamp[1] <= QUICKLY_CHECKED_BYTES or self.rescued.exists():
                        database.check()
                        self._check_at = time.monotonic() + DAY_SECONDS
        if self._damaged and not rescue:
            raise DamageError(f"{self.path} is damaged, and is left as it is; put a backup in its place")
        if self._damaged and not self.rescued.exists():
            unfinished = self.rescued.with_suffix(".unfinished")
            with open_database(unfinished, create=True) as database:
                copy_readable(self.path, database)
            unfinished.rename(self.rescued)
        elif self.rescued.exists() and not self._damaged:
            with open_to_write(self.path) as database:
                copy_readable(self.rescued, database)
            self.rescued.unlink()

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        before = self._stamp()
        try:
            yield
        except DamageError:
            # It may have been saved to meanwhile, but another file in its place is not the damaged one.
            if before and (now := self._stamp()) and now[0] == before[0]:
                self._damaged = self._damaged or now
            raise

    def _stamp(self) -> _Stamp:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def watched_file(path: Path) -> WatchedFile:
    """The same one for as long as the program runs, so that what waits outlasts a restart of the rooms."""
    return _watched(expand_home(path).absolute())


_watched = cache(WatchedFile)
