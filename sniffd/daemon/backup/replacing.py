"""Puts restored files in place, and keeps those that they replace.

Each new file waits beside its place. Once all are whole, `restore.json` says so. From then on only names
change, and every step can be repeated, so whoever comes after a power cut finishes the restore.
"""

import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.core.user_files import writing
from sniffd.daemon.accounts import ACCOUNTS_FILE, MAX_ACCOUNTS, Account, Accounts, StoredAccounts
from sniffd.daemon.backup.disk import sync_folder, with_ending
from sniffd.daemon.backup.installation import RESTORING, Installation
from sniffd.settings.page import PageSettings

log = logging.getLogger(__name__)

RECORD_FILE = "restore.json"
_KEPT_FORMAT, _KEPT_PATTERN = "before-%Y%m%dT%H%M%SZ", r"before-\d{8}T\d{6}Z"


class Restore(BaseModel):
    """The latest one."""

    format_version: Literal[1] = 1
    state: Literal["ready", "done", "failed"] = "ready"
    incoming: str = Field(pattern=f"^({RESTORING}|{_KEPT_PATTERN})$")  # the ending of the new files
    kept: str = Field(pattern=f"^{_KEPT_PATTERN}$")  # the ending that the old ones get
    notes: list[str]  # for the owner, in sentences


class Kept(NamedTuple):
    """What one restore replaced."""

    ending: str
    files: list[Path]  # the settings first

    @property
    def time(self) -> datetime:
        return datetime.strptime(self.ending, _KEPT_FORMAT).replace(tzinfo=UTC)

    @property
    def size_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files)


def last_restore(installation: Installation) -> Restore | None:
    with suppress(UserError):  # a record that cannot be read orders nothing
        return read_state(installation.folder / RECORD_FILE, Restore)
    return None


def pending_restore(installation: Installation) -> Restore | None:
    restore = last_restore(installation)
    return restore if restore and restore.state == "ready" else None


def all_kept(installation: Installation) -> list[Kept]:
    """The latest first."""
    endings = (path.suffix[1:] for path in installation.folder.glob(f"{installation.page_file.name}.*"))
    return [
        Kept(ending, [new for _, new, _ in _moves(installation, ending, ending) if new.exists()][::-1])
        for ending in sorted(endings, reverse=True)
        if re.fullmatch(_KEPT_PATTERN, ending)
    ]


def delete_kept(kept: Kept) -> None:
    for path in reversed(kept.files):
        with writing(path):
            path.unlink()


def order(installation: Installation, incoming: str, notes: list[str]) -> Restore:
    """The files with this ending are whole, and are to take the place of the present ones."""
    if not installation.page_file.exists():  # what is kept is known by its settings
        PageSettings().write(installation.folder)
    now = datetime.now(UTC)
    while any(kept.exists() for *_, kept in _moves(installation, incoming, now.strftime(_KEPT_FORMAT))):
        now += timedelta(seconds=1)
    restore = Restore(incoming=incoming, kept=now.strftime(_KEPT_FORMAT), notes=notes)
    _record(installation, restore)
    return restore


def finish(installation: Installation) -> None:
    """Only while no daemon's thread uses the files. After an error they are as they were."""
    if (restore := pending_restore(installation)) is None:
        return
    moves, arrived = _moves(installation, restore.incoming, restore.kept), set()
    try:
        for place, new, kept in moves:
            # A journal belongs to its database, so it goes even where no other takes its place.
            if Path(str(new).removesuffix("-journal")).exists() and place.exists() and not kept.exists():
                _rename(place, kept)
        for place, new, _ in reversed(moves):
            if new.exists():
                _rename(new, place)
                arrived.add(place)
        _add_accounts(installation)
    except (OSError, UserError) as error:
        _take_back(moves, arrived)
        cause = (
            f"cannot move {error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        )
        log.error("the restore failed, and nothing was changed: %s", cause)
        restore = restore.model_copy(update={"state": "failed", "notes": [cause]})
    else:
        restore = restore.model_copy(update={"state": "done"})
    try:
        _record(installation, restore)
    except UserError:  # on a full disk; or every start would begin it again
        (installation.folder / RECORD_FILE).unlink()
    discard_incoming(installation)


def discard_incoming(installation: Installation) -> None:
    for place in filter(None, [installation.history, installation.page_file, _accounts_file(installation)]):
        with_ending(place, RESTORING).unlink(missing_ok=True)


def incoming_accounts_file(installation: Installation) -> Path:
    return with_ending(_accounts_file(installation), RESTORING)


def new_accounts(installation: Installation, offered: list[Account]) -> list[Account]:
    """No present account is changed or removed, so that nobody is locked out."""
    present = Accounts(installation.folder)
    return [each for each in offered if not present.named(each.name)][: MAX_ACCOUNTS - len(present.all)]


def _accounts_file(installation: Installation) -> Path:
    return installation.folder / ACCOUNTS_FILE


def _add_accounts(installation: Installation) -> None:
    if incoming := read_state(incoming_accounts_file(installation), StoredAccounts):
        accounts = Accounts(installation.folder).all + new_accounts(installation, incoming.accounts)
        write_state(_accounts_file(installation), StoredAccounts(accounts=accounts))


def _moves(installation: Installation, incoming: str, kept: str) -> list[tuple[Path, Path, Path]]:
    """For each file: its place, the new one, and where the old one is kept."""
    places = [(installation.history, "-journal"), (installation.history, ""), (installation.page_file, "")]
    return [
        (Path(f"{place}{tail}"), with_ending(place, incoming + tail), with_ending(place, kept + tail))
        for place, tail in places
        if place
    ]


def _take_back(moves: list[tuple[Path, Path, Path]], arrived: set[Path]) -> None:
    for place, new, kept in moves:
        if place in arrived or (place.exists() and kept.exists() and not new.exists()):
            _rename(place, new)
        if kept.exists():
            _rename(kept, place)


def _rename(path: Path, target: Path) -> None:
    path.rename(target)
    sync_folder(target.parent)


def _record(installation: Installation, restore: Restore) -> None:
    write_state(installation.folder / RECORD_FILE, restore)
    sync_folder(installation.folder)
