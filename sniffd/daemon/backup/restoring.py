"""Restores a backup, or puts back what a restore replaced. All is checked before anything is changed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sniffd.core.errors import HistoryError, SettingsError, UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.core.user_files import replace_file, writing
from sniffd.counting.model import read_model, restored_model_path
from sniffd.daemon.accounts import ACCOUNTS_FILE, StoredAccounts
from sniffd.daemon.backup.archive import HISTORY, SETTINGS, Archive
from sniffd.daemon.backup.disk import new_private_file, require_space, sync_folder, with_ending
from sniffd.daemon.backup.installation import STATE_FILES, Installation, with_new_accounts
from sniffd.daemon.backup.making import describe
from sniffd.daemon.backup.replacing import (
    UNPACKED,
    Kept,
    discard_unpacked,
    finish_replacing,
    pending_restore,
    replace_files,
)
from sniffd.daemon.backup.settings import model_name, models_named, settings_to_restore
from sniffd.daemon.startup import check_that_it_starts
from sniffd.history.copies import Contents, checked_contents
from sniffd.settings.page import PageSettings
from sniffd.settings.resolver import Configuration, resolve, without_conflicts

Record = TypeVar("Record", bound=BaseModel)
# Keeps a daemon from using the files during its block.
Stopped = Callable[[], AbstractContextManager[None]]

_LATER_OR_DAMAGED = "upgrade sniffd if a later version made it, or use another backup"


def restore_backup(archive: Archive, installation: Installation, stopped: Stopped) -> list[str]:
    """Returns what the owner must know, in sentences. Raises UserError, with nothing changed."""
    manifest = archive.manifest
    if manifest.kind != installation.kind:
        option = "with --hub" if manifest.kind == "hub" else "without --hub"
        raise archive.refusal(
            f"is a {manifest.kind}'s backup, and this is a {installation.kind}; "
            f"restore it on a {manifest.kind}'s page, or there {option}"
        )
    backup = _read_record(archive, SETTINGS, PageSettings)
    try:
        resolve(Configuration(is_hub=True), backup)
    except SettingsError as error:
        name, why = next(iter(error.by_setting.items()))
        raise archive.refusal(f"has a wrong {name}: {why}; {_LATER_OR_DAMAGED}") from None
    with _only_restore(installation, stopped):
        try:
            page, remarks = settings_to_restore(backup, manifest.left_out, installation.configuration)
            room = check_that_it_starts(installation.configuration, page).settings.room
        except UserError as error:
            raise archive.refusal(f"has settings with which sniffd would not start here: {error}") from None
        notes = [f"The backup of {room.local(manifest.made.timestamp()):%Y-%m-%d %H:%M} is restored."]
        models = {name: _checked_model(archive, name) for name in models_named(backup)}
        records = {
            file.name: _read_record(archive, file.name, file.model)
            for file in STATE_FILES
            if file.name in manifest.files
        }
        remarks += _about_accounts(archive, installation)
        if HISTORY in manifest.files:
            notes.append(f"It has {describe(_unpack_history(archive, installation), room)}.")
        else:
            notes.append("It has no history, so the present one stays.")
        for name in models_named(page):
            with writing(path := restored_model_path(installation.folder, name)):
                replace_file(path, models[name], mode=0o600)
        for name, record in {**records, installation.page_file.name: page}.items():
            write_state(with_ending(installation.folder / name, UNPACKED), record)
        with stopped():
            replace_files(installation, UNPACKED)
    return notes + remarks


def put_back(kept: Kept, installation: Installation, stopped: Stopped) -> list[str]:
    """What is there now is kept in its turn."""
    with _only_restore(installation, stopped):
        if (page := read_state(kept.files[0], PageSettings)) is None:
            raise UserError(f"{kept.files[0]} is no longer kept")
        page = without_conflicts(installation.configuration, page)
        room = check_that_it_starts(installation.configuration, page).settings.room
        with stopped():
            replace_files(installation, kept.ending)
    return [f"All that was replaced on {room.local(kept.time.timestamp()):%Y-%m-%d %H:%M} is back."]


@contextmanager
def _only_restore(installation: Installation, stopped: Stopped) -> Iterator[None]:
    installation.make_folder()
    with installation.locked(alone=True):
        if pending_restore(installation):
            with stopped():
                finish_replacing(installation)
        discard_unpacked(installation)
        try:
            yield
        finally:
            if not pending_restore(installation):
                discard_unpacked(installation)


def _read_record(archive: Archive, member: str, model: type[Record]) -> Record:
    try:
        return model.model_validate_json(archive.read(member))
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")[:100]
        raise archive.refusal(f"has a {member} that cannot be used: {why}; {_LATER_OR_DAMAGED}") from None


def _checked_model(archive: Archive, name: str) -> str:
    member = f"models/{name}.json"
    if member not in archive.manifest.files or model_name(content := archive.read(member)) != name:
        raise archive.refusal("lacks the model that its settings name; use another backup")
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "model.json").write_bytes(content)
        try:
            read_model.__wrapped__(path)
        except UserError:
            raise archive.refusal(f"has a model that this sniffd cannot use; {_LATER_OR_DAMAGED}") from None
    return content.decode()


def _about_accounts(archive: Archive, installation: Installation) -> list[str]:
    present = read_state(installation.folder / ACCOUNTS_FILE, StoredAccounts) or StoredAccounts()
    if ACCOUNTS_FILE in archive.manifest.files:
        merged = with_new_accounts(present, _read_record(archive, ACCOUNTS_FILE, StoredAccounts))
        if names := ", ".join(account.name for account in merged.accounts[len(present.accounts) :]):
            return [f"These accounts are added, with the passwords that they had: {names}."]
    elif "accounts" in archive.manifest.left_out:
        if present.accounts:
            return ["The accounts are as they were here. Add any that are missing under Accounts."]
        command = "sudo sniffd code" + " --hub" * installation.is_hub
        return [f"The backup holds no accounts. To choose a password, run `{command}`."]
    return []


def _unpack_history(archive: Archive, installation: Installation) -> Contents:
    if installation.history is None:
        raise archive.refusal(
            f"has a history, and {installation.configuration.file} has no place for it; set history.file"
        )
    path = with_ending(installation.history, UNPACKED)
    require_space(path.parent, archive.manifest.files[HISTORY].bytes, "the backup's history")
    with writing(path), new_private_file(path) as file:
        archive.copy(HISTORY, file)
    sync_folder(path.parent)
    try:
        return checked_contents(path)
    except HistoryError:
        raise archive.refusal(f"has a history that cannot be read; {_LATER_OR_DAMAGED}") from None
