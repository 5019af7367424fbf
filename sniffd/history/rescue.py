"""Copies what can be read of one history into another."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sniffd.history.file import open_database
from sniffd.history.schema import add_room, named_rooms, table

# Each table that is worth saving, and the number that it is ordered by.
_KEYS = {"ticks": "time", "head_counts": "id", "setups": "since", "room": None}
_JSON_COLUMNS, _TEXT_COLUMNS = {"json", "setup"}, {"warnings", "request", "setting"}
_LAST_KEY = 1 << 40
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)


def copy_readable(source: Path, target: Path, rooms: Mapping[str, str] | None = None) -> None:
    """`rooms` maps the source's to the target's, and is all by default. The target keeps what it has."""
    uri = f"{source.absolute().as_uri()}?mode=ro"
    with (
        open_database(target, write=True) as new,
        closing(sqlite3.connect(uri, uri=True)) as old,
        new,
    ):
        new.execute("BEGIN IMMEDIATE")
        names = [""]
        with suppress(*_UNREADABLE):
            old.execute("PRAGMA writable_schema = ON")  # or SQLite refuses all of a file that is cut short
            names += named_rooms(old)
        for room, new_room in (rooms or dict(zip(names, names, strict=True))).items():
            add_room(new, new_room)
            for name, key in _KEYS.items():
                _copy_table(old, table(name, room), key, new, table(name, new_room))


def _copy_table(
    old: sqlite3.Connection, source: str, key: str | None, new: sqlite3.Connection, target: str
) -> None:
    try:
        columns = [column[0] for column in old.execute(f"SELECT * FROM {source} LIMIT 0").description]
    except _UNREADABLE:
        return
    found = _past_damage(old, source, key) if key else _until_damage(old, f"SELECT * FROM {source}", [])
    rows = (row for row in found if _is_sound(columns, row))
    if key == "id":  # both files may have given one id to different entries
        known = dict(new.execute(f"SELECT id, time FROM {target}"))
        times, at = set(known.values()), columns.index("time")
        added = sorted(
            {row for row in rows if row[at] not in times}, key=lambda row: (row[0] in known, row[0])
        )
        rows = ((None, *row[1:]) if row[0] in known else row for row in added)
    new.executemany(
        f"INSERT OR IGNORE INTO {target} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        rows,
    )


def _past_damage(database: sqlite3.Connection, source: str, key: str) -> Iterator[tuple[Any, ...]]:
    """At damage it jumps ahead by ever more until it can read again, and reads back from there."""
    query = f"SELECT * FROM {source} WHERE {key} > ? AND {key} <= ? ORDER BY {key}"
    reached, start, jump = -1, -1, 1
    while start < _LAST_KEY:
        last = start
        for row in _until_damage(database, query, [start, _LAST_KEY]):
            last = max(last, row[0])
            yield row
        if last > start:
            yield from _until_damage(database, f"{query} DESC", [reached, start])
            reached, jump = last, 1
        start, jump = last + jump, jump + 1 + jump // 4


def _until_damage(database: sqlite3.Connection, query: str, bounds: Sequence[int]) -> Iterator[Any]:
    with suppress(*_UNREADABLE):
        yield from database.execute(query, bounds)


def _is_sound(columns: Sequence[str], row: Sequence[Any]) -> bool:
    for name, value in zip(columns, row, strict=True):
        if value is None:
            if name in ("seconds", "devices"):
                return False
        elif name in _JSON_COLUMNS:
            try:
                json.loads(value)
            except (TypeError, ValueError):
                return False
        elif type(value) is not (str if name in _TEXT_COLUMNS else int):
            return False
    return True
