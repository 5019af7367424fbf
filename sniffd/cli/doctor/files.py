"""Checks that the files which the settings name are there."""

from collections.abc import Iterator
from pathlib import Path

from sniffd.cli.doctor.findings import Finding, problem
from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read
from sniffd.settings import Settings


def check_files(settings: Settings) -> Iterator[Finding]:
    for section, values in settings.model_dump(exclude_none=True).items():
        for key, path in values.items():
            if not isinstance(path, Path) or section == "state":  # that folder has a check of its own
                continue
            needed = path.parent if (section, key) == ("history", "file") else path  # sniffd makes that file
            try:
                needed.stat()
            except OSError as error:
                yield problem(UserError(f"{section}.{key}: {cannot_read(needed, error)}"))
