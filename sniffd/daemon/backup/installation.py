"""The sensor or hub that is backed up or restored, and its files."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read, expand_home, writing
from sniffd.daemon.accounts import ACCOUNTS_FILE, MAX_ACCOUNTS, StoredAccounts, is_same_name
from sniffd.daemon.room_names import NAMES_FILE, StoredNames
from sniffd.hub.roster import KEYS_FILE, ROSTER_FILE, StoredKeys, StoredRoster
from sniffd.settings.page import FILE_NAME
from sniffd.settings.resolver import Configuration


class StateFile(NamedTuple):
    name: str
    model: type[BaseModel]
    is_secret: bool = False  # then a backup holds it only on request
    # Joins the present record and the backup's. Without it the backup's replaces the file, which is kept.
    merge: Callable[[Any, Any], BaseModel] | None = None


def with_new_accounts(present: StoredAccounts, backed_up: StoredAccounts) -> StoredAccounts:
    """No present account is changed or removed, so that nobody is locked out."""
    names = [account.name for account in present.accounts]
    new = [each for each in backed_up.accounts if not any(is_same_name(each.name, name) for name in names)]
    return StoredAccounts(accounts=[*present.accounts, *new][:MAX_ACCOUNTS])


# The files of the state folder that a backup holds, besides the settings.
STATE_FILES = (
    StateFile(ACCOUNTS_FILE, StoredAccounts, is_secret=True, merge=with_new_accounts),
    StateFile(NAMES_FILE, StoredNames),
    StateFile(ROSTER_FILE, StoredRoster),
    StateFile(KEYS_FILE, StoredKeys, is_secret=True, merge=StoredKeys.with_backup),
)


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
    def history(self) -> Path | None:
        """If it is a link, then the file that it leads to."""
        file = self.configuration.settings.history.file
        return file and Path(os.path.realpath(expand_home(file)))

    @property
    def has_folder(self) -> bool:
        return self.configuration.settings.state.folder is not None

    @cached_property
    def folder(self) -> Path:
        if (folder := self.configuration.settings.state.folder) is None:
            file = self.configuration.file
            raise UserError(f"{file} names no folder to restore to; set state.folder, and restart sniffd")
        return expand_home(folder).absolute()

    @property
    def page_file(self) -> Path:
        return self.folder / FILE_NAME

    def make_folder(self) -> None:
        with writing(self.folder):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def locked(self, alone: bool = False, wait: bool = False) -> Iterator[None]:
        """A restore works alone. The lock is on the folder, so it writes nothing, and a crash frees it."""
        with ExitStack() as stack:
            try:
                if self.has_folder and self.folder.exists():
                    stack.callback(os.close, folder := os.open(self.folder, os.O_RDONLY))
                    kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
                    fcntl.flock(folder, kind if wait else kind | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BusyError from None
            except OSError as error:
                raise UserError(cannot_read(self.folder, error)) from error
            yield
