"""The tables of format 3. docs/data.md describes them."""

from sniffd.history.rows import COLUMNS_AFTER_TIME, DAY_SECONDS

APPLICATION_ID = int.from_bytes(b"SNFD")
FORMAT_VERSION = 3


def _unpack(row: str) -> str:
    return f"DELETE FROM packed_days WHERE room = {row}.room AND day = {row}.time / {DAY_SECONDS};"


SCHEMA = (
    "CREATE TABLE rooms (room TEXT NOT NULL UNIQUE)",
    # Without a rowid, a room's ticks lie together on the disk.
    f"""CREATE TABLE ticks (
        room TEXT, time INTEGER, {COLUMNS_AFTER_TIME}, filling INTEGER, PRIMARY KEY (room, time)
    ) WITHOUT ROWID""",
    # A head count has a copy of its tick, so that the calibration outlasts the ticks of that day.
    f"""CREATE TABLE head_counts (
        room TEXT, id INTEGER, counted INTEGER NOT NULL, setup TEXT, confirmed INTEGER NOT NULL, request TEXT,
        removed INTEGER, time INTEGER NOT NULL, {COLUMNS_AFTER_TIME}, PRIMARY KEY (room, id)
    ) WITHOUT ROWID""",
    "CREATE TABLE setups (room TEXT, since INTEGER, setup TEXT NOT NULL, PRIMARY KEY (room, since))",
    "CREATE TABLE records (room TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (room, name))",
    """CREATE TABLE packed_days (
        room TEXT, day INTEGER, checksum INTEGER NOT NULL, ticks BLOB NOT NULL, PRIMARY KEY (room, day)
    )""",
    # A packed day goes when any of its ticks changes, also by another program.
    f"CREATE TRIGGER after_insert AFTER INSERT ON ticks BEGIN {_unpack('NEW')} END",
    f"CREATE TRIGGER after_delete AFTER DELETE ON ticks BEGIN {_unpack('OLD')} END",
    f"CREATE TRIGGER after_update AFTER UPDATE ON ticks BEGIN {_unpack('OLD')} {_unpack('NEW')} END",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
