"""What the installer and the rollback share as programs: errors, output, signals and child processes."""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_LOCK = Path("/run/sniffd-install.lock")


class InstallError(Exception):
    """Its text gives the cause, a semicolon and the fix."""


def say(text: str, descriptor: int = 1) -> None:
    """The terminal may be gone, and that must not stop the work halfway."""
    with suppress(OSError):
        os.write(descriptor, f"{text}\n".encode())


def run(*command: str | Path, failure: str = "") -> str:
    """Gives the output. Without a text for the failure, the error has the command's own."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode and failure:
        say(done.stderr.strip(), 2)
        raise InstallError(failure)
    if done.returncode:
        raise InstallError(done.stderr.strip() or f"{command[0]} failed with status {done.returncode}")
    return done.stdout.strip()


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def apt_install(package: str, fix: str) -> None:
    failure = f"apt could not install {package}; {fix}"
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    run(*apt, "update", failure=failure)
    run(*apt, "install", "--yes", package, failure=failure)


def run_as_root(name: str, work: Callable[[], None]) -> None:
    if os.geteuid():
        sys.exit(f"{name}: this needs root; run it with sudo")
    if not Path("/run/systemd/system").is_dir():
        sys.exit(f"{name}: systemd is not running here; use `pip install .` and `sniffd run`")
    os.umask(0o022)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as when an SSH connection drops
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    with _LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"{name}: another install or rollback is running; wait for it to end")
        try:
            work()
        except (InstallError, OSError) as error:
            say("\n".join([f"{name}: {error}", *getattr(error, "__notes__", ())]), 2)
            sys.exit(1)


def ignore_interrupts() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _interrupt(*_: object) -> None:
    raise InstallError("interrupted")
