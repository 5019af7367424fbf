"""Copies what can be read of a room into another history: to migrate it, to join two, or to rescue it.

SQLite's own recovery is not in Python's module, and in Debian 12 its shell is built without what it needs.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sniffd.history.database import Database, RoomTables, connect, format_of
from sniffd.history.old_formats import named_rooms
from sniffd.history.room_history import History
from sniffd.history.rows import COLUMNS
from sniffd.history.schema import FORMAT_VERSION

UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)
# Of each table that cannot be derived. The first is what it is ordered by.
_COLUMNS = {
    "ticks": (*COLUMNS, "filling"),
    "head_counts": ("id", *COLUMNS, "counted", "setup", "confirmed", "request", "removed"),
    "setups": ("since", "setup"),
    "records": ("name", "json"),
}
_TEXTS, _JSON, _NEEDED = (
    {"warnings", "request", "name", "setup", "json"},
    {"setup", "json"},
    {"seconds", "devices"},
)
_LAST_KEY = 1 << 40

Row = tuple[Any, ...]


def copy_readable(file: Path, target: Database, rooms: Mapping[str, str] | None = None) -> None:
    """`rooms` maps the file's to the target's, and is all by default. The file is left as it is."""
    with closing(connect(file)) as source:
        source.execute("PRAGMA query_only = ON")
        names = [""]
        with suppress(*UNREADABLE):
            source.execute("PRAGMA writable_schema = ON")  # or SQLite refuses all of a file that is cut short
            source.version = format_of(source)
            names += named_rooms(source)
        for table in ("rooms", "records") if source.version == FORMAT_VERSION else ():
            names += [name for (name,) in _until_damage(RoomTables(source, ""), f"SELECT room FROM {table}")]
        for room, new_room in (rooms or {name: name for name in names if isinstance(name, str)}).items():
            copy_room(source, room, target, new_room)


def copy_room(source: Database, room: str, target: Database, new_room: str) -> bool:
    """In one transaction. The target keeps what it has. Returns whether every row could be read."""
    old, history, is_whole = RoomTables(source, room), History(target, new_room), True
    with target.transaction():
        target.add_room(new_room)
        for table, columns in _COLUMNS.items():
            stored = source.rows(table, room)
            rows = _sound_rows(old, stored, columns)
            if table == "head_counts":
                rows = _with_free_ids(list(rows), RoomTables(target, new_room))
            copied = target.executemany(
                f"INSERT OR IGNORE INTO {table} (room, {', '.join(columns)}) "
                f"VALUES (?{', ?' * len(columns)})",
                ((new_room, *row) for row in rows),
            ).rowcount
            is_whole &= [(copied,)] == list(_until_damage(old, f"SELECT count(*) FROM {stored}"))
        if source.version < FORMAT_VERSION:
            with suppress(ValidationError):  # its records stay as they are, and reading them says so
                history.put_calendar(history.calendar())
        history.pack_days()
    return is_whole


def _sound_rows(tables: RoomTables, stored: str, columns: Sequence[str]) -> Iterator[Row]:
    """SQLite's own check does not see a value of the wrong type."""
    kinds = [f"typeof({name}) IN ('null', '{'text' if name in _TEXTS else 'integer'}')" for name in columns]
    kinds += [f"{name} IS NOT NULL" for name in columns if name in _NEEDED]
    query, key = f"SELECT {', '.join(columns)} FROM {stored} WHERE {' AND '.join(kinds)}", columns[0]
    rows = _until_damage(tables, query) if key in _TEXTS else _past_damage(tables, query, key)
    json_at = [at for at, name in enumerate(columns) if name in _JSON]
    return (row for row in rows if all(_is_json(row[at]) for at in json_at)) if json_at else rows


def _with_free_ids(rows: Sequence[Row], target: RoomTables) -> Iterator[Row]:
    """Both files may have given one id to different head counts."""
    known = dict(target.run(f"SELECT id, time FROM {target.head_counts}"))
    free, times = max([0, *known, *(row[0] for row in rows)]) + 1, set(known.values())
    for at, row in enumerate(dict.fromkeys(row for row in rows if row[1] not in times)):
        yield (free + at, *row[1:]) if row[0] in known else row


def _past_damage(tables: RoomTables, query: str, key: str) -> Iterator[Row]:
    """At damage it jumps ahead by ever more until it can read again, and reads back from there."""
    query += f" AND {key} > :start AND {key} <= :end ORDER BY {key}"
    reached, start, jump = -1, -1, 1
    while start < _LAST_KEY:
        last, has_ended = start, False
        with suppress(*UNREADABLE):
            for row in tables.run(query, start=start, end=_LAST_KEY):
                last = row[0]
                yield row
            has_ended = True
        if reached < start and (last > start or has_ended):
            yield from _until_damage(tables, f"{query} DESC", start=reached, end=start)
        if has_ended:
            return
        if last > start:
            reached, jump = last, 1
        start, jump = max(last, start) + jump, jump + 1 + jump // 4


def _until_damage(tables: RoomTables, query: str, **bounds: int) -> Iterator[Row]:
    with suppress(*UNREADABLE):
        yield from tables.run(query, **bounds)


def _is_json(text: str | None) -> bool:
    try:
        json.loads(text or "null")
    except ValueError:
        return False
    return True
