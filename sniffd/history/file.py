"""Opens a history. A reader leaves a file in its format, and the first writer migrates it."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sniffd.core.errors import DamageError, HistoryError
from sniffd.core.user_files import expand_home
from sniffd.history.database import Database, database_in_memory, open_database
from sniffd.history.room_copy import copy_room
from sniffd.history.room_history import History
from sniffd.history.schema import FORMAT_VERSION

__all__ = ["History", "explained", "history_in_memory", "open_history", "open_to_write"]

log = logging.getLogger(__name__)


@contextmanager
def open_history(path: Path, room: str | None = None, *, write: bool = False) -> Iterator[History]:
    """Of a hub's room or, by default, of the file's only one. With `write`, a missing room is added.

    Raises HistoryError, also from within the block.
    """
    with open_to_write(path) if write else open_database(path) as database:
        rooms = database.rooms()
        if room is None and len(rooms) == 1:
            room = rooms[0]
        elif room and write:
            database.add_room(room)
        elif room is None or room not in ("", *rooms):
            names = ", ".join(filter(None, rooms))
            raise HistoryError(
                f"{path} holds the rooms {names}; choose one with --room"
                if names
                else f"{path} holds no room {room}"
            )
        yield History(database, room)


def history_in_memory() -> History:
    return History(database_in_memory())


@contextmanager
def open_to_write(path: Path) -> Iterator[Database]:
    """A missing or empty file is set up. In WAL mode, no reader holds up a writer, nor a writer a reader."""
    with open_database(path, create=True) as database:
        if database.version == FORMAT_VERSION:
            database.execute("PRAGMA journal_mode = WAL")
            yield database
            return
        with explained(path):
            _migrate(database, expand_home(path).resolve())
    with open_to_write(path) as database:
        yield database


def _migrate(old: Database, file: Path) -> None:
    """Copies it room by room into a draft, which then takes its place. After a stop, it resumes.

    If a rollback has set a newer history aside, that is the draft, and so the two are joined.
    """
    before = file.stat()
    draft = file.with_name(f"{file.name}.migrating-{before.st_mtime_ns}")
    if is_joined := (set_aside := file.with_name(f"{file.name}.format-{FORMAT_VERSION}")).exists():
        draft = set_aside
    with old.transaction():  # which keeps other writers out
        if not os.path.samestat(before, file.stat()):  # one of them was first
            return
        old.check()
        for stale in file.parent.iterdir():
            if stale.name.startswith(f"{file.name}.migrating-") and not stale.name.startswith(draft.name):
                stale.unlink()
        log.info("migrating %s to format %d; a large file takes some minutes", file, FORMAT_VERSION)
        draft.touch(0o600)
        with open_database(draft, create=True) as new:
            for room in old.rooms():
                with new.transaction():
                    is_done = "calendar" in History(new, room).records() and not is_joined
                    if not (is_done or copy_room(old, room, new, room) or is_joined):
                        raise DamageError(
                            f"{file} is damaged, and is left as it is; put a backup in its place"
                        )
        shutil.copymode(file, draft)
        with suppress(PermissionError):  # only root may, and only root needs to
            os.chown(draft, before.st_uid, before.st_gid)
        kept = file.with_name(f"{file.name}.format-{old.version}")
        with suppress(FileExistsError):
            kept.hardlink_to(file)
            log.info("%s is the history as it was, for an earlier sniffd; delete it if none is needed", kept)
        draft.replace(file)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HistoryError(f"cannot use {path}: {error.strerror}; check its folder's permissions") from None
