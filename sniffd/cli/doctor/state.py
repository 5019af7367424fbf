"""Whether the page can keep its settings and passwords, and whether it has an owner."""

import os
import shutil
from pathlib import Path

from sniffd.cli.doctor.findings import Finding, problem
from sniffd.core.errors import UserError
from sniffd.core.state_files import acting_as_owner, nearest_existing
from sniffd.core.user_files import expand_home
from sniffd.daemon.accounts import Accounts
from sniffd.settings.page import PageSettings

_MIN_FREE_BYTES = 10 << 20


def check_state(folder: Path, is_hub: bool) -> Finding:
    folder = expand_home(folder).absolute()
    nearest = nearest_existing(folder)
    if os.geteuid() not in (0, nearest.lstat().st_uid):
        return Finding("info", f"{folder} is another user's, so it is not checked", "use sudo")
    with acting_as_owner(folder):  # root could read what the service cannot
        try:
            PageSettings.read(folder)
            accounts = Accounts(folder).all
        except UserError as error:
            return problem(error)
        if not os.access(nearest, os.W_OK, effective_ids=True):
            fix = "check its permissions, and that the disk is not read-only"
            return Finding("PROBLEM", f"sniffd cannot write to {nearest}", fix)
    if shutil.disk_usage(nearest).free < _MIN_FREE_BYTES:
        return Finding("PROBLEM", f"the disk with {folder} is full", "free some space")
    if not accounts:
        fix = f"`sudo sniffd code{' --hub' * is_hub}` gives a code for choosing one"
        return Finding("info", "the page has no owner's password yet", fix)
    return Finding("ok", f"{folder} keeps the page's settings and accounts")
