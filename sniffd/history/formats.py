"""Which format a history's tables have."""

import sqlite3


def format_of(database: sqlite3.Connection) -> int:
    """Format 2 only adds to format 1. So a rollback marks a file as of format 1, and 0.2.0 can use it."""
    version, has_setups = database.execute(
        "SELECT user_version, EXISTS (SELECT 1 FROM main.sqlite_master WHERE name = 'setups') "
        "FROM pragma_user_version"
    ).fetchone()
    return 2 if version == 1 and has_setups else int(version)
