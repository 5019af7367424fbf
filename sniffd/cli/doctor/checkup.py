"""The checks, in the order in which a new user would meet the problems."""

import platform
from collections.abc import Iterator
from pathlib import Path

from sniffd.capture.radio.privileges import require_privileges
from sniffd.cli.doctor.adapters import check_adapters
from sniffd.cli.doctor.broker import check_broker
from sniffd.cli.doctor.calibration import check_calibration
from sniffd.cli.doctor.files import check_files
from sniffd.cli.doctor.findings import Finding, problem
from sniffd.cli.doctor.port import check_port, check_public_port
from sniffd.cli.doctor.state import check_state
from sniffd.cli.doctor.swap import check_swap
from sniffd.core.errors import UserError
from sniffd.core.version import __version__
from sniffd.daemon.site import Site
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings


def check_up(config: Path | None, flags: dict[str, str | None], is_hub: bool = False) -> Iterator[Finding]:
    yield Finding("info", f"sniffd {__version__}, on Python {platform.python_version()}")
    try:
        settings = load_settings(config, flags)
        by_room = {"": settings}
        if is_hub := is_hub or bool(settings.fusion.rooms and not settings.fusion.room):
            by_room = dict(Site.load(config, flags, is_hub).by_room())
        elif not settings.capture.manage:
            settings.capture.unmanaged_interfaces()
        yield Finding("ok", f"the settings in {config} are valid" if config else "using the default settings")
        valid = True
    except UserError as error:
        yield problem(error)
        settings, valid = Settings(), False
    if valid:
        yield from _check_site(settings, by_room, is_hub)
    yield check_swap()
    if not is_hub:
        yield from _check_radio(settings, valid)


def _check_site(settings: Settings, by_room: dict[str, Settings], is_hub: bool) -> Iterator[Finding]:
    if is_hub and by_room:
        yield Finding("ok", f"this is a hub, with the rooms {', '.join(by_room)}")
    elif is_hub:
        yield Finding("warning", "this hub has no room yet", "add one on its page, under Rooms and sensors")
    yield from check_files(settings)
    if settings.state.folder:
        yield check_state(settings.state.folder, is_hub)
    for room, own in by_room.items():
        yield from check_calibration(own, room)
    yield from check_port(settings.http)
    if public := settings.public.http:
        yield check_public_port(public)
    yield from check_broker(settings, is_hub)


def _check_radio(settings: Settings, valid: bool) -> Iterator[Finding]:
    try:
        require_privileges(settings.capture.manage)
        yield Finding("ok", "this user has the privileges to listen")
        privileged = True
    except UserError as error:
        yield problem(error)
        privileged = False
    # With broken settings there is no telling which adapter is meant, so none is touched.
    yield from check_adapters(settings, listen=valid and privileged)
