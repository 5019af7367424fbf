"""A connection to a history of any format, and the words for what can go wrong with it."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sniffd.core.errors import DamageError, HistoryError
from sniffd.core.user_files import cannot_read, expand_home
from sniffd.history import old_formats
from sniffd.history.rows import COLUMNS
from sniffd.history.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA

_TICK_COLUMNS = f"{', '.join(COLUMNS)}, filling"
_CANNOT_MAKE_FILES = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR)


class Database(sqlite3.Connection):
    """`rows` hides the format, so that every query reads an old file as it does a new one."""

    version = FORMAT_VERSION
    has_unsaved = False

    def rooms(self) -> list[str]:
        """In the order in which they were added. A sensor's only room has no name."""
        if self.version < FORMAT_VERSION:
            named = old_formats.named_rooms(self)
        else:
            named = [name for (name,) in self.execute("SELECT room FROM main.rooms ORDER BY rowid")]
        unnamed = (
            not named or self.execute(f"SELECT 1 FROM {self.rows('ticks', '')}", {"room": ""}).fetchone()
        )
        return [""] * bool(unnamed) + named

    def add_room(self, room: str) -> None:
        if room:
            self.execute("INSERT OR IGNORE INTO rooms VALUES (?)", [room])

    def rows(self, table: str, room: str) -> str:
        """A subquery for the saved rows of a room. The query must be given the parameter `room`."""
        if self.version < FORMAT_VERSION:
            return f"({old_formats.select(table, room, self.version)})"
        return f"(SELECT * FROM main.{table} WHERE room = :room)"

    def include(self, unsaved: bytes) -> None:
        """From now on, reading also finds the ticks of this serialized history."""
        self.execute("ATTACH ':memory:' AS unsaved")
        self.deserialize(unsaved, name="unsaved")
        self.has_unsaved = True

    def check(self) -> None:
        """Reads the whole file, and raises an error at any damage."""
        if self.execute("PRAGMA main.quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError

    def size_bytes(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.execute(query).fetchone()[0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One within another is part of that."""
        if self.in_transaction:
            yield
            return
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    def set_up(self) -> None:
        with self.transaction():
            if not self.execute("SELECT 1 FROM sqlite_master").fetchone():  # another writer may be first
                for statement in SCHEMA:
                    self.execute(statement)


class RoomTables:
    """One room's part of a database. Each of its statements gets the parameter `:room`."""

    def __init__(self, database: Database, room: str) -> None:
        self.database, self.room = database, room
        self.saved_ticks, self.head_counts, self.setups, self.records, self.packed_days = (
            database.rows(table, room)
            for table in ("ticks", "head_counts", "setups", "records", "packed_days")
        )
        self.unsaved_ticks = "(SELECT * FROM unsaved.ticks WHERE room = :room)" * database.has_unsaved
        self.ticks = self.saved_ticks
        if self.unsaved_ticks:
            self.ticks = (
                f"(SELECT {_TICK_COLUMNS} FROM {self.saved_ticks} UNION ALL "
                f"SELECT {_TICK_COLUMNS} FROM unsaved.ticks AS new WHERE room = :room "
                f"AND NOT EXISTS (SELECT 1 FROM {self.saved_ticks} WHERE time = new.time))"
            )

    def run(self, statement: str, **values: object) -> sqlite3.Cursor:
        return self.database.execute(statement, {"room": self.room, **values})

    def value(self, query: str, **values: object) -> Any:
        """The first of the first row, or None."""
        return (self.run(query, **values).fetchone() or [None])[0]


def database_in_memory(content: bytes | None = None) -> Database:
    """Any thread may use it, one at a time."""
    database = sqlite3.connect(":memory:", factory=Database, isolation_level=None, check_same_thread=False)
    if content:
        database.deserialize(content)
    else:
        database.execute("PRAGMA auto_vacuum = FULL")  # so that it shrinks
        database.set_up()
    return database


def connect(file: Path, create: bool = False) -> Database:
    """A reader opens it for writing too, to finish a write that was cut off."""

    def with_options(options: str) -> Database:
        uri = f"{file.absolute().as_uri()}?{options}"
        return sqlite3.connect(uri, uri=True, factory=Database, isolation_level=None)

    database = with_options("mode=rwc" if create else "mode=rw")
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:  # which comes again, with the first query
        # In WAL mode even a reader makes files. A full or read-only disk refuses them, and so any change.
        if not (create or logs_of(file)) and error.sqlite_errorcode & 0xFF in _CANNOT_MAKE_FILES:
            database.close()
            return with_options("immutable=1")
    return database


def logs_of(file: Path) -> list[Path]:
    """The files beside it with changes that SQLite has yet to finish or undo."""
    logs = [Path(f"{file}-wal"), Path(f"{file}-journal")]
    return [log for log in logs if log.exists() and log.stat().st_size]


@contextmanager
def open_database(path: Path, *, create: bool = False) -> Iterator[Database]:
    """Leaves it in its format. Raises HistoryError, also from within the block."""
    file = expand_home(path).resolve()
    try:
        if file.exists() and not file.is_file():
            raise HistoryError(f"{path} is not a file; name one, such as history.db")
        if not (create or file.stat().st_size):
            raise HistoryError(f"{path} is empty; check that it is the right file")
        with closing(connect(file, create)) as database:
            if not file.stat().st_size:
                database.set_up()
            database.version = _version(database, path)
            yield database
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the second if its message quotes damage
        raise _explain(path, error) from None
    except (ValidationError, json.JSONDecodeError):
        raise HistoryError(
            f"{path} describes its room in a way that cannot be read; upgrade sniffd"
        ) from None
    except OSError as error:
        if error.filename != str(file):
            raise
        raise HistoryError(cannot_read(path, error)) from None


def _version(database: Database, path: Path) -> int:
    application, version = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID:
        raise HistoryError(_NOT_A_HISTORY.format(path=path))
    if not 1 <= version <= FORMAT_VERSION:
        raise HistoryError(
            f"{path} has format {version}, and this sniffd reads 1 to {FORMAT_VERSION}; upgrade sniffd"
        )
    return format_of(database)


def format_of(database: Database) -> int:
    """By its tables, since a rollback to 0.2.0 marked a file of format 2 as one of format 1."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    return 3 if "rooms" in tables else 2 if "setups" in tables else 1


_NOT_A_HISTORY = "{path} is not a history of sniffd's, and is left as it is; name another file"
_DAMAGED = (
    "{path} is damaged, and is left as it is; put a backup in its place, "
    "or restart the daemon, which saves what can be read"
)
_FULL = "cannot write {path}: the disk is full; free some space"
_NO_ACCESS = "cannot use {path}; check that its folder exists, and the permissions of both"
_BY_ERROR_CODE: Mapping[int, str] = {
    sqlite3.SQLITE_NOTADB: _NOT_A_HISTORY,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR_SHMSIZE: _FULL,
    sqlite3.SQLITE_IOERR: "cannot use {path}: the disk gave an error; check its free space and its health",
    sqlite3.SQLITE_BUSY: "{path} is locked by another program; close that program",
    sqlite3.SQLITE_INTERRUPT: "the work on {path} was stopped",
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_PERM: _NO_ACCESS,
}


def _explain(path: Path, error: Exception) -> HistoryError:
    code = getattr(error, "sqlite_errorcode", 0)
    if message := _BY_ERROR_CODE.get(code) or _BY_ERROR_CODE.get(code & 0xFF):
        return HistoryError(message.format(path=path))
    return DamageError(_DAMAGED.format(path=path))
