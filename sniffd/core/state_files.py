"""The files of the state folder. Each is one record in JSON, which only the daemon's user can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read, expand_home, replace_file, writing

Record = TypeVar("Record", bound=BaseModel)


def read_state(path: Path, model: type[Record]) -> Record | None:
    """None if it has not been written yet."""
    try:
        return model.model_validate_json(expand_home(path).read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(cannot_read(path, error)) from error
    except ValidationError as error:
        if any(fault["loc"] == ("format_version",) for fault in error.errors()):
            raise UserError(f"{path} is from a later version of sniffd; upgrade, or move it away") from None
        raise UserError(f"{path} is damaged; move it away, and restore a backup if you have one") from None


def write_state(path: Path, record: BaseModel) -> None:
    """All or nothing."""
    with writing(path := expand_home(path)):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(path, record.model_dump_json(indent=2) + "\n", mode=0o600)


def nearest_existing(folder: Path) -> Path:
    """The folder itself or, until sniffd has made it, the one that it will be made in."""
    folder = expand_home(folder).absolute()
    return next(each for each in (folder, *folder.parents) if os.path.lexists(each))


@contextmanager
def acting_as_owner(folder: Path) -> Iterator[None]:
    """For root's commands. The daemon can then read what they write, and cannot lead them elsewhere."""
    nearest = nearest_existing(folder)
    owner = nearest.lstat()
    if owner.st_uid == 0 and nearest.exists():  # root may have made it a link, as to another disk
        owner = nearest.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        yield
        return
    group, groups = os.getegid(), os.getgroups()
    os.setgroups([])
    os.setegid(owner.st_gid)
    os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)
