"""Makes a backup, whether or not the daemon runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sniffd.core.errors import DamageError, UserError
from sniffd.core.user_files import cannot_read
from sniffd.core.version import __version__
from sniffd.daemon.accounts import Accounts, StoredAccounts
from sniffd.daemon.backup.archive import ACCOUNTS, HISTORY, SETTINGS, Manifest
from sniffd.daemon.backup.disk import require_space, with_ending
from sniffd.daemon.backup.installation import COPYING, Installation
from sniffd.daemon.backup.replacing import pending_restore
from sniffd.daemon.backup.settings import settings_to_back_up
from sniffd.daemon.room import Room
from sniffd.history.copies import Contents, checked_contents, copy_history
from sniffd.history.file import open_history
from sniffd.settings.page import PageSettings
from sniffd.settings.room import RoomSettings


class Backup(NamedTuple):
    manifest: Manifest
    files: dict[str, bytes | Path]
    notes: list[str]  # what it holds, in sentences


@contextmanager
def collected(installation: Installation, secrets: bool, rooms: Sequence[Room] = ()) -> Iterator[Backup]:
    """For `write_archive`. `rooms` are the daemon's, if it is the caller."""
    with installation.alone():
        if installation.has_folder and pending_restore(installation):
            raise UserError("a restore has not ended yet; start sniffd, which finishes it, and try again")
        if installation.history is None:
            yield _backup(installation, secrets, None, None)
            return
        copy = with_ending(installation.history, COPYING)
        try:
            for room in rooms:
                room.save()
            remarks = _copy_what_is_readable(installation.history, copy)
            _add_unsaved(rooms, copy)
            backup = _backup(installation, secrets, copy, checked_contents(copy))
            yield backup._replace(notes=backup.notes + remarks)
        finally:
            copy.unlink(missing_ok=True)


def describe(contents: Contents, room: RoomSettings) -> str:
    """As in "the counts of 3 rooms up to 2025-03-01 12:30, and 14 head counts"."""
    if contents.last_tick is None:
        return "a history with no counts yet"
    rooms = f" of {len(contents.rooms)} rooms" if len(contents.rooms) > 1 else ""
    head_counts = f"{contents.head_counts or 'no'} head count{'s' * (contents.head_counts != 1)}"
    return f"the counts{rooms} up to {room.local(contents.last_tick):%Y-%m-%d %H:%M}, with {head_counts}"


def _copy_what_is_readable(history: Path, copy: Path) -> list[str]:
    rescued = with_ending(history, "rescued")
    try:
        size = history.stat().st_size
    except OSError as error:
        raise UserError(f"history.file: {cannot_read(history, error)}") from error
    require_space(history.parent, size, "a backup's copy of the history")
    try:
        copy_history(history, copy)
        if rescued.exists():  # the daemon has found damage, which a copy may not show
            with open_history(history, "") as whole:
                whole.check()
    except DamageError:
        if not rescued.exists():
            raise
        copy.unlink(missing_ok=True)
        copy_history(rescued, copy)
        return [f"{history} is damaged, so the backup holds what was rescued of it."]
    return []


def _add_unsaved(rooms: Sequence[Room], copy: Path) -> None:
    """While the file cannot be written, ticks go on waiting in memory."""
    for room in rooms:
        if room.store.problem:
            with room.store.reading(memory_only=True) as memory:
                ticks = memory.ticks()
            with open_history(copy, room.name, write=True) as history:
                history.head_counts.note_setup(room.calibrator.setup, [tick.time for tick in ticks])
                history.add(ticks)


def _backup(
    installation: Installation, secrets: bool, copy: Path | None, contents: Contents | None
) -> Backup:
    page, models, left_out = settings_to_back_up(installation.configuration, secrets)
    if installation.is_hub and contents and not (page.rooms or installation.has_folder):
        page = page.model_copy(update={"rooms": {name: {} for name in contents.rooms if name}})
    if not (contents or page.rooms or page.settings.keys() - {"room.timezone"}):
        raise UserError(
            f"there is nothing to back up: {installation.configuration.file} names no history, "
            "and sets nothing of a room; check that it is the right file"
        )
    files: dict[str, bytes | Path] = {SETTINGS: page.model_dump_json(indent=2).encode()}
    files |= {f"models/{name}.json": content for name, content in models.items()}
    accounts = Accounts(installation.own_settings.state.folder).all
    if accounts and secrets:
        files[ACCOUNTS] = StoredAccounts(accounts=accounts).model_dump_json(indent=2).encode()
    elif accounts:
        left_out.append("accounts")
    notes = [f"It holds the {installation.kind}'s settings{' and its own model' * bool(models)}."]
    own = installation.own_settings
    if page.rooms and not (own.fusion.room_files() or PageSettings.read(own.state.folder).rooms):
        notes.append("The rooms are those of the history. Files that `--rooms` names are not in it.")
    if copy and contents:
        files[HISTORY] = copy
        zone = RoomSettings.model_validate({"timezone": page.settings.get("room.timezone")})
        notes.append(f"It holds {describe(contents, zone)}.")
    else:
        notes.append("It holds no counts, since `history.file` is not set.")
    notes.append(
        "It holds secrets, so guard it like a password."
        if secrets
        else "It holds no secrets: no accounts, no broker's password and no key of a hub."
    )
    manifest = Manifest(
        made_by=f"sniffd {__version__}",
        made=datetime.now(UTC).replace(microsecond=0),
        kind=installation.kind,
        holds_secrets=secrets,
        left_out=left_out,
    )
    return Backup(manifest, files, notes)
