import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from sniffd.cli.installed import Hub, installed_config
from sniffd.cli.options import Config
from sniffd.core.errors import UserError
from sniffd.core.state_files import acting_as_owner
from sniffd.core.user_files import cannot_read, expand_home, writing
from sniffd.daemon.backup.archive import HISTORY, Archive, write_archive
from sniffd.daemon.backup.disk import new_private_file, size_text, sync_folder
from sniffd.daemon.backup.installation import Installation
from sniffd.settings.loading import read_configuration
from sniffd.settings.page import PageSettings
from sniffd.settings.state import INSTALLED_HUB, INSTALLED_SENSOR


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .zip file to write. It must be new.")],
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Also hold the accounts, the broker's password and a hub's key.")
    ] = False,
    config: Config = None,
    hub: Hub = False,
) -> None:
    """Save the settings, history, head counts, calibration and model in one file.

    The daemon may run meanwhile. Without --config it is for the installed service.
    """
    from sniffd.daemon.backup.handover import have_ticks_saved
    from sniffd.daemon.backup.making import collected

    file, installation = expand_home(file), _installation(config, hub)
    if file.is_dir():
        raise UserError(f"{file} is a folder; name a file in it, such as {file / 'sniffd-backup.zip'}")
    if str(file) == "-":
        raise UserError("a backup is not written to standard output; name a file")
    _refuse_existing(file)
    folder = installation.own_settings.state.folder
    if folder and not (expand_home(folder).is_absolute() or installation.folder.exists()):
        raise UserError(f"state.folder: there is no {installation.folder}; run this where the daemon runs")
    # It has its name only once it is whole.
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    with writing(file):
        with new_private_file(draft) as out:
            with _as_service(installation):
                is_all_saved = have_ticks_saved(installation)
                with collected(installation, secrets) as made:
                    write_archive(out, made.manifest, made.files)
            _refuse_existing(file)  # minutes may have passed
        _hand_to_caller(draft)
        draft.rename(file)
        sync_folder(file.parent)
    print(f"The backup is in {file} ({size_text(file.stat().st_size)}).", *made.notes, sep="\n")
    if HISTORY in made.files and not is_all_saved:
        print("Counts that a running daemon has not saved yet are missing: as a rule, five minutes at most.")
    if not (config or installation.is_hub) and INSTALLED_HUB.exists():
        print("This machine is a hub too. Back that up with --hub.")


def restore(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A backup, or a file that an earlier restore has kept.")
    ],
    config: Config = None,
    hub: Hub = False,
) -> None:
    """Restore a backup. What it replaces is kept, and can be put back.

    A running daemon takes it up by itself. Without --config it is for the installed service.
    """
    from sniffd.daemon.backup.handover import have_restore_finished
    from sniffd.daemon.backup.replacing import all_kept, last_restore
    from sniffd.daemon.backup.restoring import prepare_putting_back, prepare_restore

    file, installation = expand_home(file), _installation(config, hub)
    if file.is_dir():
        raise UserError(f"{file} is a folder; if it is a backup that was unzipped, zip it again")
    with ExitStack() as stack:
        try:
            if file.exists() and not file.is_file():
                raise UserError(f"{file} is not a file; save the backup as one first")
            opened, real_path = stack.enter_context(file.open("rb")), file.resolve()
        except OSError as error:
            raise UserError(cannot_read(file, error)) from None
        stack.enter_context(_as_service(installation))
        installation.refuse_another_daemon()
        have_restore_finished(installation)  # one that was cut off
        if named := [kept for kept in all_kept(installation) if real_path in map(Path.resolve, kept.files)]:
            prepare_putting_back(named[0], installation)
        else:
            prepare_restore(Archive(opened, str(file)), installation)
        by_daemon = have_restore_finished(installation)
        done = last_restore(installation)
        if done is None:
            raise UserError(f"cannot record how the restore ended; free some space in {installation.folder}")
        if done.state == "failed":
            raise UserError(f"the restore failed, and nothing was changed: {done.notes[0]}")
        replaced = next(kept for kept in all_kept(installation) if kept.ending == done.kept).files
    print(*done.notes, sep="\n")
    print("The running daemon has taken it up." if by_daemon else "The daemon uses it from its next start.")
    print("\nWhat it replaced is kept:", *replaced, sep="\n  ")
    options = " --hub" * hub + (f" --config {config}" if config else "")
    print(f"To put that back:\n  {'sudo ' * (os.geteuid() == 0)}sniffd restore {replaced[0]}{options}")


def _refuse_existing(file: Path) -> None:
    if os.path.lexists(file):
        raise UserError(f"{file} is there already, and is left as it is; name a new file")


def _installation(config: Path | None, hub: bool) -> Installation:
    from sniffd.history.copies import rooms_in

    if (path := installed_config(config, hub)) is None:
        raise UserError("sniffd is not installed as a service here; pass its settings with --config")
    sensor = Installation(read_configuration(path))
    if path.absolute() == INSTALLED_SENSOR and not hub:
        return sensor
    is_hub = hub or path.absolute() == INSTALLED_HUB or bool(sensor.own_settings.fusion.rooms)
    with suppress(UserError), _as_service(sensor):  # the command itself reports a fault of these files
        is_hub = is_hub or bool(PageSettings.read(sensor.own_settings.state.folder).rooms)
        is_hub = is_hub or bool(sensor.history and rooms_in(sensor.history))
    return Installation(read_configuration(path, is_hub=is_hub))


@contextmanager
def _as_service(installation: Installation) -> Iterator[None]:
    """Root acts as the daemon's user, who must be able to read what is written."""
    places = [*filter(None, [installation.folder if installation.has_folder else None, installation.history])]
    home = next(filter(os.path.lexists, places), places[0] if places else None)
    with ExitStack() as stack:
        if home and os.geteuid() != 0:
            nearest = next(each for each in (home, *home.parents) if os.path.lexists(each))
            if not os.access(nearest, os.R_OK):
                raise UserError(f"cannot read {nearest}: it is the service's; use sudo")
        elif home:
            stack.enter_context(acting_as_owner(home))
        yield


def _hand_to_caller(path: Path) -> None:
    """Whoever typed sudo will want to copy it elsewhere."""
    with suppress(KeyError, ValueError, OSError):  # a USB stick may know no owners
        os.chown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]), follow_symlinks=False)
