"""A history's tables. A new file is made in format 1 and then migrated, so it is the same as an old one."""

from sniffd.history import head_count_tables
from sniffd.history.rows import COLUMNS_AFTER_TIME

APPLICATION_ID = int.from_bytes(b"SNFD")

# The statements that lead to each format from the one before. An empty file has format 0.
MIGRATIONS = {
    1: (
        f"CREATE TABLE ticks (time INTEGER PRIMARY KEY, {COLUMNS_AFTER_TIME})",
        head_count_tables.FORMAT_1_TABLE,
        "CREATE TABLE room (setting TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    2: (*head_count_tables.TO_FORMAT_2,),
}
FORMAT_VERSION = max(MIGRATIONS)
