"""The sensor or hub that is backed up or restored: its files, and the locks on them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from sniffd.backup.disk import with_ending
from sniffd.errors import UserError
from sniffd.settings import Settings
from sniffd.settings.loading import Given
from sniffd.settings.page import FILE_NAME
from sniffd.user_files import cannot_read, expand_home, writing

# The endings of files that are still being made.
COPYING, RESTORING = "copying", "restoring"
_RUNNING_FILE = "running.lock"


class BusyError(UserError):
    def __init__(self) -> None:
        super().__init__("another backup or restore is at work; try again when it has ended")


@dataclass(frozen=True)
class Installation:
    given: Given
    is_hub: bool

    @property
    def kind(self) -> Literal["sensor", "hub"]:
        return "hub" if self.is_hub else "sensor"

    @cached_property
    def own_settings(self) -> Settings:
        """Without the page's."""
        return self.given.settings()

    @cached_property
    def history(self) -> Path | None:
        """If it is a link, then the file that it leads to."""
        file = self.own_settings.history.file
        return file and Path(os.path.realpath(expand_home(file)))

    @property
    def has_folder(self) -> bool:
        return self.own_settings.state.folder is not None

    @cached_property
    def folder(self) -> Path:
        if (folder := self.own_settings.state.folder) is None:
            raise UserError(f"{self.given.source} names no folder to restore settings to; set state.folder")
        return expand_home(folder).absolute()

    @property
    def page_file(self) -> Path:
        return self.folder / FILE_NAME

    def make_folder(self) -> None:
        with writing(self.folder):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One backup or restore at a time. The kernel frees the lock after a crash."""
        if not (self.history or self.has_folder):
            yield
            return
        folder = self.history.parent if self.history else self.folder
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise UserError(cannot_read(folder, error)) from error
        try:
            if not _lock_at_once(descriptor):
                raise BusyError
            if self.history:
                for ending in (COPYING, f"{COPYING}-journal"):  # from one that was cut off
                    with_ending(self.history, ending).unlink(missing_ok=True)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def as_daemon(self) -> Iterator[None]:
        """Tells commands that a daemon uses the files. It waits for a command that is replacing them."""
        with self._running_file() as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield

    @contextmanager
    def without_daemon(self) -> Iterator[bool]:
        """False if a daemon runs. Otherwise none starts during the block."""
        with self._running_file() as descriptor:
            yield _lock_at_once(descriptor)

    @contextmanager
    def _running_file(self) -> Iterator[int]:
        self.make_folder()
        with writing(path := self.folder / _RUNNING_FILE):
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def _lock_at_once(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
