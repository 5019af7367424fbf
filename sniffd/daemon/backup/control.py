"""The socket in the state folder, on which `sniffd backup` and `sniffd restore` reach the running daemon.

A command sends one word. To "save", the daemon saves the counts that wait in its memory. To "stop", it
stops its threads until the command hangs up. It answers "done" if it has done so.
"""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256

from sniffd.core.errors import UserError
from sniffd.core.user_files import writing
from sniffd.daemon.backup.installation import Installation
from sniffd.daemon.backup.replacing import finish_replacing, pending_restore
from sniffd.daemon.site import Site
from sniffd.settings.state import restart_command

log = logging.getLogger(__name__)

_SOCKET = "control.sock"
_SAVE, _STOP, _DONE = b"save", b"stop", b"done"
_PATIENCE_SECONDS = 90


@contextmanager
def answering_commands(site: Site) -> Iterator[None]:
    """For a daemon's whole life. It first waits for a restore that is at work, or finishes one."""
    installation = Installation(site.configuration)
    with ExitStack() as stack:
        if site.folder:
            try:
                installation.make_folder()
                with installation.locked(wait=True), writing(installation.folder):
                    finish_replacing(installation)
                    stack.enter_context(_listening(site, installation))
                    for download in installation.folder.glob("download-*"):
                        download.unlink()
            except UserError as error:  # counting needs no state folder
                log.warning("%s", error)
            site.finish_restart()
        marker = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        with suppress(OSError):  # another daemon has marked it already
            marker.bind(_marker_of_history(installation))
        yield


def have_counts_saved(installation: Installation) -> bool:
    """False if some may still wait in a daemon's memory."""
    with suppress(OSError), _connected(installation) as daemon:
        return _ask(daemon, _SAVE) if daemon else not _is_history_in_use(installation)
    return False


def is_daemon_running(installation: Installation) -> bool:
    """Raises UserError for one that cannot be asked to stop, since it would write on."""
    with _connected(installation) as daemon:
        if not daemon and _is_history_in_use(installation):
            raise UserError(
                f"a sniffd that was started with another state.folder, or none, uses {installation.history}; "
                "stop it, or restart it with these settings, and try again"
            )
        return bool(daemon)


@contextmanager
def daemon_stopped(installation: Installation) -> Iterator[None]:
    with _connected(installation) as daemon:
        if daemon and not _ask(daemon, _STOP):
            command = restart_command(installation.is_hub)
            raise UserError(
                f"the daemon does not stop, so nothing was changed; run `{command}`, and try again"
            )
        yield


@contextmanager
def _listening(site: Site, installation: Installation) -> Iterator[None]:
    with _connected(installation) as other:
        if other:
            raise UserError(f"another sniffd uses {installation.folder}; give each its own state.folder")
    path = installation.folder / _SOCKET
    with socket.socket(socket.AF_UNIX) as listener, _address(installation) as address:
        path.unlink(missing_ok=True)
        listener.bind(address)
        path.chmod(0o600)
        listener.listen()
        threading.Thread(target=_answer_all, args=[listener, site], name="commands", daemon=True).start()
        yield
    with suppress(OSError):
        path.unlink()


def _answer_all(listener: socket.socket, site: Site) -> None:
    installation = Installation(site.configuration)
    while listener.fileno() >= 0:
        with suppress(OSError, UserError), listener.accept()[0] as command:
            if (word := command.recv(len(_SAVE))) == _SAVE:
                for room in site.rooms:
                    room.save()
                if not any(room.store.problem for room in site.rooms):
                    command.sendall(_DONE)
            elif word == _STOP:
                with site.stopped():
                    command.sendall(_DONE)
                    command.recv(1)
                    if pending_restore(installation):  # the command was killed halfway
                        finish_replacing(installation)


def _ask(daemon: socket.socket, word: bytes) -> bool:
    with suppress(OSError):
        daemon.sendall(word)
        return daemon.recv(len(_DONE)) == _DONE
    return False


@contextmanager
def _connected(installation: Installation) -> Iterator[socket.socket | None]:
    """None if no daemon listens."""
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(_PATIENCE_SECONDS)
        is_connected = False
        with suppress(UserError, FileNotFoundError), _address(installation) as address:
            is_connected = daemon.connect_ex(address) == 0
        yield daemon if is_connected else None


@contextmanager
def _address(installation: Installation) -> Iterator[str]:
    """A socket's path may have only 107 bytes, so this one leads through the open folder."""
    folder = os.open(installation.folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)


def _marker_of_history(installation: Installation) -> str:
    """The name of an abstract socket, which shows even a daemon that has no state folder."""
    return f"\0sniffd/history/{sha256(os.fsencode(installation.history or '')).hexdigest()}"


def _is_history_in_use(installation: Installation) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as caller:
        return bool(installation.history) and caller.connect_ex(_marker_of_history(installation)) == 0
