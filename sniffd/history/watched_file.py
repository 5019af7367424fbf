"""The history's file of a running daemon, which all its rooms share. Nothing is written to a damaged one."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from sniffd.core.errors import DamageError, HistoryError
from sniffd.core.user_files import expand_home
from sniffd.history.file import History, open_history
from sniffd.history.rescue import copy_readable
from sniffd.history.room_files import take_over
from sniffd.history.rows import DAY_SECONDS

_Stamp = tuple[int, int, int] | None


class WatchedFile:
    """While it is damaged, a rescue file beside it serves, and takes its place once it is moved away."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rescue = path.with_name(f"{path.name}.rescued")
        self._writing = threading.RLock()
        self._checked: _Stamp = None  # as sniffd left it, after a check or a write
        self._check_at = -math.inf
        self._damaged: _Stamp = None  # as it was when damage was found

    @property
    def damage(self) -> str | None:
        if self._damaged is None:
            return None
        return (
            f"{self.path} is damaged, and is left as it is. What can be read of it, and new counts, go into "
            f"{self._rescue.name}. Move the damaged file away, or put a backup in its place, "
            "and that file's counts move there"
        )

    @contextmanager
    def reading(self, room: str) -> Iterator[History]:
        rescued = self._damaged and self._rescue.exists()
        with self._noting_damage(), open_history(self._rescue if rescued else self.path, room) as history:
            yield history

    @contextmanager
    def writing(self, room: str, rescue: bool) -> Iterator[History]:
        """Without `rescue`, a damaged file raises an error."""
        with self._writing:
            self._check(rescue)
            path = self._rescue if self._damaged else self.path
            try:
                with self._noting_damage():
                    self._take_over_earlier_file(room, path)
                    with open_history(path, room, write=True) as history:
                        yield history
            finally:
                self._checked = self._stamp()

    def _check(self, rescue: bool) -> None:
        """Reads it all at the start, once a day, and after another program has changed it."""
        stamp = self._stamp()
        if self._damaged != stamp or stamp is None:
            if stamp is None and self._rescue.exists():
                with _explained(self.path):
                    self._rescue.rename(self.path)
            if self._damaged or stamp is None or stamp != self._checked or time.monotonic() > self._check_at:
                self._check_all(rescue)
        if self._damaged and not (rescue and self._rescue.exists()):
            if not rescue:
                raise HistoryError(str(self.damage))
            self._save_what_is_readable()

    def _check_all(self, rescue: bool) -> None:
        try:
            with open_history(self.path, "", write=True) as history:
                history.check()
        except DamageError:
            if not rescue:
                raise
            self._damaged = self._stamp()
            return
        if self._rescue.exists():
            copy_readable(self._rescue, self.path)
            with _explained(self._rescue):
                self._rescue.unlink()
        self._damaged, self._check_at = None, time.monotonic() + DAY_SECONDS

    def _save_what_is_readable(self) -> None:
        """Under another name until it is whole."""
        unfinished = self._rescue.with_suffix(".unfinished")
        with _explained(unfinished):
            try:
                copy_readable(self.path, unfinished)
                unfinished.rename(self._rescue)
            finally:
                unfinished.unlink(missing_ok=True)

    def _take_over_earlier_file(self, room: str, path: Path) -> None:
        """Format 1 held one room, so a fuser kept history-lab.db beside history.db."""
        earlier = self.path.with_name(f"{self.path.stem}-{room}{self.path.suffix}")
        if room and earlier.is_file():
            take_over(earlier, path, room)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        stamp = self._stamp()
        try:
            yield
        except DamageError:
            self._damaged = self._damaged or stamp
            raise

    def _stamp(self) -> _Stamp:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HistoryError(f"cannot use {path}: {error.strerror}; check its folder's permissions") from None


_WATCHED: WeakValueDictionary[Path, WatchedFile] = WeakValueDictionary()


def watched_file(path: Path) -> WatchedFile:
    """The same one for every room that names this path."""
    path = expand_home(path).absolute()
    return _WATCHED.setdefault(path, WatchedFile(path))
