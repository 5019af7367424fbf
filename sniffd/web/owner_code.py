"""The one-time code with which the owner chooses a password. Only someone on the machine can make one."""

import hmac
import re
import secrets
import time
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sniffd.core.state_files import read_state, write_state
from sniffd.core.user_files import expand_home, writing

FILE_NAME = "code.json"
VALID_HOURS = 24
CODE_SIGNS = 12
# Crockford's base 32, which has no two signs that look alike. Twelve of them are 60 bits.
ALPHABET, _MISREADINGS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", str.maketrans("OIL", "011")


class _StoredCode(BaseModel):
    format_version: Literal[1] = 1
    digest: str
    expires: float


def new_code(folder: Path) -> str:
    """It replaces the one before."""
    code = "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(CODE_SIGNS // 4))
    write_state(
        folder / FILE_NAME, _StoredCode(digest=_digest(code), expires=time.time() + 3600 * VALID_HOURS)
    )
    return code


def is_current_code(folder: Path, typed: str) -> bool:
    stored = read_state(folder / FILE_NAME, _StoredCode)
    return bool(
        stored and time.time() < stored.expires and hmac.compare_digest(_digest(typed), stored.digest)
    )


def use_up_code(folder: Path) -> None:
    with writing(path := expand_home(folder) / FILE_NAME):
        path.unlink(missing_ok=True)


def signs_of(typed: str) -> str:
    """Forgives the letter case, spaces, dashes, and letters that look like digits."""
    return re.sub(r"[\W_]", "", typed.upper()).translate(_MISREADINGS)


def _digest(typed: str) -> str:
    return sha256(signs_of(typed).encode()).hexdigest()
