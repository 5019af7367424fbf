"""The sensor or hub that is backed up or restored: its files, and the locks on them."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read, expand_home, writing
from sniffd.daemon.backup.disk import with_ending
from sniffd.settings import Settings
from sniffd.settings.page import FILE_NAME
from sniffd.settings.resolver import Configuration

# The endings of files that are still being made.
COPYING, RESTORING = "copying", "restoring"
_RUNNING_FILE = "running.lock"


class BusyError(UserError):
    def __init__(self) -> None:
        super().__init__("another backup or restore is at work; try again when it has ended")


@dataclass(frozen=True)
class Installation:
    configuration: Configuration

    @property
    def is_hub(self) -> bool:
        return self.configuration.is_hub

    @property
    def kind(self) -> Literal["sensor", "hub"]:
        return "hub" if self.is_hub else "sensor"

    @cached_property
    def own_settings(self) -> Settings:
        """Without the page's."""
        return self.configuration.settings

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
            raise UserError(
                f"{self.configuration.file} names no folder to restore to; set state.folder, and restart"
            )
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
    def using_history(self) -> Iterator[None]:
        """Shows a daemon that has another state folder, or none. An abstract socket leaves no file behind."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as holder:
            with suppress(OSError):  # another daemon shows it already
                holder.bind(self._history_socket)
            yield

    def refuse_another_daemon(self) -> None:
        """One that uses the history but not the folder would write on, with the settings that it has."""
        with self.without_daemon() as no_daemon, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as caller:
            if self.history and no_daemon and caller.connect_ex(self._history_socket) == 0:
                raise UserError(
                    f"a sniffd that was started with another state.folder, or none, uses {self.history}; "
                    "stop it, or restart it with these settings, and try again"
                )

    @property
    def _history_socket(self) -> str:
        return f"\0sniffd/history/{sha256(os.fsencode(self.history or '')).hexdigest()}"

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
