"""Who may sign in on the page, with what right, and who is signed in."""

import hashlib
import hmac
import secrets
import threading
import time
import unicodedata
from collections.abc import Callable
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


class Login(NamedTuple):
    """Someone who has given a password. A session holds only while `credential` stays the same."""

    name: str
    right: Right
    credential: bytes


class Account(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str = Field(min_length=1, max_length=MAX_NAME_CHARACTERS)
    right: Right
    password: PasswordHash

    @property
    def login(self) -> Login:
        return Login(self.name, self.right, self.password.digest.encode())


class StoredAccounts(BaseModel):
    format_version: Literal[1] = 1
    accounts: list[Account] = Field([], max_length=MAX_ACCOUNTS)


class Accounts:
    """Only one thread may change them at a time."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / ACCOUNTS_FILE
        stored = read_state(self._path, StoredAccounts) if self._path else None
        self.all = stored.accounts if stored else []
        self.sessions = Sessions(folder)

    def named(self, name: str) -> Account | None:
        return next((each for each in self.all if is_same_name(each.name, name)), None)

    def owners(self) -> list[str]:
        return [account.name for account in self.all if account.right is Right.CHANGE_SETTINGS]

    def logins(self) -> list[Login]:
        return [account.login for account in self.all]

    def check(self, name: str, password: str) -> Login | None:
        """It takes as long for a name that does not exist."""
        account = self.named(name)
        matches = (account.password if account else PasswordHash()).matches(password)
        return account.login if account and matches else None

    def add(self, name: str, password: str, right: Right) -> Login:
        _check_typed(name := " ".join(name.split()), password)
        if taken := self.named(name):
            raise SettingsError.of({"name": f"there is an account {taken.name} already; choose another name"})
        account = Account(name=name, right=right, password=PasswordHash.of(password))
        self._store([*self.all, account])
        return account.login

    def change(self, name: str, password: str | None = None, right: Right | None = None) -> Login:
        """What is not given stays as it is."""
        if not (old := self.named(name)):
            raise UserError("there is no such account any more; load the page again")
        if password is not None:
            _check_typed(old.name, password)
        hashed = PasswordHash.of(password) if password else old.password
        new = Account(name=old.name, right=right or old.right, password=hashed)
        self._store([new if account is old else account for account in self.all])
        return new.login

    def remove(self, name: str) -> None:
        self._store([account for account in self.all if not is_same_name(account.name, name)])

    def _store(self, accounts: list[Account]) -> None:
        if self._path is None:
            raise UserError("this sniffd has no folder to keep passwords in; set state.folder")
        if len(accounts) > MAX_ACCOUNTS:
            raise UserError(f"there are {MAX_ACCOUNTS} accounts already; remove one, or let people share one")
        if not any(account.right is Right.CHANGE_SETTINGS for account in accounts):
            raise UserError("nobody could change the settings then; first give that right to another account")
        # The sessions go with their password, so that no backup of it can bring them back.
        passwords = {account.password for account in accounts}
        ended = {account.name for account in self.all if account.password not in passwords}
        self.sessions.end_where(lambda session: session.name in ended)
        write_state(self._path, StoredAccounts(accounts=accounts))
        self.all = accounts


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


class _Session(BaseModel):
    name: str
    digest: str
    expires: float


class _StoredSessions(BaseModel):
    format_version: Literal[1, 2] = 2
    sessions: list[_Session] = []
    expiry_by_digest: dict[str, float] = Field({}, exclude=True)  # format 1, which has no names


class Sessions:
    """Only a digest of each is kept, so the file signs nobody in. Without a folder, a restart ends them."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and expand_home(folder) / SESSIONS_FILE
        self._all: list[_Session] = []
        self._changing = threading.Lock()
        with suppress(UserError):  # then everyone signs in again
            if self._path and (stored := read_state(self._path, _StoredSessions)):
                nameless = stored.expiry_by_digest.items()
                self._all = stored.sessions + [_Session(name="", digest=d, expires=at) for d, at in nameless]

    def keep_only(self, names: set[str]) -> None:
        """A session with no name is filed under each. Its digest fits only its own password."""
        kept = [
            session.model_copy(update={"name": name})
            for session in self._all
            for name in names
            if session.name in (name, "")
        ]
        with suppress(UserError):  # a disk that cannot be written must not keep sniffd from starting
            self._keep(kept)

    def begin(self, login: Login) -> str:
        """The token for the cookie."""
        token, now = secrets.token_urlsafe(32), time.time()
        session = _Session(name=login.name, digest=_digest(token, login), expires=now + SESSION_SECONDS)
        with self._changing, suppress(UserError):  # a full disk must not lock the owner out
            newest = [each for each in self._all if each.expires > now][1 - _MAX_SESSIONS :]
            self._store([*newest, session])
        return token

    def holds(self, token: str, login: Login) -> bool:
        digest, now = _digest(token, login), time.time()
        own = (session for session in self._all if session.name in (login.name, ""))
        return any(session.digest == digest and session.expires > now for session in own)

    def end(self, token: str, login: Login) -> None:
        self.end_where(lambda session: session.digest == _digest(token, login))

    def end_where(self, is_ended: Callable[[_Session], bool]) -> None:
        with self._changing:
            self._keep([session for session in self._all if not is_ended(session)])

    def _keep(self, sessions: list[_Session]) -> None:
        try:
            if sessions != self._all:
                self._store(sessions)
        except UserError:  # on a full disk, the old file would bring the others back at the next start
            if self._path:
                with writing(self._path):
                    self._path.unlink(missing_ok=True)

    def _store(self, sessions: list[_Session]) -> None:
        self._all = sessions
        if self._path:
            write_state(self._path, _StoredSessions(sessions=sessions))


def _digest(token: str, login: Login) -> str:
    return hmac.new(token.encode(), login.credential, "sha256").hexdigest()
