"""Checks that the files which the settings name are there."""

from collections.abc import Iterator
from pathlib import Path

from sniffd.doctor.findings import Finding, problem
from sniffd.errors import UserError
from sniffd.settings import Settings
from sniffd.user_files import cannot_read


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
