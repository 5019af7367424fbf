"""A history's tables. A new file is made in format 1 and then migrated, so it is the same as an old one."""

import sqlite3

from sniffd.history import head_count_tables
from sniffd.history.rows import COLUMNS_AFTER_TIME, DAY_SECONDS

APPLICATION_ID = int.from_bytes(b"SNFD")


def table(name: str, room: str) -> str:
    """Quoted, for a statement."""
    return '"{}"'.format((f"{name}_{room}" if room else name).replace('"', '""'))


def _triggers(room: str) -> list[str]:
    """A packed day goes when any of its ticks changes, also by another program."""
    days = {
        "insert": "NEW.time / {0}",
        "delete": "OLD.time / {0}",
        "update": "NEW.time / {0}, OLD.time / {0}",
    }
    return [
        f"CREATE TRIGGER IF NOT EXISTS {table(f'after_{change}', room)} "
        f"AFTER {change} ON {table('ticks', room)} "
        f"BEGIN DELETE FROM {table('packed_days', room)} WHERE day IN ({day.format(DAY_SECONDS)}); END"
        for change, day in days.items()
    ]


# The statements that lead to each format from the one before. An empty file has format 0.
MIGRATIONS = {
    1: (
        f"CREATE TABLE ticks (time INTEGER PRIMARY KEY, {COLUMNS_AFTER_TIME})",
        head_count_tables.FORMAT_1_TABLE,
        "CREATE TABLE room (setting TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    2: (
        *head_count_tables.TO_FORMAT_2,
        "ALTER TABLE ticks ADD COLUMN filling INTEGER",
        "CREATE TABLE packed_days (day INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, ticks BLOB NOT NULL)",
        *_triggers(""),
    ),
}
FORMAT_VERSION = max(MIGRATIONS)


# A daemon's only room has these tables. Each room of a hub has a copy of them all, such as ticks_lab, so that
# its ticks lie together on the disk.
_ROOM_TABLES = ("ticks", "packed_days", "room", "head_counts", "removed_head_counts", "setups")


def named_rooms(database: sqlite3.Connection) -> list[str]:
    """In the order in which they were added."""
    query = "SELECT substr(name, 7) FROM main.sqlite_master WHERE type = 'table' AND name GLOB 'ticks_*'"
    return [name for (name,) in database.execute(query)]


def add_room(database: sqlite3.Connection, room: str) -> None:
    """Unless it is there. Call it within a transaction."""
    for name in _ROOM_TABLES if room else ():
        (statement,) = database.execute("SELECT sql FROM sqlite_master WHERE name = ?", [name]).fetchone()
        database.execute(
            f"CREATE TABLE IF NOT EXISTS {table(name, room)} {statement[statement.index('(') :]}"
        )
    for statement in _triggers(room):
        database.execute(statement)
