"""Makes a backup, whether or not the daemon runs. It writes nothing beside the files that it reads."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from sniffd.core.errors import UserError
from sniffd.core.state_files import read_state
from sniffd.core.user_files import cannot_read
from sniffd.core.version import __version__
from sniffd.daemon.backup.archive import HISTORY, SETTINGS, Manifest, write_archive
from sniffd.daemon.backup.disk import require_space
from sniffd.daemon.backup.installation import STATE_FILES, Installation
from sniffd.daemon.backup.replacing import pending_restore
from sniffd.daemon.backup.settings import settings_to_back_up
from sniffd.daemon.room import Room
from sniffd.history.copies import Contents, checked_contents, copy_history
from sniffd.settings.room import RoomSettings


def write_backup(
    out: IO[bytes], installation: Installation, copy: Path, secrets: bool, rooms: Sequence[Room] = ()
) -> list[str]:
    """Returns what it holds, in sentences.

    The history is copied to `copy` meanwhile. `rooms` are the daemon's, if it is the caller.
    """
    with installation.locked():
        if installation.has_folder and pending_restore(installation):
            raise UserError("a restore has not ended yet; start sniffd, which finishes it, and try again")
        try:
            return _write_backup(out, installation, copy, secrets, rooms)
        finally:
            copy.unlink(missing_ok=True)


def describe(contents: Contents, room: RoomSettings) -> str:
    """As in "the counts of 3 rooms up to 2025-03-01 12:30, and 14 head counts"."""
    if contents.last_tick is None:
        return "a history with no counts yet"
    rooms = f" of {len(contents.rooms)} rooms" if len(contents.rooms) > 1 else ""
    head_counts = f"{contents.head_counts or 'no'} head count{'s' * (contents.head_counts != 1)}"
    return f"the counts{rooms} up to {room.local(contents.last_tick):%Y-%m-%d %H:%M}, with {head_counts}"


def _write_backup(
    out: IO[bytes], installation: Installation, copy: Path, secrets: bool, rooms: Sequence[Room]
) -> list[str]:
    page, models, left_out = settings_to_back_up(installation.configuration, secrets)
    files: dict[str, bytes | Path] = {f"models/{name}.json": content for name, content in models.items()}
    notes = [f"It holds the {installation.kind}'s settings{' and its own model' * bool(models)}."]
    has_no_rooms = installation.is_hub and installation.has_folder and not page.rooms
    if has_no_rooms and installation.history and not installation.history.exists():
        notes.append("It holds no counts, since the history begins with the first room.")
    elif installation.history:
        notes += _copy_history(installation.history, copy, rooms)
        files[HISTORY], contents = copy, checked_contents(copy)
        zone = RoomSettings.model_validate({"timezone": page.settings.get("room.timezone")})
        notes.append(f"It holds {describe(contents, zone)}.")
        # Without a state folder such a hub has its rooms from --rooms, which only the daemon sees.
        if installation.is_hub and not (page.rooms or installation.has_folder):
            page = page.model_copy(update={"rooms": {name: {} for name in contents.rooms if name}})
            notes.append("The rooms are those of the history. Files that `--rooms` names are not in it.")
    elif page.rooms or page.settings.keys() - {"room.timezone"}:
        notes.append("It holds no counts, since `history.file` is not set.")
    else:
        raise UserError(
            f"there is nothing to back up: {installation.configuration.file} names no history, "
            "and sets nothing of a room; check that it is the right file"
        )
    if installation.is_hub and not page.rooms:
        notes.append("The hub has no rooms. If it is started with `--rooms`, back it up on its page.")
    files[SETTINGS] = page.model_dump_json(indent=2).encode()
    for file in STATE_FILES if installation.has_folder else ():
        try:
            record = read_state(installation.folder / file.name, file.model)
        except UserError:  # on a failing card, the counts matter more
            notes.append(f"It lacks {file.name}, which cannot be read.")
            continue
        if record and file.is_secret and not secrets:
            left_out.append(Path(file.name).stem)
        elif record:
            files[file.name] = record.model_dump_json(indent=2).encode()
    manifest = Manifest(
        made_by=f"sniffd {__version__}",
        made=datetime.now(UTC).replace(microsecond=0),
        kind=installation.kind,
        holds_secrets=secrets,
        left_out=left_out,
    )
    write_archive(out, manifest, files)
    if secrets:
        return [*notes, "It holds secrets, so guard it like a password."]
    return [*notes, "It holds no secrets: no accounts, passwords, keys or addresses for notifications."]


def _copy_history(history: Path, copy: Path, rooms: Sequence[Room]) -> list[str]:
    for room in rooms:
        room.save()
    try:
        size = history.stat().st_size
    except OSError as error:
        raise UserError(f"history.file: {cannot_read(history, error)}") from error
    require_space(copy.parent, size, "a backup's copy of the history")
    return copy_history(history, copy)
