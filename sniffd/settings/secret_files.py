"""Reads a password or a secret. They live in files, so that settings and environments can be shown."""

import codecs
from pathlib import Path

from sniffd.errors import UserError
from sniffd.user_files import expand_home

MAX_SECRET_BYTES = 4096


def read_secret(path: Path, setting: str) -> bytes:
    """The file's content, less what an editor puts around it."""
    try:
        with expand_home(path).open("rb") as file:
            content = file.read(MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise UserError(
            f"{setting}: cannot read {path}: {error.strerror}; check the path and its permissions"
        ) from None
    if len(content) > MAX_SECRET_BYTES:
        raise UserError(f"{setting}: {path} is past the limit of 4 KiB; check that it is the right file")
    if not (secret := content.removeprefix(codecs.BOM_UTF8).strip()):
        raise UserError(f"{setting}: {path} is empty; check that it is the right file")
    return secret
