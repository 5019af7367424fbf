"""Makes an installed version the running one. If that fails, all is put back as it was."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

import broker
import going_back
import services
import site_files
import versions
from process import InstallError, ignore_interrupts, run, say

_COMMAND = Path("/usr/local/bin/sniffd")
_CHECK_SETTINGS = Path(__file__).with_name("check_settings.py")


def switch_to(
    version: Path, names: Collection[str], configure: Callable[[], str] = str, returning: bool = False
) -> str:
    """Restarts the services in `names` on this version, after `configure`. Gives what to tell the user.

    A version that is `returning` gets its stored files back.
    """
    files, running = site_files.snapshot(), services.in_use()
    counting = [name for name in running if services.is_counting(name)]
    try:
        _check_settings(version, names)
        summary = configure()
        if (former := versions.current()) and former != version:
            going_back.keep_state(former, running)
    except BaseException as error:
        ignore_interrupts()
        site_files.restore(files)
        error.add_note("Nothing was changed.")
        raise

    former, before_former = versions.current(), versions.previous()
    if former and not (former / "units").is_dir():  # it is not whole, so it is nothing to go back to
        former = None
    try:
        if returning:
            summary = _put_files_back(version, running)
        if former != version:
            versions.point(versions.PREVIOUS, former)
        _activate(version)
        say(f"Starting sniffd {version.name}, and waiting for it")
        services.restart(names, counting)
    except BaseException as error:
        if former:
            ignore_interrupts()
            say(f"That failed, so sniffd {former.name} is put back")
            versions.point(versions.CURRENT, former)
            versions.point(versions.PREVIOUS, before_former)
            site_files.restore(files)
            error.add_note(_restart_former(former, version, {*names} - {*running}, running, counting))
        raise
    versions.remove_unused()
    return summary


def _check_settings(version: Path, names: Collection[str]) -> None:
    if not (files := site_files.settings_of(names)):
        return
    try:
        run(version / "bin/python", _CHECK_SETTINGS, *files)
    except InstallError as error:
        raise InstallError(f"sniffd {version.name} cannot use the settings: {error}") from None


def _put_files_back(version: Path, names: Collection[str]) -> str:
    for name in names:
        run("systemctl", "stop", name)
    if site_files.HUB.service in names:
        broker.forget_changes()
    return going_back.put_back(version, names)


def _activate(version: Path) -> None:
    for unit in site_files.UNITS:
        site_files.replace_file(unit, (version / "units" / unit.name).read_bytes())
    versions.point(versions.CURRENT, version)
    versions.point(_COMMAND, versions.CURRENT / "bin/sniffd")
    os.sync()
    services.reload_configuration()


def _restart_former(
    former: Path, failed: Path, new: Collection[str], running: Collection[str], counting: list[str]
) -> str:
    try:
        services.reload_configuration()
        for name in new:
            run("systemctl", "stop", name)
        remarks = _put_files_back(former, running) if former != failed else ""
        services.restart(running, counting)
    except InstallError as error:
        return f"sniffd {former.name} is back with its settings, but fails too: {error}"
    return f"sniffd {former.name} is back, with the settings as they were.\n{remarks}".strip()
