"""Who may sign in on the page, with what right, and who is signed in."""

import hashlib
import hmac
import secrets
import threading
import time
import unicodedata
from contextlib import suppress
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.state_files import read_state, write_state
from sniffd.core.user_files import expand_home, writing

ACCOUNTS_FILE, SESSIONS_FILE = "accounts.json", "sessions.json"
MAX_ACCOUNTS = 20
MAX_NAME_CHARACTERS = 40
MIN_PASSWORD_CHARACTERS, MAX_PASSWORD_CHARACTERS = 10, 200
SESSION_SECONDS = 30 * 86_400
_MAX_SESSIONS = 500


class Right(StrEnum):
    """Each includes those before it."""

    LOOK = auto()
    COUNT_HEADS = auto()
    CHANGE_SETTINGS = auto()

    def with_lesser(self) -> set["Right"]:
        rights = list(Right)
        return set(rights[: rights.index(self) + 1])


class PasswordHash(BaseModel):
    """scrypt. The costs are those of OWASP's advice that need 16 MiB, which a Pi Zero can spare."""

    model_config = ConfigDict(frozen=True)

    n: Literal[16384] = 16384
    r: Literal[8] = 8
    p: int = Field(5, ge=1, le=16)
    salt: str = Field(default_factory=secrets.token_hex, pattern="^[0-9a-f]{32,64}$")
    digest: str = Field("", pattern="^[0-9a-f]*$")

    @classmethod
    def of(cls, password: str) -> Self:
        salted = cls()
        return salted.model_copy(update={"digest": salted._derive(password)})

    def matches(self, password: str) -> bool:
        return hmac.compare_digest(self._derive(password), self.digest)

    def _derive(self, password: str) -> str:
        typed = _composed(password).encode()
        return hashlib.scrypt(typed, salt=self.salt.encode(), n=self.n, r=self.r, p=self.p, dklen=32).hex()


class Account(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str = Field(min_length=1, max_length=MAX_NAME_CHARACTERS)
    right: Right
    password: PasswordHash


class StoredAccounts(BaseModel):
    format_version: Literal[1] = 1
    accounts: list[Account] = Field([], max_length=MAX_ACCOUNTS)


class Login(NamedTuple):
    """Someone who has given a password. Their sessions end when `credential` changes."""

    name: str
    right: Right
    credential: bytes


class Accounts:
    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / ACCOUNTS_FILE
        stored = read_state(self._path, StoredAccounts) if self._path else None
        self.all = stored.accounts if stored else []
        self._changing = threading.Lock()

    def named(self, name: str) -> Account | None:
        return next((each for each in self.all if is_same_name(each.name, name)), None)

    def logins(self) -> list[Login]:
        return [login_of(account) for account in self.all]

    def check(self, name: str, password: str) -> Login | None:
        """It takes as long for a name that does not exist."""
        account = self.named(name)
        matches = (account.password if account else PasswordHash()).matches(password)
        return login_of(account) if account and matches else None

    def put(self, name: str, password: str, right: Right) -> Login:
        """Adds the account, or replaces the one of that name."""
        _check_typed(name := " ".join(name.split()), password)
        with self._changing:
            account = Account(name=name, right=right, password=PasswordHash.of(password))
            self._store([*self._without(name), account])
        return login_of(account)

    def remove(self, name: str) -> None:
        with self._changing:
            self._store(self._without(name))

    def _without(self, name: str) -> list[Account]:
        return [account for account in self.all if not is_same_name(account.name, name)]

    def _store(self, accounts: list[Account]) -> None:
        if self._path is None:
            raise UserError("this sniffd has no folder to keep passwords in; set state.folder")
        if len(accounts) > MAX_ACCOUNTS:
            raise UserError(f"there are {MAX_ACCOUNTS} accounts already; remove one, or let people share one")
        if not any(account.right is Right.CHANGE_SETTINGS for account in accounts):
            raise UserError("nobody could change the settings then; first give that right to another account")
        write_state(self._path, StoredAccounts(accounts=accounts))
        self.all = accounts


def login_of(account: Account) -> Login:
    return Login(account.name, account.right, account.password.digest.encode())


def is_same_name(one: str, other: str) -> bool:
    """A phone's keyboard starts with a capital, and adds a space after a word."""
    return _composed(one).casefold().split() == _composed(other).casefold().split()


def _composed(typed: str) -> str:
    """Keyboards differ in how they compose a letter with an accent."""
    return unicodedata.normalize("NFKC", typed)


def _check_typed(name: str, password: str) -> None:
    faults = {}
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        faults["name"] = f"type a name of up to {MAX_NAME_CHARACTERS} characters"
    if not MIN_PASSWORD_CHARACTERS <= len(password) <= MAX_PASSWORD_CHARACTERS:
        faults["password"] = (
            f"choose one of {MIN_PASSWORD_CHARACTERS} to {MAX_PASSWORD_CHARACTERS} characters"
        )
    if faults:
        raise SettingsError.of(faults)


class _StoredSessions(BaseModel):
    format_version: Literal[1] = 1
    expiry_by_digest: dict[str, float]


class Sessions:
    """Only a digest of each is kept, so the file signs nobody in. Without a folder, a restart ends them."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / SESSIONS_FILE
        self._expiry: dict[str, float] = {}
        self._changing = threading.Lock()
        with suppress(UserError):  # then everyone signs in again
            if self._path and (stored := read_state(self._path, _StoredSessions)):
                self._expiry = stored.expiry_by_digest

    def begin(self, login: Login) -> str:
        """The token for the cookie."""
        token, now = secrets.token_urlsafe(32), time.time()
        with self._changing, suppress(UserError):  # a full disk must not lock the owner out
            newest = [item for item in self._expiry.items() if item[1] > now][1 - _MAX_SESSIONS :]
            self._store(dict(newest) | {_digest(token, login): now + SESSION_SECONDS})
        return token

    def holds(self, token: str, login: Login) -> bool:
        return self._expiry.get(_digest(token, login), 0) > time.time()

    def end(self, token: str, login: Login) -> None:
        with self._changing:
            ended = _digest(token, login)
            try:
                self._store({digest: expiry for digest, expiry in self._expiry.items() if digest != ended})
            except UserError:  # on a full disk, the old file would bring the session back at the next start
                if self._path:
                    with writing(path := expand_home(self._path)):
                        path.unlink(missing_ok=True)

    def _store(self, expiry: dict[str, float]) -> None:
        self._expiry = expiry
        if self._path:
            write_state(self._path, _StoredSessions(expiry_by_digest=expiry))


def _digest(token: str, login: Login) -> str:
    return hmac.new(token.encode(), login.credential, "sha256").hexdigest()
