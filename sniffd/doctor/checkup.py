"""The checks, in the order in which a new user would meet the problems."""

import platform
from collections.abc import Iterator
from pathlib import Path

from sniffd import __version__
from sniffd.doctor.adapters import check_adapters
from sniffd.doctor.calibration import check_calibration
from sniffd.doctor.files import check_files
from sniffd.doctor.findings import Finding, problem
from sniffd.doctor.port import check_port
from sniffd.doctor.swap import check_swap
from sniffd.errors import UserError
from sniffd.radio.privileges import require_privileges
from sniffd.settings import Settings
from sniffd.settings.loading import load_settings


def check_up(config: Path | None, flags: dict[str, str | None]) -> Iterator[Finding]:
    yield Finding("info", f"sniffd {__version__}, on Python {platform.python_version()}")
    try:
        settings = load_settings(config, flags)
        if not settings.capture.manage:
            settings.capture.unmanaged_interfaces()
        yield Finding("ok", f"the settings in {config} are valid" if config else "using the default settings")
        valid = True
    except UserError as error:
        yield problem(error)
        settings, valid = Settings(), False
    if valid:
        yield from check_files(settings)
        yield from check_calibration(settings)
        yield from check_port(settings.http)
    try:
        require_privileges(settings.capture.manage)
        yield Finding("ok", "this user has the privileges to listen")
        privileged = True
    except UserError as error:
        yield problem(error)
        privileged = False
    yield check_swap()
    # With broken settings there is no telling which adapter is meant, so none is touched.
    yield from check_adapters(settings, listen=valid and privileged)
