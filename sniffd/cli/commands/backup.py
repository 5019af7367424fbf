import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sniffd.cli.installed import Hub, installed_config
from sniffd.cli.options import Config
from sniffd.core.errors import UserError
from sniffd.core.state_files import acting_as_owner, nearest_existing
from sniffd.core.user_files import cannot_read, expand_home, writing
from sniffd.daemon.backup.archive import Archive
from sniffd.daemon.backup.disk import new_private_file, size_text, sync_folder
from sniffd.daemon.backup.installation import Installation
from sniffd.settings.loading import read_configuration
from sniffd.settings.page import PageSettings
from sniffd.settings.state import INSTALLED_HUB, INSTALLED_SENSOR


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .zip file to write. It must be new.")],
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Also hold the accounts, passwords and keys.")
    ] = False,
    config: Config = None,
    hub: Hub = False,
) -> None:
    """Save the settings, history, head counts, calibration and model in one file.

    The daemon may run meanwhile. Without --config it is for the installed service.
    """
    from sniffd.daemon.backup.control import have_counts_saved
    from sniffd.daemon.backup.making import write_backup

    file, installation = expand_home(file), _installation(config, hub)
    if file.is_dir():
        raise UserError(f"{file} is a folder; name a file in it, such as {file / 'sniffd-backup.zip'}")
    if str(file) == "-":
        raise UserError("a backup is not written to standard output; name a file")
    _refuse_existing(file)
    folder = installation.configuration.settings.state.folder
    if folder and not (expand_home(folder).is_absolute() or installation.folder.exists()):
        raise UserError(f"state.folder: there is no {installation.folder}; run this where the daemon runs")
    is_all_saved = have_counts_saved(installation)
    with writing(file), _scratch_folder_beside(file) as scratch:
        with new_private_file(draft := scratch / "backup.zip") as out:
            notes = write_backup(out, installation, scratch / "history.db", secrets)
        _refuse_existing(file)  # minutes may have passed
        _hand_to_caller(draft)
        draft.rename(file)
        sync_folder(file.parent)
    print(f"The backup is in {file} ({size_text(file.stat().st_size)}).", *notes, sep="\n")
    if installation.history and not is_all_saved:
        print(
            "Counts that the daemon has not saved are missing: five minutes at most, unless its disk fails."
        )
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
    from sniffd.daemon.backup.control import daemon_stopped, is_daemon_running
    from sniffd.daemon.backup.replacing import all_kept
    from sniffd.daemon.backup.restoring import put_back, restore_backup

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
        folder = installation.folder  # a restore needs one
        # The daemon's user must be able to read what root writes.
        stack.enter_context(acting_as_owner(_home(installation) or folder))
        by_daemon, stopped = is_daemon_running(installation), partial(daemon_stopped, installation)
        if named := [kept for kept in all_kept(installation) if real_path in map(Path.resolve, kept.files)]:
            notes = put_back(named[0], installation, stopped)
        else:
            notes = restore_backup(Archive(opened, str(file)), installation, stopped)
        replaced = all_kept(installation)[0].files
    print(*notes, sep="\n")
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
    if (home := _home(sensor)) and not os.access(nearest := nearest_existing(home), os.R_OK):
        raise UserError(f"cannot read {nearest}: it is the service's; use sudo")
    if path.absolute() == INSTALLED_SENSOR and not hub:
        return sensor
    is_hub = hub or path.absolute() == INSTALLED_HUB or bool(sensor.configuration.settings.fusion.rooms)
    with suppress(UserError):  # the command itself reports a fault of these files
        is_hub = is_hub or bool(PageSettings.read(sensor.configuration.settings.state.folder).rooms)
        is_hub = is_hub or bool(sensor.history and rooms_in(sensor.history))
    return Installation(read_configuration(path, is_hub=is_hub))


def _home(installation: Installation) -> Path | None:
    """A file or folder of the daemon's user, or where it will be."""
    places = [*filter(None, [installation.folder if installation.has_folder else None, installation.history])]
    return next(filter(os.path.lexists, places), places[0] if places else None)


@contextmanager
def _scratch_folder_beside(file: Path) -> Iterator[Path]:
    """A second process removes it once its input closes, which happens even if this one is killed."""
    folder = tempfile.mkdtemp(prefix=".sniffd-backup-", dir=file.parent)
    remover = ["/bin/sh", "-c", 'trap "" HUP INT TERM; read _; command -p rm -rf -- "$0"', folder]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)


def _hand_to_caller(path: Path) -> None:
    """Whoever typed sudo will want to copy it elsewhere."""
    with suppress(KeyError, ValueError, OSError):  # a USB stick may know no owners
        os.chown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]), follow_symlinks=False)
