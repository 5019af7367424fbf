"""How a command gets the running daemon's help: it leaves a file in the state folder, and waits."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from sniffd.core.errors import UserError
from sniffd.daemon.backup.installation import Installation
from sniffd.daemon.backup.replacing import discard_incoming, finish, pending_restore
from sniffd.daemon.site import Site
from sniffd.settings.state import restart_command

log = logging.getLogger(__name__)

DOWNLOAD_PATTERN = "download-{}.zip"
DOWNLOAD_SECONDS = 3600
_SAVE_FILE = "save-now"
_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 90


def installation_of(site: Site) -> Installation:
    return Installation(site.configuration)


@contextmanager
def holding_files(site: Site) -> Iterator[None]:
    """For a daemon's whole life. It first finishes a restore that was cut off."""
    with ExitStack() as stack:
        if (installation := installation_of(site)).history:
            stack.enter_context(installation.using_history())
        if site.folder:
            try:
                stack.enter_context(installation.as_daemon())
            except UserError as error:  # counting needs no state folder
                log.warning("%s", error)
            else:
                finish(installation)
                with suppress(UserError, OSError), installation.alone():
                    if not pending_restore(installation):
                        discard_incoming(installation)
                site.finish_restart()
        yield


def answer_requests(site: Site, stop: threading.Event) -> None:
    """A thread of the daemon. It also deletes a backup that was made for the page, after an hour."""
    installation = installation_of(site)
    while not stop.wait(_POLL_SECONDS):
        with suppress(OSError):
            if (request := installation.folder / _SAVE_FILE).exists():
                for room in site.rooms:
                    room.save()
                if not any(room.store.problem for room in site.rooms):
                    request.unlink()
                else:
                    request.replace(request.with_suffix(".failed"))
            for path in installation.folder.glob(DOWNLOAD_PATTERN.format("*")):
                if abs(time.time() - path.stat().st_mtime) > DOWNLOAD_SECONDS:
                    path.unlink()
        if pending_restore(installation) and not site.restarting.is_set():
            site.restart(while_stopped=partial(finish, installation))


def have_ticks_saved(installation: Installation) -> bool:
    """False if some may still wait in a daemon's memory."""
    if not (installation.has_folder and installation.folder.is_dir()):
        return False
    request = installation.folder / _SAVE_FILE
    failed = request.with_suffix(".failed")
    try:
        failed.unlink(missing_ok=True)
        request.touch(0o600)
        for _ in _polls():
            with installation.without_daemon() as no_daemon:
                if no_daemon or not request.exists():
                    return not failed.exists()
    except (OSError, UserError):  # as on a disk that can only be read
        pass
    finally:
        with suppress(OSError):
            request.unlink(missing_ok=True)
            failed.unlink(missing_ok=True)
    return False


def have_restore_finished(installation: Installation) -> bool:
    """By the daemon or, if none runs, here. Says whether a daemon did it."""
    for _ in _polls():
        with installation.without_daemon() as no_daemon:
            if no_daemon:
                finish(installation)
        if not pending_restore(installation):
            return not no_daemon
    raise UserError(f"the daemon does not take it up; run `{restart_command(installation.is_hub)}`")


def _polls() -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(_POLL_SECONDS / 2)
