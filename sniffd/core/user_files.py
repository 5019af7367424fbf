"""The files that users name: reads the small ones, such as settings, and explains what fails."""

import codecs
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sniffd.core.errors import UserError

MAX_SECRET_BYTES = 4096
_MAX_CERTIFICATE_BYTES = 1 << 20
_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def expand_home(path: str | Path) -> Path:
    """Unlike Path.expanduser, this takes `~room.pcap` for a file's name where there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cannot_read(name: str | Path, error: OSError) -> str:
    return f"cannot read {name}: {error.strerror}; check the path and its permissions"


def _read_bytes(path: Path, limit_bytes: int, setting: str = "") -> bytes:
    """Refuses a file past the limit without reading it all. An error starts with `setting`, if given."""
    prefix = setting and f"{setting}: "
    try:
        with expand_home(path).open("rb") as file:
            content = file.read(limit_bytes + 1)
    except OSError as error:
        raise UserError(prefix + cannot_read(path, error)) from None
    if len(content) > limit_bytes:
        limit = f"{limit_bytes >> 20} MiB" if limit_bytes >> 20 else f"{limit_bytes >> 10} KiB"
        raise UserError(f"{prefix}{path} is past the {limit} limit; check that it is the right file")
    return content


def read_text(path: Path, limit_bytes: int, errors: str = "strict") -> str:
    return io.TextIOWrapper(io.BytesIO(_read_bytes(path, limit_bytes)), "utf-8-sig", errors).read()


def read_secret(path: Path, setting: str) -> bytes:
    """Reads a password or key, without a byte order mark or surrounding white space."""
    if not (secret := _read_bytes(path, MAX_SECRET_BYTES, setting).removeprefix(codecs.BOM_UTF8).strip()):
        raise UserError(f"{setting}: {path} is empty; check that it is the right file")
    return secret


def certificates_in(path: Path) -> list[str]:
    """As PEM text, without the private key that the same file may hold."""
    found = re.findall(_CERTIFICATE, read_text(path, _MAX_CERTIFICATE_BYTES, "replace"))
    if not found:
        raise UserError(f"{path} holds no certificate; it must be PEM")
    return found


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file if a write fails, which the error of a full disk does not."""
    try:
        yield
    except OSError as error:
        fix = "check the free space there, the path and its permissions"
        raise UserError(f"cannot write {path}: {error.strerror or error}; {fix}") from None


def replace_file(path: Path, text: str, like: Path | None = None, mode: int = 0o666) -> None:
    """All or nothing. A file that may hold a password keeps the permissions and the owner of `like`."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)  # after a power cut, a service may get the same process number
        with open(draft, "x", encoding="utf-8", opener=partial(os.open, mode=mode)) as file:
            if like:
                shutil.copymode(like, draft)
                with suppress(PermissionError):
                    shutil.chown(draft, like.stat().st_uid, like.stat().st_gid)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
